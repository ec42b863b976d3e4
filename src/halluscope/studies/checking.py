"""The detector of `halluscope check` in a natural study. Its columns start with check_, beside the paper's."""

import polars as pl

from halluscope.aggregate import display, rates
from halluscope.aggregate.display import Row
from halluscope.aggregate.rates import Cells
from halluscope.languages import Direction
from halluscope.risk.verdicts import judge
from halluscope.settings import RiskWeights
from halluscope.tables import ALIGNMENT

VERDICT, PREFIX, REFERENCE = "check_hallucination", "check_", "check_reference"
ENDS = ["ci_low", "ci_high"]
BY_DIRECTION = [PREFIX + name for name in ("hallucinations", "rate", *ENDS)]
BY_DIRECTION += [f"{REFERENCE}_{name}" for name in ("rate", *ENDS)]
OVER_DIRECTIONS = [PREFIX + name for name in ("affected", "hallucinations", "mean_rate", *ENDS, "median_rate")]
OVER_DIRECTIONS += [f"{REFERENCE}_mean_rate"]


def verdicts(
    answered: pl.DataFrame, scores: pl.DataFrame, direction: Direction, weights: RiskWeights, lists: pl.DataFrame
) -> list[pl.Series]:
    """For each translation, and for its reference in its place."""
    scores = scores.select("id", *ALIGNMENT, "reference_alignment")
    rows = answered.join(scores, on="id", how="left", validate="1:1", maintain_order="left")
    references = rows.with_columns(
        translation="reference", alignment="reference_alignment", word_support=pl.col("word_support").list.head(0)
    )
    ours, theirs = (judge(own, direction, weights, lists) for own in (rows, references))
    columns = [ours[name].alias(PREFIX + name) for name in ("risk", "hallucination", "reason", "marked")]
    return [*columns, theirs["hallucination"].alias(REFERENCE)]


def of_direction(answered: pl.DataFrame, seed: int) -> Cells:
    if not _is_whole(answered):
        return {}
    found = rates.rate(answered, VERDICT, seed, PREFIX) | rates.rate(answered, REFERENCE, seed, f"{REFERENCE}_")
    return found | {f"{PREFIX}hallucinations": answered[VERDICT].sum()}


def over_directions(answered: pl.DataFrame, seed: int) -> Cells:
    """Over the same directions as the paper's detector, or not at all."""
    if not _is_whole(answered):
        return {}
    references = answered.group_by("direction", maintain_order=True).agg(pl.col(REFERENCE).mean() * 100)
    found = rates.over_directions(answered, VERDICT, f"{PREFIX}hallucinations", seed, PREFIX)
    return found | {f"{REFERENCE}_mean_rate": rates.mean(references, REFERENCE)}


def shown(row: Row) -> Row:
    references = round(float(row[f"{REFERENCE}_rate"] or 0) * int(row["total"]) / 100)
    return {
        "model": row["model"],
        "direction": row["direction"],
        "flagged": display.counted(row, f"{PREFIX}hallucinations", VERDICT, of="total"),
        "rate": display.opens(display.rate(row, prefix=PREFIX), row[f"{PREFIX}hallucinations"], VERDICT),
        "of the references": display.opens(display.rate(row, prefix=f"{REFERENCE}_"), references, REFERENCE),
    }


def _is_whole(answered: pl.DataFrame) -> bool:
    """Verdicts are null without the scorer, and in a language that LaBSE does not cover."""
    return answered.height > 0 and not (answered[VERDICT].has_nulls() or answered[REFERENCE].has_nulls())
