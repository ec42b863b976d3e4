"""The tables of a natural study that describe its translations, and do not count its hallucinations."""

from collections.abc import Iterable, Mapping

import polars as pl

from halluscope.aggregate import rates
from halluscope.aggregate.intervals import correlation_interval
from halluscope.aggregate.rates import DECIMALS, Cells
from halluscope.languages import RESOURCE_LEVELS, SIDES, Direction, coverage, covers
from halluscope.tables import ANSWERED

TRAITS = ["oscillatory", "toxic", "added_toxicity", "off_target", "copy", "repeated", "repeated_across", "anh"]
PERCENTILES = [0, 1, 5, 25, 50, 75, 95, 99, 100]
ALTI = ["model", "side", "resource", "total", "mean", *(f"p{percentile}" for percentile in PERCENTILES)]
CORRELATIONS = ["model", "resource", "score", "directions", "correlation", "ci_low", "ci_high"]
LEAST_DIRECTIONS = 3
ALL = "all"


def trait_shares(names: Cells, answered: pl.DataFrame, has_alti: bool) -> list[Cells]:
    """Without ALTI+, the hallucinations that are known are the oscillations, and the row says so."""
    groups = {"hallucinations" if has_alti else "oscillations": answered.filter("hallucination"), ALL: answered}
    measured = {trait: answered[trait].count() > 0 for trait in TRAITS}
    return [
        names
        | {"trait": trait, "among": among, "total": rows.height}
        | ({"count": (count := int(rows[trait].sum()))} | rates.share(count, rows.height) if measured[trait] else {})
        for trait in TRAITS
        for among, rows in groups.items()
        if (trait, among) != ("oscillatory", "oscillations")
    ]


def alti_distributions(verdicts: pl.DataFrame, directions: Mapping[str, Direction]) -> pl.DataFrame:
    scored, rows = verdicts.filter(ANSWERED).drop_nulls("alti").select("model", "direction", "alti"), []
    for (model,), own in scored.group_by("model", maintain_order=True):
        for side in SIDES:
            for level in *RESOURCE_LEVELS, ALL:
                names = [name for name, d in directions.items() if d.side == side and level in (d.resource, ALL)]
                if (group := own.filter(pl.col("direction").is_in(names))).height:
                    spread = group.select(
                        pl.col("alti").quantile(p / 100, "linear").round(DECIMALS).alias(f"p{p}") for p in PERCENTILES
                    )
                    row = {"model": model, "side": side, "resource": level, "total": group.height}
                    rows.append(row | {"mean": rates.mean(group, "alti")} | spread.row(0, named=True))
    return rates.table_of(rows, ALTI)


def correlations(by_direction: pl.DataFrame) -> pl.DataFrame:
    """Pearson's, over directions, between the rate and a score of quality."""
    rows = []
    for (model,), own in by_direction.drop_nulls("rate").group_by("model", maintain_order=True):
        for level in *RESOURCE_LEVELS, ALL:
            for score in "comet", "bleu", "chrf":
                group = (own if level == ALL else own.filter(resource=level)).drop_nulls(score)
                if group.height >= LEAST_DIRECTIONS:
                    row: Cells = {"model": model, "resource": level, "score": score, "directions": group.height}
                    if (found := rates.correlation(group, "rate", score)) is not None:
                        low, high = (round(end, DECIMALS) for end in correlation_interval(found, group.height))
                        row |= {"correlation": found, "ci_low": low, "ci_high": high}
                    rows.append(row)
    return rates.table_of(rows, CORRELATIONS)


def uncovered(direction: Direction, metrics: Iterable[str]) -> str | None:
    """The scorers that were not trained on both languages."""
    return " ".join(name for name in coverage() if name in metrics and not covers(name, direction)) or None
