"""Rates by direction and by resource level, in per cent."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

import polars as pl

from halluscope.aggregate.intervals import mean_rate_interval, wilson
from halluscope.languages import RESOURCE_LEVELS
from halluscope.settings import Aggregation
from halluscope.tables import ANSWERED, scan_tables

DECIMALS = 6
BY_RESOURCE = [
    *["model", "resource", "directions", "affected", "total", "skipped", "hallucinations"],
    *["mean_rate", "ci_low", "ci_high", "median_rate"],
    *["oscillatory_affected", "oscillatory", "oscillatory_mean_rate", "oscillatory_ci_low", "oscillatory_ci_high"],
    *["oscillatory_median_rate", "scored_by"],
]


def corpus_scores(bleu_files: Sequence[Path], chrf_files: Sequence[Path]) -> pl.DataFrame:
    bleu, chrf = (
        scan_tables(paths)
        .group_by("model", "direction")
        .agg(pl.col(f"corpus_{name}").first().round(DECIMALS).alias(name))
        for name, paths in (("bleu", bleu_files), ("chrf", chrf_files))
    )
    return bleu.join(chrf, on=["model", "direction"]).collect()


def by_direction(sentences: pl.DataFrame, corpus: pl.DataFrame, settings: Aggregation) -> pl.DataFrame:
    """`total` is each rate's denominator. Without ALTI+ there is no full rate, only that of oscillations."""
    scores = corpus.rows_by_key(["model", "direction"], named=True, unique=True)
    rows = []
    for (model, direction), group in sentences.group_by("model", "direction", maintain_order=True):
        answered = group.filter(ANSWERED)
        total, full = answered.height, model in settings.scorers
        flagged = int(answered["hallucination"].sum()) if full else None
        loops = int(answered["oscillatory"].sum())
        rows.append(
            {"model": model, "direction": direction, "resource": settings.resources[direction]}
            | {"total": total, "skipped": group.height - total, "hallucinations": flagged}
            | _rate("", flagged, total)
            | scores.get((model, direction), {"bleu": None, "chrf": None})
            | {"oscillatory": loops, "detached": answered["detached"].sum() if full else None}
            | _rate("oscillatory_", loops, total)
            | {status: (answered["status"] == status).sum() for status in ("empty", "truncated")}
            | {"scored_by": _other_scorer(model, settings)}
        )
    return pl.DataFrame(rows, infer_schema_length=None)


def shared_directions(sentences: pl.DataFrame) -> list[str]:
    """The directions in which every model of the study has a rate."""
    models = sentences.filter(ANSWERED).group_by("direction", maintain_order=True).agg(pl.col("model").n_unique())
    return models.filter(pl.col("model") == sentences["model"].n_unique())["direction"].to_list()


def by_resource(sentences: pl.DataFrame, settings: Aggregation) -> pl.DataFrame:
    """The paper's summary, over shared directions only, so that the models' means can be compared."""
    shared = sentences.filter(pl.col("direction").is_in(shared_directions(sentences)))
    rows = []
    for (model,), own in shared.group_by("model", maintain_order=True):
        for level in RESOURCE_LEVELS:
            group = own.filter(pl.col("direction").is_in([d for d, r in settings.resources.items() if r == level]))
            answered = group.filter(ANSWERED)
            if answered.is_empty():
                continue
            row: dict[str, Any] = {"model": model, "resource": level, "directions": answered["direction"].n_unique()}
            row |= {"total": answered.height, "skipped": group.height - answered.height}
            row |= _over_directions(answered, "oscillatory", "oscillatory_", settings.seed)
            row |= {"oscillatory": answered["oscillatory"].sum(), "scored_by": _other_scorer(model, settings)}
            if model in settings.scorers:
                row |= _over_directions(answered, "hallucination", "", settings.seed)
                row |= {"hallucinations": answered["hallucination"].sum()}
            rows.append(row)
    return pl.DataFrame({column: [row.get(column) for row in rows] for column in BY_RESOURCE})


def _rate(prefix: str, flagged: int | None, total: int) -> dict[str, float | None]:
    names = [f"{prefix}rate", f"{prefix}ci_low", f"{prefix}ci_high"]
    if flagged is None or not total:
        return dict.fromkeys(names)
    return dict(zip(names, map(_per_cent, (flagged / total, *wilson(flagged, total))), strict=True))


def _over_directions(answered: pl.DataFrame, verdict: str, prefix: str, seed: int) -> dict[str, float]:
    wide = answered.pivot("direction", index="id", values=verdict, sort_columns=True).drop("id").cast(pl.Float64)
    rates = wide.mean().row(0)
    low, high = mean_rate_interval(wide.to_numpy(), seed)
    shares = {"mean_rate": fmean(rates), "ci_low": low, "ci_high": high, "median_rate": median(rates)}
    affected = sum(rate > 0 for rate in rates)
    return {f"{prefix}affected": affected} | {prefix + name: _per_cent(share) for name, share in shares.items()}


def _per_cent(share: float) -> float:
    return round(100 * share, DECIMALS)


def _other_scorer(model: str, settings: Aggregation) -> str | None:
    scorer = settings.scorers.get(model)
    return None if scorer == model else scorer
