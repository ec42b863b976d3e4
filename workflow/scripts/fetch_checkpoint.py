"""Fetch a model, and write the manifest of its files."""

from pathlib import Path

from halluscope.fetch.models import fetch_checkpoint
from halluscope.files import write_json
from halluscope.job import run_job
from halluscope.settings import Origin


def main(origin: Origin, output: Path) -> None:
    write_json(output, fetch_checkpoint(origin))


if __name__ == "__main__":
    run_job(main)
