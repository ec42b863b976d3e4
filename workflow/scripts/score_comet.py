"""Score translations with COMET-22 or CometKiwi."""

from pathlib import Path

from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Device, Hardware
from halluscope.job import read_record, run_job
from halluscope.score.comet import score_comet
from halluscope.settings import CometMetric
from halluscope.tables import SCORES, rows_under, write_table


def main(
    metric: CometMetric,
    translations: Path,
    bleu: Path | None,
    under: float,
    checkpoint: Path,
    threads: int,
    device: Device,
    identity: str,
    output: Path,
) -> None:
    rows, hardware = rows_under(translations, bleu, under), Hardware(threads, device)
    write_table(
        score_comet(metric, rows, read_record(Checkpoint, checkpoint), hardware), SCORES[metric], output, identity
    )


if __name__ == "__main__":
    run_job(main)
