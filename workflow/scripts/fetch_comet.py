"""Fetch a COMET model, build the environment that runs it, and check that it scores."""

from pathlib import Path

from halluscope.fetch.comet_env import build_comet_env
from halluscope.fetch.models import fetch_comet
from halluscope.files import write_json
from halluscope.job import run_job
from halluscope.score.comet import check_comet
from halluscope.settings import Comet, CometMetric


def main(metric: CometMetric, comet: Comet, output: Path) -> None:
    checkpoint = fetch_comet(comet)
    build_comet_env()
    check_comet(metric, checkpoint)
    write_json(output, checkpoint)


if __name__ == "__main__":
    run_job(main)
