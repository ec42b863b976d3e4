"""Write a direction's sources and references as a table."""

from pathlib import Path

from halluscope.fetch.download import fetch_archive
from halluscope.fetch.segments import read_segments
from halluscope.job import read_record, run_job
from halluscope.settings import Archive, Parallel
from halluscope.tables import TEST_SET, write_table


def main(parallel: Parallel, downloaded: Path | None, output: Path) -> None:
    archive = fetch_archive(read_record(Archive, downloaded)) if downloaded else None
    write_table(read_segments(parallel, archive), TEST_SET, output)


if __name__ == "__main__":
    run_job(main)
