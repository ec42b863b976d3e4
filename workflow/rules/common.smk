import atexit
import os
import re
import sys
import time

from snakemake.settings.types import DeploymentMethod

from halluscope import paths
from halluscope.console import print_summary, stopping_on_mistakes
from halluscope.files import canonical_json, value_digest
from halluscope.plan.changes import Earlier
from halluscope.plan.jobs import Jobs
from halluscope.plan.launch import Launch
from halluscope.plan.markers import CLEARED, CONVERTED, DOWNLOADED, EMBEDDED, HISTORY, PREFLIGHT, READY

STARTED = time.time()
CORE = str(paths.ROOT / "envs" / "core.yaml")

with stopping_on_mistakes():
    if workflow.remote_exec:
        launch = Launch.frozen()
    else:
        earlier = Earlier()
        launch = Launch.prepare(workflow.configfiles, workflow.config_settings.config)
        atexit.register(lambda: workflow.dryrun and earlier.print_changes(plan))
plan = launch.plan
jobs = Jobs(plan)

# Rules run their scripts with the function `job`. Snakemake reruns a rule whose command changes, so the
# paths of Python and of the scripts are kept out of the commands. Conda's environment finds its pins so too.
os.environ.update(HALLUSCOPE_ROOT=str(paths.ROOT), HALLUSCOPE_PYTHON=sys.executable)
if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
    os.environ.update(HALLUSCOPE_PYTHON="python", PYTHONPATH=str(paths.PACKAGE.parent))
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


def version(stage):
    return plan.stage_versions[stage]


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
