"""Gathers a run's provenance from its result files."""

import json
import platform
import re
from importlib.metadata import requires, version

import polars as pl

from halluscope import paths
from halluscope.checkpoint import Checkpoint
from halluscope.errors import HalluscopeError
from halluscope.files import canonical_json, file_digest
from halluscope.job import read_record
from halluscope.plan.identities import Identities
from halluscope.plan.jobs import Jobs
from halluscope.plan.plan import Plan
from halluscope.provenance import Provenance, Record
from halluscope.results import Results
from halluscope.tables import COMPUTED_WITH, identity_of, scan_tables
from halluscope.versions import FORMAT_VERSION


def describe(plan: Plan, results: Results) -> Provenance:
    _require_own_results(plan, results)
    return Provenance(
        format=FORMAT_VERSION,
        halluscope=version("halluscope"),
        packages=_packages(),
        files={results.name(path): file_digest(path) for path in results.paths(Jobs(plan).evidence(plan.runs))},
        **dict(record(plan, results)),
        **json.loads(canonical_json(plan)),  # So that the order of a config's keys leaves no trace
    )


def record(plan: Plan, results: Results) -> Record:
    names = Jobs(plan).results()

    def rows(pattern: str, *columns: str) -> pl.DataFrame:
        files = results.paths(name for name in names if name.startswith(pattern.partition("{")[0]))
        return scan_tables(files).select(columns).collect() if files else pl.DataFrame(schema=columns)

    stages = {"translate": paths.TRANSLATIONS, "alti": paths.scores("alti"), "labse": paths.scores("labse")}
    return Record(
        checkpoints={
            model: read_record(Checkpoint, results.path(paths.CHECKPOINT, model=model))
            for model in sorted(plan.weights)
        },
        encoder_checkpoint=read_record(Checkpoint, results.path(paths.ENCODER)),
        thresholds={
            model: json.loads(results.path(paths.THRESHOLDS, model=model).read_bytes())
            for model in sorted(plan.calibrations)
        },
        signatures={
            f"{level}_{metric}": rows(paths.scores(metric), column)[column].unique().sort().to_list()
            for metric in ("bleu", "chrf")
            for level, column in (("sentence", "signature"), ("corpus", "corpus_signature"))
        },
        computed_with=[
            {"stage": stage, **row}
            for stage, pattern in stages.items()
            for row in _counted(rows(pattern, "model", *COMPUTED_WITH)).to_dicts()
        ],
    )


def _require_own_results(plan: Plan, results: Results) -> None:
    """Nobody can recompute these without the models, so a file copied in from another run must not pass for ours."""
    identities = Identities(Jobs(plan))
    for run in plan.runs:
        expected = {paths.TRANSLATIONS: identities.translations(*run)}
        expected |= {paths.scores(metric): own for metric, own in identities.neural_scores(run).items()}
        for pattern, identity in expected.items():
            if identity_of(path := results.path(pattern, run)) != identity:
                raise HalluscopeError(
                    f"{path} was made with other settings or data, so the tables are wrong. "
                    f"Delete {results.folder.absolute()} and run again: it is rebuilt from the store."
                )


def _counted(rows: pl.DataFrame) -> pl.DataFrame:
    """Translations that were made elsewhere have no device."""
    return rows.drop_nulls("device").group_by(rows.columns).len("sentences").sort(rows.columns)


def _packages() -> dict[str, str]:
    names = [re.split(r"[^\w.-]", line)[0] for line in requires("halluscope") or [] if "extra ==" not in line]
    return {"python": platform.python_version()} | {name: version(name) for name in names}
