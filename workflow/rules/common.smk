import os
import re
import sys
import time

from snakemake.settings.types import DeploymentMethod

from halluscope import paths
from halluscope.console import print_summary, stopping_on_mistakes
from halluscope.files import canonical_json
from halluscope.plan import load_plan
from halluscope.plan.jobs import Jobs
from halluscope.plan.markers import CLEARED, CONVERTED, EMBEDDED, PREFLIGHT, READY, history
from halluscope.versions import STAGE_VERSIONS

STARTED = time.time()
CORE = str(paths.ROOT / "envs" / "core.yaml")

with stopping_on_mistakes():
    plan = load_plan(workflow.configfiles, workflow.config_settings.config)
jobs = Jobs(plan)
HISTORY = history()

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


def version(stage):
    return STAGE_VERSIONS[stage]


def table(name):
    return paths.TABLE.replace("{table}", name)


wildcard_constraints:
    model="[^/]+",
    dataset="[^/]+",
    direction="[^/]+",
    study="[^/]+",
