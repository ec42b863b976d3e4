"""Check a model against its directions and data."""

from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.job import read_record, run_job
from halluscope.settings import Preflight
from halluscope.translate.preflight import preflight


def main(settings: Preflight, checkpoint: Path, segments: list[Path]) -> None:
    preflight(settings, read_record(Checkpoint, checkpoint).folder(), segments)


if __name__ == "__main__":
    run_job(main)
