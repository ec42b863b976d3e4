"""Put a trained model among the results, and write the manifest of its files."""

from pathlib import Path

from halluscope.files import write_json
from halluscope.job import run_job
from halluscope.lab.trained import publish


def main(model: str, key: str, output: Path) -> None:
    write_json(output, publish(model, key))


if __name__ == "__main__":
    run_job(main)
