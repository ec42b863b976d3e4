"""Put the embeddings of a language's sources in the store."""

from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.job import read_record, run_job
from halluscope.score.labse import Encoder
from halluscope.tables import scan_tables


def main(segments: list[Path], language: str, encoder: Path, threads: int) -> None:
    sources = scan_tables(segments).select("source").unique().collect()
    Encoder(read_record(Checkpoint, encoder), threads).embed_sources(sources, language)


if __name__ == "__main__":
    run_job(main)
