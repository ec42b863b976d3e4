"""Fetch a dataset's archive."""

from pathlib import Path

from halluscope.fetch.download import download
from halluscope.job import run_job


def main(url: str, sha256: str, output: Path) -> None:
    download(url, sha256, output)


if __name__ == "__main__":
    run_job(main)
