"""The rule on calibration size, which the plan, the preflight and the detector all apply."""

import math
from collections.abc import Iterable

from halluscope.errors import HalluscopeError


def require_enough_sentences(sentences: int, quantiles: Iterable[float]) -> None:
    """With fewer than 1/q sentences, the quantile q lies among healthy text and would flag it."""
    for quantile in quantiles:
        needed = math.ceil(round(1 / quantile, 6))
        if sentences < needed:
            raise HalluscopeError(
                f"a threshold at quantile {quantile:g} needs at least {needed} calibration sentences, "
                f"and there are {sentences}. Add sentences or directions, or raise the quantile."
            )
