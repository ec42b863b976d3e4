"""Write the tables as a person reads them."""

from pathlib import Path

from halluscope.aggregate.summary import summarise
from halluscope.files import write_text
from halluscope.job import run_job
from halluscope.results import Results
from halluscope.settings import Summary


def main(settings: Summary, output: Path) -> None:
    write_text(output, summarise(settings, Results(output.parent)))


if __name__ == "__main__":
    run_job(main)
