"""Set a model's thresholds."""

from pathlib import Path

from halluscope.detect.thresholds import calibrate
from halluscope.files import write_json
from halluscope.job import run_job
from halluscope.settings import Calibrating


def main(settings: Calibrating, alti: list[Path], labse: list[Path], cometkiwi: list[Path], output: Path) -> None:
    write_json(output, calibrate(settings, {"alti": alti, "labse": labse, "cometkiwi": cometkiwi}))


if __name__ == "__main__":
    run_job(main)
