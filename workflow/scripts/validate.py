"""Show how the detectors do on the labelled sets."""

from pathlib import Path

from halluscope.job import run_job
from halluscope.validate.detectors import summarise


def main(tables: list[Path]) -> None:
    print(summarise(tables))


if __name__ == "__main__":
    run_job(main)
