"""Score translations with BLEU, chrF++ and TNG."""

from pathlib import Path

from halluscope.job import run_job
from halluscope.score.lexical import score_lexical
from halluscope.settings import Lexical
from halluscope.tables import SCORES, answered_rows, write_table


def main(settings: Lexical, translations: Path, pieces: Path | None, bleu: Path, chrf: Path, tng: Path) -> None:
    rows = answered_rows(translations)
    for metric, output in {"bleu": bleu, "chrf": chrf, "tng": tng}.items():
        write_table(score_lexical(metric, rows, settings, pieces), SCORES[metric], output)


if __name__ == "__main__":
    run_job(main)
