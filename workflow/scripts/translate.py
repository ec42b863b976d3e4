"""Translate a direction."""

from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Device, Hardware
from halluscope.job import read_record, run_job
from halluscope.settings import Translation
from halluscope.tables import TRANSLATIONS, read_table, write_table
from halluscope.translate.segments import translate_segments


def main(
    settings: Translation, segments: Path, checkpoint: Path, threads: int, device: Device, identity: str, output: Path
) -> None:
    translations = translate_segments(
        read_table(segments), settings, read_record(Checkpoint, checkpoint), Hardware(threads, device)
    )
    write_table(translations, TRANSLATIONS, output, identity)


if __name__ == "__main__":
    run_job(main)
