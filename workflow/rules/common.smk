import atexit
import os
import re
import sys
import time
from contextlib import chdir

from snakemake.settings.types import DeploymentMethod

from halluscope import paths
from halluscope.console import print_summary, stopping_on_mistakes
from halluscope.costs import print_costs
from halluscope.files import canonical_json, value_digest
from halluscope.job import collect_garbage_seldom
from halluscope.plan.changes import print_changes
from halluscope.plan.history import HISTORY, check_history, history, last_finished
from halluscope.plan.identities import Identities
from halluscope.plan.jobs import Jobs
from halluscope.plan.launch import WORKERS_VARIABLE, Launch, allow_workers
from halluscope.plan.markers import CLEARED, CONVERTED, EMBEDDED
from halluscope.plan.studies import CANDIDATES, HALLUCINATED, PERTURBED, TABLES
from halluscope.results import HERE
from halluscope.settings import Run

collect_garbage_seldom()
STARTED = time.time()
CORE = str(paths.ROOT / "envs" / "core.yaml")


def explain_dry_run(folder):
    """Snakemake has left the run's folder by now."""
    if workflow.dryrun:
        print_changes(finished, plan)
        with chdir(folder), stopping_on_mistakes():
            print_costs(jobs, {str(output) for job in dag_jobs() for output in job.output})


def dag_jobs():
    """Those that have to run, or none if the DAG could not be built."""
    dag = getattr(workflow, "_dag", None)
    return dag.needrun_jobs(exclude_finished=False) if dag else []


with stopping_on_mistakes():
    if workflow.remote_exec:
        launch = Launch.frozen()
        os.environ.pop(WORKERS_VARIABLE, None)  # They are on the controller's machine.
    else:
        finished = last_finished()
        launch = Launch.prepare(workflow.configfiles, workflow.config_settings.config, finished)
        check_history()
        atexit.register(explain_dry_run, os.getcwd())
plan = launch.plan
jobs = Jobs(plan)
identities = Identities(jobs)

# Rules run their scripts with the function `job`. Snakemake reruns a rule whose command changes, so the
# paths of Python and of the scripts are kept out of the commands. Conda's environment finds its pins so too.
os.environ.update(HALLUSCOPE_ROOT=str(paths.ROOT), HALLUSCOPE_PYTHON=sys.executable)
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    os.environ.update(HALLUSCOPE_PYTHON="python")
shell.prefix('set -euo pipefail; source "$HALLUSCOPE_ROOT/workflow/scripts/job.sh"; ')


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def planned(method):
    """An input or parameter: what the method returns for the job's wildcards."""
    return lambda wildcards: method(**wildcards)


def settings(method):
    """The same as JSON, which Snakemake can compare with that of the last run."""
    return lambda wildcards: canonical_json(method(**wildcards))


def waiting(marker, method):
    """For a marker's rule: the method, applied to a run that waits for the marker."""
    return lambda key: method(**marker.missing[key]._asdict())


def awaited(marker):
    """An input: the marker that a job's run waits for, if any."""
    return lambda wildcards: marker.paths(plan.base(jobs.run_of(**wildcards)))


def table(name):
    return report(
        paths.TABLE.replace("{table}", name),
        caption=f"../report/{name}.rst",
        category="{study}",
        labels={"table": name},
    )


wildcard_constraints:
    model="[^/]+",
    dataset="[^/]+",
    direction="[^/]+",
    study="[^/]+",
