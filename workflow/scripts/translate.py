"""Translate a direction."""

from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.job import read_record, run_job
from halluscope.settings import Probes, Translation
from halluscope.tables import TRANSLATIONS, read_table, write_table
from halluscope.translate.segments import translate_segments


def main(settings: Translation, segments: Path, checkpoint: Path, probes: Path, threads: int, output: Path) -> None:
    weights, checks = read_record(Checkpoint, checkpoint), read_record(Probes, probes)
    write_table(translate_segments(read_table(segments), settings, weights, checks, threads), TRANSLATIONS, output)


if __name__ == "__main__":
    run_job(main)
