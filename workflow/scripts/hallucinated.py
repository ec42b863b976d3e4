"""Gather the sentences of a direction that a study's fallbacks translate."""

from pathlib import Path

from halluscope.job import run_job
from halluscope.plan.launch import running_jobs
from halluscope.results import HERE
from halluscope.studies.fallback import Fallback
from halluscope.tables import SEGMENTS, write_table


def main(study: str, direction: str, output: Path) -> None:
    write_table(Fallback(running_jobs(), HERE, study).hallucinated(direction), SEGMENTS, output)


if __name__ == "__main__":
    run_job(main)
