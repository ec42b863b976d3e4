"""Output in the wrong language, and output that copies its source."""

from functools import cache
from typing import Any

import polars as pl
from rapidfuzz.fuzz import ratio
lazy from py3langid.langid import MODEL_FILE, LanguageIdentifier

from halluscope.languages import Language
from halluscope.words import plain

LEAST_ODDS = 100
COPY_LIKENESS = 90
# The identifier's labels for varieties that one sentence does not tell apart
CLOSE = [{"ar", "ary", "arz"}, {"hr", "bs"}, {"id", "ms"}, {"zh", "yue", "wuu"}, {"no", "nn"}]
LABELS = {"zho_Hant": "zh", "prs": "fa", "ff": "fuv", "ki": "kik", "gn": "gug"}
NOT_LANGUAGE = "zxx"


def off_target(texts: pl.Series, target: Language) -> pl.DataFrame:
    rows = [other_language(text, target) for text in texts]
    return pl.DataFrame(rows, {"off_target_language": pl.String, "off_target": pl.Boolean}, orient="row")


def other_language(text: str, target: Language) -> tuple[str | None, bool | None]:
    """Which is far likelier than the target, and whether any is. A name or a number gives no such odds."""
    if not (accepted := _accepted(target.base)):
        return None, None
    if is_likeliest(text, target):
        return None, False
    ranked = _identifier().rank(text)
    (best, chance), ours = ranked[0], sum(chance for label, chance in ranked if label in accepted)
    return (best, True) if best != NOT_LANGUAGE and chance >= LEAST_ODDS * ours else (None, False)


def identifies(language: Language) -> bool:
    return bool(_accepted(language.base))


def is_likeliest(text: str, language: Language) -> bool:
    return _identifier().classify(text)[0] in _accepted(language.base)


def copies(rows: pl.DataFrame) -> pl.Series:
    """Nearly the letters of its source, where the reference is not, as it is for a name or an address."""
    texts = rows.select(plain(pl.col("source", "translation", "reference"))).iter_rows()
    found = [bool(source) and alike(source, ours) and not alike(source, theirs) for source, ours, theirs in texts]
    return pl.Series("copy", found, pl.Boolean)


def alike(first: str, second: str) -> bool:
    return ratio(first, second) >= COPY_LIKENESS


@cache
def _accepted(code: str) -> set[str]:
    """The identifier's labels for a language. There are none if it does not know it."""
    label = LABELS.get(code, code)
    return next((group for group in CLOSE if label in group), {label}) if label in _identifier().labels else set()


@cache
def _identifier() -> Any:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
