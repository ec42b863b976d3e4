"""Steps that others wait for once: the checks, a model's conversion, the embedding of a set of sources.

Each leaves a marker file that is named after what it covers, and has a rule only while that file is
missing. So new work waits for it, and finished work is not redone when the checks run for a new model.
Snakemake's `ancient` cannot do this: behind such an input it overlooks changed parameters.
"""

from collections.abc import Iterable
from pathlib import Path

from halluscope.files import value_digest, write_text
from halluscope.paths import STATE
from halluscope.plan.plan import Plan
from halluscope.settings import Run
from halluscope.versions import STAGE_VERSIONS

PREFLIGHT = f"{STATE}/preflight/{{model}}"
READY = f"{STATE}/ready"
CLEARED = f"{STATE}/cleared/{{key}}"
CONVERTED = f"{STATE}/converted/{{key}}"
EMBEDDED = f"{STATE}/embedded/{{key}}"


def history() -> str:
    """A file that is as old as Snakemake's record of each result's settings.

    Without that record Snakemake takes any result as current. As an input of the first rules, this
    file makes it run them all again instead, which costs little where the store has the rows.
    """
    path = Path(".snakemake", "halluscope")
    if not path.exists():
        write_text(path, "")
    return str(path)


class Marker:
    """One kind of marker, for the runs that wait for it."""

    def __init__(self, pattern: str, covered: Iterable[tuple[Run, object]]) -> None:
        self.pattern = pattern
        self._keys = {run: value_digest(identity)[:24] for run, identity in covered}
        runs = {key: run for run, key in self._keys.items()}
        self.missing = {key: run for key, run in runs.items() if not Path(pattern.format(key=key)).exists()}
        """For each key that has no file yet, a run that waits for it."""

    def path(self, **run: str) -> str:
        return self.pattern.format(key=self._keys[Run(**run)])


def cleared(plan: Plan) -> Marker:
    """A run's data, weights and settings have passed the checks, together with the rest of the config."""

    def identity(run: Run) -> object:
        weights = plan.weights.get(plan.scorer(run.model) or "")
        asked = weights and [weights.origin, weights.layout(plan.directions[run.direction])]
        made = plan.imported.get(run) or plan.weights[run.model].decoding
        return [run, plan.parallels[run.dataset, run.direction], asked, made]

    return Marker(CLEARED, ((run, identity(run)) for run in plan.runs))


def converted(plan: Plan) -> Marker:
    own = ((run, weights) for run in plan.runs if (weights := plan.weights.get(run.model)))
    version = STAGE_VERSIONS["convert"]
    return Marker(CONVERTED, ((run, [weights.origin, weights.decoding.precision, version]) for run, weights in own))


def embedded(plan: Plan) -> Marker:
    def identity(run: Run) -> object:
        parallel, language = plan.parallels[run.dataset, run.direction], plan.directions[run.direction].source
        return [plan.encoder, language.code, parallel.sources, parallel.size, STAGE_VERSIONS["labse"]]

    return Marker(EMBEDDED, ((run, identity(run)) for run in plan.runs))
