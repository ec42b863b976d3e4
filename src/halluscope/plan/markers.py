"""Steps that others wait for once: the checks, a model's training or conversion, the embedding of a set of sources.

Each leaves a marker file that is named after what it covers, and has a rule only while that file is
missing. So new work waits for it, and finished work is not redone when the checks run for a new model.
Snakemake's `ancient` cannot do this: behind such an input it overlooks changed parameters.
A queued job writes its marker itself, since `touch()` would mark one that Slurm merely reports as ended.
"""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from halluscope import paths
from halluscope.checkpoint import Checkpoint, folder_digest
from halluscope.errors import HalluscopeError
from halluscope.files import atomic, is_whole, value_digest, write_text
from halluscope.job import read_record
from halluscope.paths import STATE
from halluscope.plan.identities import Identities
from halluscope.plan.jobs import Jobs
from halluscope.plan.plan import Plan
from halluscope.settings import Run

CLEARED = f"{STATE}/cleared/{{key}}"
CONVERTED = f"{STATE}/converted/{{key}}"
TRAINED = f"{STATE}/trained/{{key}}"
EMBEDDED = f"{STATE}/embedded/{{key}}"


class Marker(BaseModel, frozen=True):
    """One kind of marker, for the runs that wait for it."""

    pattern: str
    keys: dict[str, str]
    missing: dict[str, Run]
    """For each key that has no file yet, a run that waits for it."""

    @classmethod
    def look_up(cls, pattern: str, covered: Iterable[tuple[Run, object]]) -> Self:
        keys = {run: value_digest(identity)[:24] for run, identity in covered}
        runs = {key: run for run, key in keys.items()}
        missing = {key: run for key, run in runs.items() if not Path(pattern.format(key=key)).exists()}
        return cls(pattern=pattern, keys={str(run): key for run, key in keys.items()}, missing=missing)

    def waiting(self, key: str) -> list[Run]:
        return [Run(*name.split()) for name, own in self.keys.items() if own == key]

    def paths(self, run: Run) -> list[str]:
        """The marker that a run waits for, if it has one of this kind."""
        return [self.pattern.format(key=self.keys[str(run)])] if str(run) in self.keys else []


def cleared(plan: Plan, identities: Identities) -> Marker:
    """A run's data, weights and settings have passed the checks, together with the rest of the config.

    The runs that are new at one time share a marker, which lists them, because a job with thousands
    of outputs makes Snakemake's work grow with their square.
    """
    files = sorted(Path().glob(CLEARED.format(key="*")))
    known = {identity: file.name for file in files for identity in file.read_text().split()}
    wanted = {run: identities.translations(*run) for run in plan.runs}
    new = {run: identity for run, identity in wanted.items() if identity not in known}
    key = value_digest(list(new.values()))[:24]
    keys = {str(run): known.get(identity, key) for run, identity in wanted.items()}
    return Marker(pattern=CLEARED, keys=keys, missing={key: next(iter(new))} if new else {})


def converted(plan: Plan) -> Marker:
    def identity(model: str) -> object:
        return [plan.weights[model], plan.entry(model).precision, plan.stage_versions["convert"]]

    runs = (run for run in plan.runs if plan.config.scorer(run.model) == run.model)
    return Marker.look_up(CONVERTED, ((run, identity(run.model)) for run in runs))


def trained(plan: Plan) -> Marker:
    """Its keys are by model. A marker stands for a model in the cache, whichever run put it there."""
    keys = {model: training.key for model, training in plan.trainings.items()}
    for model, key in keys.items():
        _restore(model, key)
    missing = {key: Run(model, "", "") for model, key in keys.items() if not is_whole(paths.trained(key))}
    for key in keys.values():
        if key in missing:
            Path(TRAINED.format(key=key)).unlink(missing_ok=True)
        elif not (marker := Path(TRAINED.format(key=key))).exists():
            write_text(marker, "")
    return Marker(pattern=TRAINED, keys=keys, missing=missing)


def _restore(model: str, key: str) -> None:
    """A model that has left the cache comes back from the results. Another training might give other numbers."""
    manifest, folder = Path(paths.CHECKPOINT.format(model=model)), paths.trained(key)
    if is_whole(folder) or not manifest.exists() or (known := read_record(Checkpoint, manifest)).training != key:
        return
    with suppress(HalluscopeError):  # Its files have gone too.
        if folder_digest(known.folder()) == known.digest and is_whole(known.folder()):
            shutil.rmtree(folder, ignore_errors=True)
            with atomic(folder) as partial:
                shutil.copytree(known.folder(), partial)


def embedded(jobs: Jobs) -> Marker:
    plan = jobs.plan

    def identity(run: Run) -> object:
        parallel, language = plan.parallel(run), plan.direction(run.direction).source
        return [
            plan.encoder,
            language.code,
            parallel.sources,
            parallel.size,
            parallel.archive,
            parallel.hub,
            plan.stage_versions["labse"],
        ]

    return Marker.look_up(EMBEDDED, ((run, identity(run)) for run in plan.runs if "labse" in jobs.metrics(run)))
