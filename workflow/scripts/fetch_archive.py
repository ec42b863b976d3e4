"""Put a dataset's archive in the cache, and record which it is."""

from pathlib import Path

from halluscope.fetch.download import fetch_archive
from halluscope.files import write_json
from halluscope.job import run_job
from halluscope.settings import Archive


def main(archive: Archive, output: Path) -> None:
    fetch_archive(archive)
    write_json(output, archive)


if __name__ == "__main__":
    run_job(main)
