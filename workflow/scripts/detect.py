"""Give each sentence of a study its verdicts."""

from pathlib import Path

from halluscope.detect.thresholds import Thresholds
from halluscope.detect.verdicts import join_scores, judge, thresholds_table
from halluscope.job import read_record, run_job
from halluscope.settings import Detection
from halluscope.tables import SENTENCES, write_table, write_tsv


def main(
    settings: Detection,
    translations: list[Path],
    bleu: list[Path],
    chrf: list[Path],
    tng: list[Path],
    labse: list[Path],
    alti: list[Path],
    thresholds: list[Path],
    sentences: Path,
    used: Path,
) -> None:
    scores = {"bleu": bleu, "chrf": chrf, "tng": tng, "labse": labse, "alti": alti}
    values = thresholds_table(settings, [read_record(Thresholds, path) for path in thresholds])
    write_table(judge(join_scores(translations, scores, list(settings.thresholds_of)), values), SENTENCES, sentences)
    write_tsv(values, used)


if __name__ == "__main__":
    run_job(main)
