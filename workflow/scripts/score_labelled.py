"""Score a labelled set with the detectors' models."""

from pathlib import Path

from halluscope.hardware import Device, Hardware
from halluscope.job import run_job
from halluscope.plan.launch import running_jobs
from halluscope.tables import read_table, write_table
from halluscope.validate.scores import SCORED, neural_scores


def main(labelled: Path, threads: int, device: Device, output: Path) -> None:
    write_table(neural_scores(read_table(labelled), running_jobs().plan, Hardware(threads, device)), SCORED, output)


if __name__ == "__main__":
    run_job(main)
