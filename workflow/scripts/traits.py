"""Describe one model's translations in a study."""

from pathlib import Path

from halluscope.job import run_job
from halluscope.plan.launch import running_jobs
from halluscope.results import HERE
from halluscope.studies.natural import Natural
from halluscope.tables import TRAITS, write_table


def main(study: str, model: str, output: Path) -> None:
    write_table(Natural(running_jobs(), HERE, study).describe(model), TRAITS, output)


if __name__ == "__main__":
    run_job(main)
