"""A labelled set's scores and verdicts."""

import polars as pl

from halluscope import paths
from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Hardware
from halluscope.job import read_record
from halluscope.plan.jobs import Jobs
from halluscope.plan.plan import Plan
from halluscope.results import HERE
from halluscope.risk.stored import stored_alignment
from halluscope.risk.verdicts import CHECKED, judge
from halluscope.score.comet import INPUTS, score_comet
from halluscope.score.labse import StoredLabse
from halluscope.score.lexical import score_chrf
from halluscope.score.tng import score_tng
from halluscope.settings import CometMetric, Tng
from halluscope.tables import ALIGNMENT, Schema, with_nulls
from halluscope.tags import direction_of
from halluscope.traits.toxicity import read_lists
from halluscope.validate.labels import LABELLED

COMETS: list[CometMetric] = ["comet", "cometkiwi"]
SCORED: Schema = {**LABELLED, **ALIGNMENT, **dict.fromkeys(["labse", *COMETS], pl.Float64)}
JUDGED: Schema = {**SCORED, **CHECKED, "tng": pl.Int32, "chrf": pl.Float64}


def neural_scores(rows: pl.DataFrame, plan: Plan, hardware: Hardware) -> pl.DataFrame:
    """One model after another, so each is loaded once. `labse` is as published: it cuts a long text."""
    encoder = read_record(Checkpoint, HERE.path(paths.ENCODER))
    parts = [stored_alignment(own, encoder, hardware) for own in rows.partition_by("direction")]
    parts = [own.with_columns(StoredLabse(encoder, hardware).score(own)["labse"]) for own in parts]
    for metric in COMETS:
        if metric in plan.comets and (rows["reference"].count() or "ref" not in INPUTS[metric]):
            model = read_record(Checkpoint, HERE.path(paths.COMET, metric=metric))
            parts = [own.with_columns(score_comet(metric, own, model, hardware)[metric]) for own in parts]
    return with_nulls(pl.concat(parts), SCORED)


def judged(scored: pl.DataFrame, jobs: Jobs) -> pl.DataFrame:
    """Adds the scores and verdicts that need no model."""
    plan, lists, parts = jobs.plan, read_lists(HERE.paths(jobs.word_lists())), []
    assert plan.risk_weights
    for (name,), rows in scored.group_by("direction"):
        direction = direction_of(*name.split("-"))
        lengths = {f"{side}_word_length": own.word_length for side, own in direction._asdict().items()}
        rows = score_tng(rows, Tng(n=plan.config.detector.tng_n, **lengths))
        rows = rows.with_columns(judge(rows, direction, plan.risk_weights, lists).drop("labse"))
        parts.append(rows.with_columns(chrf=score_chrf(rows)["chrf"] if rows["reference"].count() else None))
    return pl.concat(parts).sort("id")
