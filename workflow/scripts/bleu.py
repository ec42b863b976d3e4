"""Score translations with BLEU."""

from pathlib import Path

from halluscope.job import run_job
from halluscope.score.lexical import score_bleu
from halluscope.tables import SCORES, answered_rows, write_table


def main(translations: Path, tokenizer: str, pieces: Path | None, output: Path) -> None:
    write_table(score_bleu(answered_rows(translations), tokenizer, pieces), SCORES["bleu"], output)


if __name__ == "__main__":
    run_job(main)
