"""Convert a model for CTranslate2, and check it."""

from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.job import read_record, run_job
from halluscope.settings import Probes
from halluscope.translate.segments import converted_model


def main(checkpoint: Path, precision: str, probes: Path, threads: int) -> None:
    converted_model(read_record(Checkpoint, checkpoint), precision, read_record(Probes, probes), threads)


if __name__ == "__main__":
    run_job(main)
