"""Fetch and read a labelled set."""

from pathlib import Path

from halluscope.job import run_job
from halluscope.plan.launch import running_jobs
from halluscope.tables import write_table
from halluscope.validate.labels import LABELLED, fetch_labelled


def main(name: str, output: Path) -> None:
    write_table(fetch_labelled(running_jobs().plan, name), LABELLED, output)


if __name__ == "__main__":
    run_job(main)
