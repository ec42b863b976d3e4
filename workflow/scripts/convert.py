"""Convert a model for CTranslate2, and check it."""

from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Device, Hardware
from halluscope.job import read_record, run_job
from halluscope.settings import Translation
from halluscope.tables import read_table
from halluscope.translate.segments import prepare


def main(settings: Translation, segments: Path, checkpoint: Path, threads: int, device: Device) -> None:
    prepare(read_table(segments), settings, read_record(Checkpoint, checkpoint), Hardware(threads, device))


if __name__ == "__main__":
    run_job(main)
