"""Record what made the results."""

from pathlib import Path

from halluscope.aggregate.provenance import describe
from halluscope.files import atomic, write_json
from halluscope.job import run_job
from halluscope.plan.history import note_finished
from halluscope.plan.launch import running_jobs
from halluscope.results import Results


def main(output: Path) -> None:
    provenance = describe(running_jobs().plan, Results(output.parent))
    with atomic(output) as partial:
        write_json(partial, provenance)
        note_finished(partial)


if __name__ == "__main__":
    run_job(main)
