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
from halluscope.plan.studies import trial_runs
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
        files={results.name(path): file_digest(path) for path in results.paths(Jobs(plan).all_evidence())},
        **dict(record(plan, results)),
        **json.loads(canonical_json(plan)),  # So that the order of a config's keys leaves no trace
    )


def record(plan: Plan, results: Results) -> Record:
    names = Jobs(plan).results()

    def rows(pattern: str, *columns: str) -> pl.DataFrame:
        start = pattern.partition("{")[0]
        files = results.paths(name for name in names if name.startswith(start) and name.endswith(".parquet"))
        parts = (scan_tables([file]).select(columns) for file in files)  # Each kind of trial has other columns.
        return pl.concat([pl.LazyFrame(schema=dict.fromkeys(columns, pl.String)), *parts]).collect()

    return Record(
        checkpoints={
            model: read_record(Checkpoint, results.path(paths.CHECKPOINT, model=model))
            for model in sorted(plan.weights)
        },
        encoder_checkpoint=read_record(Checkpoint, results.path(paths.ENCODER)) if plan.encoder else None,
        comet_checkpoints={
            name: read_record(Checkpoint, results.path(paths.COMET, metric=name)) for name in plan.comets
        },
        recognisers={
            study: read_record(Checkpoint, results.path(paths.RECOGNISER, study=study)) for study in sorted(plan.speech)
        },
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
            for stage, patterns in paths.STORED.items()
            for row in _counted(pl.concat(rows(pattern, "model", *COMPUTED_WITH) for pattern in patterns)).to_dicts()
        ],
    )


def _require_own_results(plan: Plan, results: Results) -> None:
    """Nobody can recompute these without the models, so a file copied in from another run must not pass for ours."""
    jobs = Jobs(plan)
    identities, expected = Identities(jobs), {}
    for run in jobs.translated:
        expected[results.path(paths.TRANSLATIONS, run)] = identities.translations(*run)
        for metric, identity in identities.neural_scores(run, jobs.metrics(run)).items():
            expected[results.path(paths.scores(metric), run)] = identity
    for study in plan.studies:
        for run in trial_runs(plan, study):
            expected[results.path(paths.TRIALS, run, study=study)] = identities.trials(study, run.model, run.direction)
        for direction in jobs.spoken(study):
            expected[results.path(paths.TRANSCRIPTS, study=study, direction=direction)] = identities.transcripts(
                study, direction
            )
    for path, identity in expected.items():
        if identity_of(path) != identity:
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
