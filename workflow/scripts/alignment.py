"""Align translations, and their references, with their sources."""

from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Device, Hardware
from halluscope.job import read_record, run_job
from halluscope.risk.stored import score_alignment
from halluscope.tables import SCORES, answered_rows, write_table


def main(translations: Path, encoder: Path, threads: int, device: Device, identity: str, output: Path) -> None:
    scores = score_alignment(answered_rows(translations), read_record(Checkpoint, encoder), Hardware(threads, device))
    write_table(scores, SCORES["alignment"], output, identity)


if __name__ == "__main__":
    run_job(main)
