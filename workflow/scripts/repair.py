"""Write a fallback study's repaired translations."""

from halluscope import paths
from halluscope.files import write_text
from halluscope.job import run_job
from halluscope.plan.launch import running_jobs
from halluscope.results import HERE
from halluscope.studies.fallback import REPAIRED, Fallback
from halluscope.tables import write_table


def main(study: str) -> None:
    opened = Fallback(running_jobs(), HERE, study)
    write_table(opened.repaired, REPAIRED, HERE.path(paths.REPAIRED, study=study))
    for path, text in opened.repaired_texts():
        write_text(path, text)


if __name__ == "__main__":
    run_job(main)
