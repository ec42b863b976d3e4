"""What a run starts from, frozen in a file. Workers read that, and never the config or the user's files."""

import atexit
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from halluscope.config.site import Site, read_site
from halluscope.errors import HalluscopeError
from halluscope.files import LAUNCH_VARIABLE, require_latest_launch, write_text
from halluscope.paths import STATE
from halluscope.plan import markers
from halluscope.plan.identities import Identities
from halluscope.plan.jobs import Jobs
from halluscope.plan.markers import Marker
from halluscope.plan.plan import Plan
from halluscope.plan.planner import load_plan

LAUNCHES = STATE / "launch"
TARGETS_VARIABLE = "HALLUSCOPE_TARGETS"
WORKERS_VARIABLE = "HALLUSCOPE_WORKERS"


class Launch(BaseModel, frozen=True):
    plan: Plan
    site: Site
    cleared: Marker
    converted: Marker
    embedded: Marker
    trained: Marker

    @classmethod
    def prepare(cls, config_files: Sequence[str | Path], overrides: Mapping[str, Any], finished: Plan | None) -> Self:
        plan = _aimed_plan(partial(load_plan, config_files, overrides), finished)
        jobs = Jobs(plan)
        return cls(
            plan=plan,
            site=read_site(),
            cleared=markers.cleared(plan, Identities(jobs)),
            converted=markers.converted(plan),
            embedded=markers.embedded(jobs),
            trained=markers.trained(plan),
        )

    def freeze(self, outputs: Iterable[str]) -> None:
        """Hand this to the run's jobs, which may write for as long as its file exists.

        A killed run cannot remove its file, so the next run that makes any of the same results does.
        """
        results = {output for output in outputs if output.startswith("results/")}
        for listing in LAUNCHES.glob("*.outputs"):
            if results.intersection(listing.read_text().splitlines()):
                _revoke(listing)
        path = LAUNCHES.absolute() / f"{uuid.uuid4().hex}.json"
        atexit.register(_revoke, path)
        write_text(path.with_suffix(".outputs"), "\n".join(results))
        write_text(path, self.model_dump_json())
        os.environ[LAUNCH_VARIABLE] = str(path)

    @classmethod
    def frozen(cls) -> Self:
        return cls.model_validate_json(_frozen_file().read_bytes())


def allow_workers() -> None:
    """From now until this process ends, its jobs share processes. See workflow/scripts/worker.py."""
    folder = os.environ[WORKERS_VARIABLE] = tempfile.mkdtemp(prefix="halluscope-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)


def running_jobs() -> Jobs:
    """For a job: the plan of the run that started it."""
    return _jobs_in(_frozen_file())


@lru_cache(maxsize=1)
def _jobs_in(path: Path) -> Jobs:
    return Jobs(Launch.model_validate_json(path.read_bytes()).plan)


def _frozen_file() -> Path:
    if LAUNCH_VARIABLE not in os.environ:
        raise HalluscopeError("this job was not given the run's plan. Run Snakemake without --no-hooks.")
    require_latest_launch()
    return Path(os.environ[LAUNCH_VARIABLE])


def _aimed_plan(load: Callable[[list[str]], Plan], finished: Plan | None) -> Plan:
    """Targets that name studies narrow the plan to those, and to the finished ones that need no work."""
    targets = os.environ.get(TARGETS_VARIABLE, "").split()
    plan = load(targets)
    if not (finished and targets):
        return plan
    before, current = Identities(Jobs(finished)), []
    for study in finished.studies.keys() - plan.studies.keys():
        with suppress(HalluscopeError, KeyError):  # It has left the config, or its files have gone.
            current += [study] if Identities(Jobs(load([study]))).tables(study) == before.tables(study) else []
    return load(targets + current) if current else plan


def _revoke(launch: Path) -> None:
    for suffix in ".json", ".outputs":
        launch.with_suffix(suffix).unlink(missing_ok=True)
