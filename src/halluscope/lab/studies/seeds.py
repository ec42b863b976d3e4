"""A variant's results over its seeds, beside those of a baseline.

A rate pools the seeds' rows, and its interval resamples the sentences, so it holds for these very models. What other
seeds might give is in a second interval, for the difference: Welch's, from the models' own figures.
"""

from collections.abc import Sequence
from statistics import fmean, variance

import polars as pl
lazy from scipy.stats import ttest_ind

from halluscope.aggregate import rates
from halluscope.aggregate.intervals import difference_interval, independent_difference_interval
from halluscope.aggregate.rates import DECIMALS, Cells

LEAST_TO_RESAMPLE = 5
SPREAD = ["lowest", "highest", "difference", "seeds_ci_low", "seeds_ci_high"]
RATE = ["rate", "ci_low", "ci_high", *SPREAD, "difference_ci_low", "difference_ci_high"]


def rate_over_seeds(rows: pl.DataFrame, baseline: pl.DataFrame | None, verdict: str, seed: int) -> Cells:
    """Both have answered rows, with their `model`, and an `id` that the rows of one sentence share."""
    rows = rows.drop_nulls(verdict)
    baseline = rows.clear() if baseline is None else baseline.drop_nulls(verdict)
    cells = dict.fromkeys(RATE) | rates.rate(rows, verdict, seed)
    ours, theirs = (
        own.group_by("model").agg(pl.col(verdict).mean() * 100).sort("model")[verdict].to_list()
        for own in (rows, baseline)
    )
    cells |= _spread(ours, theirs)
    if ours and theirs:
        cells |= _rounded(_pooled_difference(rows, baseline, verdict, seed))
    return {"total": rows.height, "count": rows[verdict].sum()} | cells


def mean_over_seeds(ours: Sequence[float], theirs: Sequence[float], name: str) -> Cells:
    mean = _rounded({name: fmean(ours)}) if ours else {name: None}
    return mean | {f"{name}_{column}": value for column, value in _spread(ours, theirs).items()}


def _spread(ours: Sequence[float], theirs: Sequence[float]) -> Cells:
    found = {"lowest": min(ours), "highest": max(ours)} if ours else {}
    if ours and theirs:
        found["difference"] = fmean(ours) - fmean(theirs)
    if min(len(ours), len(theirs)) > 1 and variance(ours) + variance(theirs):
        found["seeds_ci_low"], found["seeds_ci_high"] = ttest_ind(ours, theirs, equal_var=False).confidence_interval()
    return dict.fromkeys(SPREAD) | _rounded(found)


def _pooled_difference(rows: pl.DataFrame, baseline: pl.DataFrame, verdict: str, seed: int) -> dict[str, float]:
    """A bootstrap sees no variance in a side that has hardly any sentences of one kind. Newcombe's interval does."""
    ours, theirs = (list(rates.rate(own, verdict, seed).values()) for own in (rows, baseline))
    sides = [
        own.group_by("id").agg(flagged=pl.col(verdict).sum().cast(pl.Int64), total=pl.len()) for own in (rows, baseline)
    ]
    kinds = pl.col("flagged") > 0, pl.col("flagged") < pl.col("total")
    if min(side.filter(kind).height for side in sides for kind in kinds) < LEAST_TO_RESAMPLE:
        low, high = independent_difference_interval(ours, theirs)
    else:
        both = sides[0].join(sides[1], on="id", how="full", coalesce=True).fill_null(0).sort("id")
        # The mean of these two columns' rates is the difference.
        signed = both.select(pl.col("flagged") * 2, theirs=-2 * pl.col("flagged_right")).to_numpy()
        ends = difference_interval(signed, both.select("total", "total_right").to_numpy(), seed)
        low, high = (100 * end for end in ends)
    return {"difference": ours[0] - theirs[0], "difference_ci_low": low, "difference_ci_high": high}


def _rounded(cells: dict[str, float]) -> Cells:
    return {name: round(float(value), DECIMALS) or 0.0 for name, value in cells.items()}
