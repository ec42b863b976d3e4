"""Fetch BLEU's SentencePiece model."""

from pathlib import Path

from halluscope.fetch.download import fetch_pieces
from halluscope.job import run_job
from halluscope.settings import MetricFile


def main(pieces: MetricFile, output: Path) -> None:
    fetch_pieces(pieces, output)


if __name__ == "__main__":
    run_job(main)
