"""A model's thresholds, from its own scores on the calibration sets."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from halluscope.aggregate.intervals import quantile_interval
from halluscope.calibration import require_enough_sentences
from halluscope.config.models import FixedThresholds
from halluscope.errors import at
from halluscope.settings import Calibrating
from halluscope.tables import scan_tables


class Thresholds(BaseModel):
    model: str
    alti: float
    labse: float | None
    cometkiwi: float | None = None
    quantile: float | None = None
    veto_quantile: float | None = None
    sentences: int | None = None
    alti_low: float | None = None
    alti_high: float | None = None
    confidence: float | None = None
    """In per cent, that the true quantile lies between `alti_low` and `alti_high`."""
    sets: list[tuple[str, str]] = []
    """The dataset and direction of each calibration set."""


def calibrate(settings: Calibrating, files: Mapping[str, Sequence[Path]]) -> Thresholds:
    """`files` holds each metric's scores. The sets are pooled, and quantiles are interpolated linearly."""
    rule = settings.rule
    if isinstance(rule, FixedThresholds):
        return Thresholds(model=settings.model, **rule.model_dump())
    alti = scan_tables(files["alti"]).select("dataset", "direction", "alti").collect()
    with at(f"calibration of {settings.model}"):
        require_enough_sentences(alti.height, [rule.quantile, rule.veto_quantile])
    vetoes = {
        metric: scan_tables(files[metric]).select(metric).collect()[metric].quantile(rule.veto_quantile, "linear")
        for metric in ("labse", "cometkiwi")
        if files[metric]
    }
    low, high, confidence = quantile_interval(alti["alti"].to_numpy(), rule.quantile)
    return Thresholds(
        model=settings.model,
        alti=alti["alti"].quantile(rule.quantile, "linear"),
        sentences=alti.height,
        alti_low=low,
        alti_high=high,
        confidence=round(100 * confidence, 1),
        sets=alti.select("dataset", "direction").unique(maintain_order=True).rows(),
        **vetoes,
        **rule.model_dump(),
    )
