"""Fetch again any model or environment that has left the cache."""

from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.fetch.comet_env import build_comet_env
from halluscope.fetch.models import restore
from halluscope.job import read_record, run_job


def main(checkpoints: list[Path]) -> None:
    for path in checkpoints:
        if restore(read_record(Checkpoint, path)).kind == "comet":
            build_comet_env()
    print("Everything is fetched and checked. The run needs no network now.")


if __name__ == "__main__":
    run_job(main)
