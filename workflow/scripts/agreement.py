"""Set each detector's scores and verdicts against a set's labels."""

from pathlib import Path

from halluscope.job import run_job
from halluscope.plan.launch import running_jobs
from halluscope.tables import read_table, write_table, write_tsv
from halluscope.validate.detectors import agreement
from halluscope.validate.scores import JUDGED, judged


def main(name: str, scores: Path, sentences: Path, table: Path) -> None:
    jobs = running_jobs()
    rows = judged(read_table(scores), jobs)
    write_table(rows, JUDGED, sentences)
    write_tsv(agreement(rows, jobs.plan, name), table)


if __name__ == "__main__":
    run_job(main)
