"""Score translations with LaBSE."""

from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.job import read_record, run_job
from halluscope.score.labse import Encoder
from halluscope.tables import SCORES, answered_rows, write_table


def main(translations: Path, encoder: Path, threads: int, output: Path) -> None:
    scores = Encoder(read_record(Checkpoint, encoder), threads).score(answered_rows(translations))
    write_table(scores, SCORES["labse"], output)


if __name__ == "__main__":
    run_job(main)
