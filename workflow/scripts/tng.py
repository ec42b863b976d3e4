"""Count repeated n-grams."""

from pathlib import Path

from halluscope.job import run_job
from halluscope.score.tng import score_tng
from halluscope.settings import Tng
from halluscope.tables import SCORES, answered_rows, write_table


def main(settings: Tng, translations: Path, output: Path) -> None:
    write_table(score_tng(answered_rows(translations), settings), SCORES["tng"], output)


if __name__ == "__main__":
    run_job(main)
