"""Write a corpus's test or validation set as a table."""

from pathlib import Path

from halluscope.job import run_job
from halluscope.lab.corpus import corpus_segments
from halluscope.settings import Parallel
from halluscope.tables import TEST_SET, write_table


def main(parallel: Parallel, output: Path) -> None:
    write_table(corpus_segments(parallel), TEST_SET, output)


if __name__ == "__main__":
    run_job(main)
