"""Output in the wrong language, and output that copies its source."""

from functools import cache
from typing import Any

import polars as pl
from rapidfuzz.fuzz import ratio

from halluscope.languages import Language
from halluscope.words import plain

LEAST_ODDS = 100
COPY_LIKENESS = 90
# The identifier's labels for varieties that one sentence does not tell apart
CLOSE = [{"ar", "ary", "arz"}, {"hr", "bs"}, {"id", "ms"}, {"zh", "yue", "wuu"}, {"no", "nn"}]
LABELS = {"zho_Hant": "zh", "prs": "fa", "ff": "fuv", "ki": "kik", "gn": "gug"}
NOT_LANGUAGE = "zxx"


def off_target(texts: pl.Series, target: Language) -> pl.DataFrame:
    """Another language is far likelier than the target. A name or a number gives no such odds, so it passes."""
    label = LABELS.get(target.base, target.base)
    accepted = next((group for group in CLOSE if label in group), {label})
    rows: list[tuple[str | None, bool | None]] = [(None, None)] * len(texts)
    if label in _identifier().labels:
        rows = [_judged(text, accepted) for text in texts]
    return pl.DataFrame(rows, {"off_target_language": pl.String, "off_target": pl.Boolean}, orient="row")


def copies(rows: pl.DataFrame) -> pl.Series:
    """Nearly the letters of its source, where the reference is not, as it is for a name or an address."""
    texts = rows.select(plain(pl.col("source", "translation", "reference"))).iter_rows()
    found = [bool(source) and _alike(source, ours) and not _alike(source, theirs) for source, ours, theirs in texts]
    return pl.Series("copy", found, pl.Boolean)


def _judged(text: str, accepted: set[str]) -> tuple[str | None, bool]:
    if _identifier().classify(text)[0] in accepted:
        return None, False
    ranked = _identifier().rank(text)
    (best, chance), ours = ranked[0], sum(chance for label, chance in ranked if label in accepted)
    return (best, True) if best != NOT_LANGUAGE and chance >= LEAST_ODDS * ours else (None, False)


def _alike(first: str, second: str) -> bool:
    return ratio(first, second) >= COPY_LIKENESS


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
