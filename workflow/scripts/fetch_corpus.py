"""Fetch and clean a corpus."""

from pathlib import Path

from halluscope.job import run_job
from halluscope.lab.corpus import write_corpus
from halluscope.plan.launch import running_jobs


def main(key: str, output: Path) -> None:
    write_corpus(running_jobs().plan.bitexts[key], output)


if __name__ == "__main__":
    run_job(main)
