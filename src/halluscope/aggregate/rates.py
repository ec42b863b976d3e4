"""Counts and rates, in per cent, with their intervals."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any, cast

import polars as pl

from halluscope.aggregate.intervals import mean_rate_interval, wilson
from halluscope.languages import RESOURCE_LEVELS, Resource
from halluscope.tables import ANSWERED, scan_tables

DECIMALS = 6
Cells = dict[str, Any]
COUNTS = ["total", "skipped", "hallucinations", "rate", "ci_low", "ci_high"]
BY_RESOURCE = [
    *["model", "resource", "directions", "affected", "total", "skipped", "hallucinations"],
    *["mean_rate", "ci_low", "ci_high", "median_rate"],
]


def table_of(rows: Sequence[Cells], columns: Sequence[str] | None = None) -> pl.DataFrame:
    """A cell that a row lacks is empty."""
    return pl.DataFrame({column: [row.get(column) for row in rows] for column in columns or rows[0]}, strict=False)


def corpus_scores(bleu_files: Sequence[Path], chrf_files: Sequence[Path]) -> dict[Any, Cells]:
    """By model and direction."""
    bleu, chrf = (
        scan_tables(paths)
        .group_by("model", "direction")
        .agg(pl.col(f"corpus_{name}").first().round(DECIMALS).alias(name))
        for name, paths in (("bleu", bleu_files), ("chrf", chrf_files))
    )
    both = bleu.join(chrf, on=["model", "direction"]).collect()
    return both.rows_by_key(["model", "direction"], named=True, unique=True)


def counts(rows: pl.DataFrame, seed: int, verdict: str = "hallucination", count: str = "hallucinations") -> Cells:
    """`total` is the rate's denominator: the rows that the model answered."""
    answered = rows.filter(ANSWERED)
    totals = {"total": answered.height, "skipped": rows.height - answered.height, count: answered[verdict].sum()}
    return totals | rate(answered, verdict, seed)


def rate(rows: pl.DataFrame, verdict: str, seed: int, prefix: str = "") -> Cells:
    """Empty if there are no rows. Rows with one `id` share a sentence."""
    names = [f"{prefix}rate", f"{prefix}ci_low", f"{prefix}ci_high"]
    if rows.is_empty():
        return dict.fromkeys(names)
    sentences = rows.group_by("id").agg(flagged=pl.col(verdict).sum(), total=pl.len())
    interval = mean_rate_interval(sentences.select("flagged").to_numpy(), sentences.select("total").to_numpy(), seed)
    return dict(zip(names, map(_per_cent, (int(rows[verdict].sum()) / rows.height, *interval)), strict=True))


def share(count: int, total: int, prefix: str = "") -> Cells:
    """The same from counts, where each sentence has one row."""
    values = map(_per_cent, (count / total, *wilson(count, total))) if total else [None] * 3
    return dict(zip([f"{prefix}rate", f"{prefix}ci_low", f"{prefix}ci_high"], values, strict=True))


def mean(rows: pl.DataFrame, score: str) -> float | None:
    return cast(float | None, rows.select(pl.col(score).cast(pl.Float64).mean().round(DECIMALS)).item())


def any_of_sentence(rows: pl.DataFrame, *key: str) -> pl.DataFrame:
    """One row for each sentence: a hallucination if any of its rows is, and answered if any is."""
    status = pl.when(ANSWERED.any()).then(pl.lit("ok")).otherwise(pl.col("status").first())
    return rows.group_by(*key, "id", maintain_order=True).agg(pl.col("hallucination").any(), status=status)


def correlation(rows: pl.DataFrame, verdict: str, score: str) -> float | None:
    """Pearson's, which for a yes or no is the point-biserial. Empty if either never varies."""
    if min(rows[verdict].n_unique(), rows[score].n_unique()) < 2:
        return None
    return round(float(rows.select(pl.corr(pl.col(verdict).cast(pl.Float64), score)).item()), DECIMALS) or 0.0


def shared_directions(sentences: pl.DataFrame) -> list[str]:
    """The directions in which every model of the study has a rate."""
    models = sentences.filter(ANSWERED).group_by("direction", maintain_order=True).agg(pl.col("model").n_unique())
    return models.filter(pl.col("model") == sentences["model"].n_unique())["direction"].to_list()


def resource_levels(shared: pl.DataFrame, resources: Mapping[str, Resource]) -> Iterator[tuple[Cells, pl.DataFrame]]:
    return direction_groups(shared, "resource", RESOURCE_LEVELS, resources)


def direction_groups(
    shared: pl.DataFrame, column: str, groups: Sequence[str], group_of: Mapping[str, str]
) -> Iterator[tuple[Cells, pl.DataFrame]]:
    """Each model's answered rows in each group of directions."""
    for (model,), own in shared.group_by("model", maintain_order=True):
        for name in groups:
            group = own.filter(pl.col("direction").is_in([d for d, of in group_of.items() if of == name]))
            if (answered := group.filter(ANSWERED)).height:
                names = {"model": model, column: name, "directions": answered["direction"].n_unique()}
                yield names | {"total": answered.height, "skipped": group.height - answered.height}, answered


def over_directions(answered: pl.DataFrame, verdict: str, count: str, seed: int, prefix: str = "") -> Cells:
    """The paper's summary: how many directions are affected, and the mean and median of their rates."""
    cells = answered.group_by("id", "direction").agg(flagged=pl.col(verdict).sum(), total=pl.len()).sort("id")
    flagged, totals = (
        cells.pivot("direction", index="id", values=name, sort_columns=True).drop("id").fill_null(0).to_numpy()
        for name in ("flagged", "total")
    )
    rates = (flagged.sum(0) / totals.sum(0)).tolist()
    low, high = mean_rate_interval(flagged, totals, seed)
    shares = {"mean_rate": fmean(rates), "ci_low": low, "ci_high": high, "median_rate": median(rates)}
    found = {f"{prefix}affected": sum(share > 0 for share in rates), count: int(flagged.sum())}
    return found | {prefix + name: _per_cent(share) for name, share in shares.items()}


def _per_cent(share: float) -> float:
    return round(100 * share, DECIMALS)
