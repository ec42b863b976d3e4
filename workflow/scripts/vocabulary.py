"""Learn a corpus's pieces."""

from pathlib import Path

from halluscope.files import write_bytes
from halluscope.job import run_job
from halluscope.lab.pieces import learn_pieces
from halluscope.plan.launch import running_jobs


def main(key: str, output: Path) -> None:
    training = next(own for own in running_jobs().plan.trainings.values() if own.vocabulary == key)
    write_bytes(output, learn_pieces(training))


if __name__ == "__main__":
    run_job(main)
