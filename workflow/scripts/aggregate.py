"""Write a study's tables of rates."""

from pathlib import Path

from halluscope.aggregate.rates import by_direction, by_resource, corpus_scores
from halluscope.job import run_job
from halluscope.settings import Aggregation
from halluscope.tables import read_verdicts, write_tsv


def main(
    settings: Aggregation, sentences: Path, bleu: list[Path], chrf: list[Path], directions: Path, levels: Path
) -> None:
    verdicts = read_verdicts(sentences)
    write_tsv(by_direction(verdicts, corpus_scores(bleu, chrf), settings), directions)
    write_tsv(by_resource(verdicts, settings), levels)


if __name__ == "__main__":
    run_job(main)
