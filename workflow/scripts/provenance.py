"""Record what made the results."""

from pathlib import Path

from halluscope.aggregate.provenance import describe
from halluscope.files import write_json
from halluscope.job import run_job
from halluscope.plan.launch import Launch
from halluscope.results import Results


def main(output: Path) -> None:
    write_json(output, describe(Launch.frozen().plan, Results(output.parent)))


if __name__ == "__main__":
    run_job(main)
