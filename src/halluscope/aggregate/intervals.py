"""95% intervals for rates, as shares from 0 to 1."""

from math import sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 2000


def wilson(flagged: int, total: int) -> tuple[float, float]:
    centre = flagged + Z**2 / 2
    reach = Z * sqrt(flagged * (total - flagged) / total + Z**2 / 4)
    low, high = ((centre + sign * reach) / (total + Z**2) for sign in (-1, 1))
    return low if flagged else 0.0, high if flagged < total else 1.0


def mean_rate_interval(verdicts: NDArray[np.float64], seed: int) -> tuple[float, float]:
    """For the mean over directions of their rates. `verdicts` is sentences × directions: 1, 0 or NaN for none.

    Directions share sentences, so whole sentences are resampled. A bootstrap has no width when
    nothing or everything is flagged; Wilson's interval on the sentences stands in then.
    """
    sentences, directions = verdicts.shape
    if directions == 1:
        return wilson(int(np.nansum(verdicts)), sentences)
    if np.nanmin(verdicts) == np.nanmax(verdicts):
        return wilson(sentences * int(np.nanmax(verdicts)), sentences)
    # Sentences with the same verdicts are interchangeable, and there are few such patterns.
    patterns, counts = np.unique(np.nan_to_num(verdicts, nan=-1).astype(np.int8), axis=0, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(sentences, counts / sentences, size=RESAMPLES).astype(float)
    with np.errstate(invalid="ignore"):
        rates = (draws @ (patterns == 1)) / (draws @ (patterns >= 0))
    low, high = np.quantile(np.nanmean(rates, axis=1), [0.025, 0.975])
    return float(low), float(high)
