"""Two models' verdicts on the same sentences."""

from typing import NamedTuple

import polars as pl

from halluscope.aggregate.intervals import difference_interval
from halluscope.compare.sides import Side, require_one_detector
from halluscope.errors import HalluscopeError
from halluscope.languages import covers
from halluscope.tables import ANSWERED

BROKEN, FIXED = pl.col("new") & ~pl.col("old"), pl.col("old") & ~pl.col("new")


class Difference(NamedTuple):
    total: int
    old: int
    new: int
    broken: int
    fixed: int
    interval: tuple[float, float]
    """Of the new rate less the old, as a share."""


def paired(old: Side, new: Side) -> tuple[pl.DataFrame, list[str]]:
    """Each row with its verdicts `old` and `new`, null if it was skipped, and the directions of one side only."""
    rows = [side.sentences() for side in (old, new)]
    own = [
        {run.direction for run in side.provenance.studies[side.study] if run.model == side.model} for side in (old, new)
    ]
    if not (shared := sorted(own[0] & own[1])):
        raise HalluscopeError("the data differ: the two models have no direction in common.")
    if old.detector == "check":
        shared = [name for name in shared if covers("labse", old.provenance.direction(name))]
    require_one_detector(old, new, shared)
    key = [
        "direction",
        "id",
        "source",
        "reference",
        *(["perturbation", "perturbed_source"] if old.kind == "perturbation" else []),
    ]
    first, second = (
        found.filter(pl.col("direction").is_in(shared)).select(
            *key, pl.when(ANSWERED).then(old.verdict).alias(name), pl.col("translation").alias(f"{name}_translation")
        )
        for found, name in zip(rows, ("old", "new"), strict=True)
    )
    odd = pl.concat([first.select(key), second.select(key)])
    if (odd := odd.filter(odd.is_unique()).sort("direction", "id")).height:
        hint = " For the same candidates, give both one `candidates_from`." if old.kind == "perturbation" else ""
        raise HalluscopeError(
            f"the data differ: sentence {odd['id'][0]} of {odd['direction'][0]} is not the same in both.{hint}"
        )
    return first.join(second, on=key, maintain_order="left"), sorted((own[0] | own[1]) - set(shared))


def difference(rows: pl.DataFrame, seed: int) -> Difference:
    """Pooled over rows that both models answered. Those with one `id` share a sentence."""
    sentences = rows.group_by("id").agg(more=BROKEN.sum().cast(pl.Int64) - FIXED.sum(), total=pl.len())
    counts = rows.select(pl.len(), pl.sum("old"), pl.sum("new"), broken=BROKEN.sum(), fixed=FIXED.sum()).row(0)
    interval = difference_interval(sentences["more"].to_numpy(), sentences["total"].to_numpy(), seed)
    return Difference._make([*counts, interval])
