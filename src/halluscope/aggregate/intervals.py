"""95% intervals for rates, as shares from 0 to 1."""

from collections.abc import Sequence
from math import atanh, hypot, isclose, sqrt, tanh
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 2000
NEARLY_ONE = 1 - 1e-12


def wilson(flagged: float, total: int) -> tuple[float, float]:
    centre = flagged + Z**2 / 2
    reach = Z * sqrt(flagged * (total - flagged) / total + Z**2 / 4)
    low, high = ((centre + sign * reach) / (total + Z**2) for sign in (-1, 1))
    return low if flagged else 0.0, high if flagged < total else 1.0


def mean_rate_interval(flagged: NDArray[Any], totals: NDArray[Any], seed: int) -> tuple[float, float]:
    """For the mean over directions of their rates. Both arrays are sentences × directions, and count rows.

    Rows share sentences, so whole sentences are resampled. Wilson's interval on the sentences stands in
    where each has one row, and where a bootstrap has no width because all the sentences are alike.
    """
    sentences, directions = flagged.shape
    if directions == 1 and totals.max() == 1:
        return wilson(int(flagged.sum()), sentences)
    low, high = _bootstrap(flagged, totals, seed)
    return wilson(sentences * low, sentences) if isclose(low, high) else (low, high)


def difference_interval(more: NDArray[Any], totals: NDArray[Any], seed: int) -> tuple[float, float]:
    """For one pooled rate less another. `more` is how many more of each sentence's rows the first has flagged.

    With several columns, it is for the mean of theirs.
    """
    low, high = _bootstrap(more.reshape(len(more), -1), totals.reshape(len(more), -1), seed)
    if not isclose(low, high):
        return low, high
    least, most = wilson(len(more) * abs(low), len(more))
    return (least, most) if low > 0 else (-most, -least) if low < 0 else (-most, most)


def independent_difference_interval(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """Newcombe's, for one rate less that of other sentences. Each is its value and the ends of its own interval."""
    (one, one_low, one_high), (other, other_low, other_high) = first, second
    return one - other - hypot(one - one_low, other_high - other), one - other + hypot(
        one_high - one, other - other_low
    )


def correlation_interval(correlation: float, pairs: int) -> tuple[float, float]:
    """Fisher's."""
    if pairs <= 3:
        return -1.0, 1.0
    centre, reach = atanh(max(-NEARLY_ONE, min(correlation, NEARLY_ONE))), Z / sqrt(pairs - 3)
    return tanh(centre - reach), tanh(centre + reach)


def quantile_interval(values: NDArray[Any], quantile: float) -> tuple[float, float, float]:
    """Two of the values, and the chance that the true quantile lies between them, whatever their distribution.

    That is at least 95%, unless so few values lie past the quantile that the outermost must serve.
    """
    ordered, n = np.sort(values), len(values)
    steps = np.log((n - np.arange(n)) / np.arange(1, n + 1) * quantile / (1 - quantile))
    at_most = np.cumsum(np.exp(n * np.log1p(-quantile) + np.cumsum([0, *steps])))  # That k of them lie under it
    low = max(int(np.searchsorted(at_most, 0.025, "right")) - 1, 0)
    high = min(int(np.searchsorted(at_most, 0.975)), n - 1)
    return float(ordered[low]), float(ordered[high]), float(at_most[high] - at_most[low])


def _bootstrap(flagged: NDArray[Any], totals: NDArray[Any], seed: int) -> tuple[float, float]:
    sentences, directions = flagged.shape
    # Sentences with the same counts are interchangeable, and there are few such patterns.
    patterns, counts = np.unique(np.hstack([flagged, totals]), axis=0, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(sentences, counts / sentences, size=RESAMPLES).astype(float)
    with np.errstate(invalid="ignore"):
        rates = (draws @ patterns[:, :directions]) / (draws @ patterns[:, directions:])
    low, high = np.quantile(np.nanmean(rates, axis=1), [0.025, 0.975])
    return float(low), float(high)
