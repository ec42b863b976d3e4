"""Write report.html, the figures and the LaTeX tables."""

from pathlib import Path

from halluscope.job import run_job
from halluscope.report.run import write_report
from halluscope.results import Results


def main(provenance: Path) -> None:
    write_report(Results(provenance.parent))


if __name__ == "__main__":
    run_job(main)
