"""Joins a study's translations and scores, and gives each sentence its verdicts."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from halluscope.detect.thresholds import Thresholds
from halluscope.errors import HalluscopeError
from halluscope.settings import Detection
from halluscope.tables import ANSWER, ANSWERED, ROW, SCORES, SENTENCE_SCORES, TEXTS, Schema, run_of, scan_tables

VETOES = ["labse", "cometkiwi"]
THRESHOLDS: Schema = {
    "model": pl.String,
    "calibrated_on": pl.String,
    "alti_threshold": pl.Float64,
    "labse_veto": pl.Float64,
    "quantile": pl.Float64,
    "veto_quantile": pl.Float64,
    "calibration_sentences": pl.Int64,
    "cometkiwi_veto": pl.Float64,
    "alti_threshold_low": pl.Float64,
    "alti_threshold_high": pl.Float64,
    "threshold_confidence": pl.Float64,
}


def oscillatory() -> pl.Expr:
    """Repeats an n-gram more than its source does, and is not a good translation anyway."""
    return (pl.col("tng") >= pl.col("tng_threshold")) & (pl.col("bleu") <= pl.col("max_bleu"))


def detached(threshold: str = "alti_threshold") -> pl.Expr:
    """Draws little on its source, and neither LaBSE nor CometKiwi vouches for it. Null, never false, without ALTI+."""
    vetoed = pl.any_horizontal((pl.col(name) > pl.col(f"{name}_veto")).fill_null(False) for name in VETOES)
    return pl.when(pl.col("alti").is_not_null()).then((pl.col("alti") < pl.col(threshold)) & ~vetoed)


def judge(scored: pl.DataFrame, thresholds: pl.DataFrame) -> pl.DataFrame:
    """`hallucination` is three-valued: without ALTI+, it is true for a loop and otherwise null."""
    return (
        scored.join(thresholds, on="model", how="left", maintain_order="left")
        .with_columns(oscillatory=oscillatory(), detached=detached())
        .with_columns(hallucination=pl.col("oscillatory") | pl.col("detached"))
    )


def thresholds_table(settings: Detection, calibrated: Sequence[Thresholds]) -> pl.DataFrame:
    """Every value that the verdicts of each model rest on."""
    values = {
        found.model: (
            *(found.model, found.alti, found.labse, found.quantile, found.veto_quantile, found.sentences),
            *(found.cometkiwi, found.alti_low, found.alti_high, found.confidence),
        )
        for found in calibrated
    }
    none = (None,) * (len(THRESHOLDS) - 1)
    rows = [(model, *values.get(settings.thresholds_of.get(model, ""), none)) for model in settings.models]
    return pl.DataFrame(rows, THRESHOLDS, orient="row").with_columns(**settings.detector.model_dump())


def read_answers(translations: Sequence[Path]) -> pl.DataFrame:
    return scan_tables(translations).select(*ROW, *TEXTS, *ANSWER).collect()


def join_scores(rows: pl.DataFrame, metric: str, paths: Sequence[Path], due: pl.Expr = ANSWERED) -> pl.DataFrame:
    """Every row that is `due` must have a score."""
    table = scan_tables(paths) if paths else pl.LazyFrame(schema=SCORES[metric])
    columns = table.select(*ROW, *(name for name in SCORES[metric] if name in SENTENCE_SCORES)).collect()
    rows = rows.join(columns, on=list(ROW), how="left", validate="1:1", maintain_order="left")
    if (unscored := rows.filter(due & ~pl.col(metric).is_finite().fill_null(False))).height:
        raise HalluscopeError(f"{run_of(unscored)}: sentence {unscored['id'][0]} has no {metric} score.")
    return rows
