"""Score translations with chrF++."""

from pathlib import Path

from halluscope.job import run_job
from halluscope.score.lexical import score_chrf
from halluscope.tables import SCORES, answered_rows, write_table


def main(translations: Path, output: Path) -> None:
    write_table(score_chrf(answered_rows(translations)), SCORES["chrf"], output)


if __name__ == "__main__":
    run_job(main)
