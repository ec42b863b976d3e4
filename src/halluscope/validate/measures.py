"""How well a score or a verdict agrees with labels. A higher score is more suspect."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halluscope.aggregate.intervals import RESAMPLES

Array = NDArray[Any]
Measure = Callable[[Array], float]
"""Takes how many times each row counts, which is how the bootstrap resamples them."""


def auroc(scores: Array, severity: Array) -> Measure:
    return _concordance(scores, severity > 0, tie=0.5)


def ranking(scores: Array, severity: Array, directions: Array) -> Measure:
    """HalOmi's: the share of pairs of unlike severity that are in the right order, as a mean over directions."""
    groups = [np.flatnonzero(directions == name) for name in np.unique(directions)]
    measures = [(rows, _concordance(scores[rows], severity[rows], tie=0)) for rows in groups]

    def measure(counts: Array) -> float:
        shares = [share for rows, own in measures if not np.isnan(share := own(counts[rows]))]
        return float(np.mean(shares)) if shares else np.nan

    return measure


def found_at(precision: float, scores: Array, positive: Array) -> int:
    """The most positives that any threshold finds with at least this precision."""
    ranks = np.unique(-scores, return_inverse=True)[1]
    found, flagged = np.bincount(ranks, positive).cumsum(), np.bincount(ranks).cumsum()
    return int(found[found / flagged >= precision].max(initial=0))


def with_interval(measure: Measure, size: int, seed: int) -> list[float | None]:
    """Its value, and the ends of a 95% bootstrap interval over rows."""
    if np.isnan(value := measure(np.ones(size))):
        return [None] * 3
    rng = np.random.default_rng(seed)
    values = [measure(np.bincount(rng.integers(size, size=size), minlength=size)) for _ in range(RESAMPLES)]
    return [value, *np.nanquantile(values, [0.025, 0.975]).tolist()]


def _concordance(scores: Array, severity: Array, tie: float) -> Measure:
    (values, ranks), (levels, level) = (np.unique(own, return_inverse=True) for own in (scores, severity))
    cells = level * len(values) + ranks

    def measure(counts: Array) -> float:
        table = np.bincount(cells, counts, len(levels) * len(values)).reshape(len(levels), -1)
        milder = table.cumsum(0) - table
        pairs = table.sum(1) @ milder.sum(1)
        return float((table * (milder.cumsum(1) - (1 - tie) * milder)).sum() / pairs) if pairs else np.nan

    return measure
