"""Fetch the lists of toxic words."""

from pathlib import Path

from halluscope.fetch.download import fetch_metric_file
from halluscope.fetch.word_lists import read_word_lists
from halluscope.job import run_job
from halluscope.settings import MetricFile
from halluscope.tables import WORD_LISTS, write_table


def main(lists: MetricFile, output: Path) -> None:
    write_table(read_word_lists(fetch_metric_file(lists, read_word_lists), lists.name), WORD_LISTS, output)


if __name__ == "__main__":
    run_job(main)
