"""The model that a process keeps in memory from one job to the next. There is one at most."""

import gc
import sys
from collections.abc import Callable
from typing import Any

_kept: list[tuple[object, Any]] = []


def resident[Model](key: object, load: Callable[[], Model]) -> Model:
    """`key` holds all that decides what `load` returns."""
    if not _kept or _kept[0][0] != key:
        release()
        _kept.append((key, load()))
    model: Model = _kept[0][1]
    return model


def release() -> None:
    """Make room for another model."""
    if _kept:
        _kept.clear()
        gc.collect()  # Models refer to themselves.
        if torch := sys.modules.get("torch"):
            torch.cuda.empty_cache()  # CTranslate2 cannot use what torch keeps for itself.
