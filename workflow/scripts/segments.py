"""Write a direction's sources and references as a table."""

from pathlib import Path

from halluscope.fetch.segments import read_segments
from halluscope.job import run_job
from halluscope.settings import Parallel
from halluscope.tables import SEGMENTS, write_table


def main(parallel: Parallel, archive: Path | None, output: Path) -> None:
    write_table(read_segments(parallel, archive), SEGMENTS, output)


if __name__ == "__main__":
    run_job(main)
