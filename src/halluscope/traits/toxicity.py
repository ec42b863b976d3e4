"""Toxic words, by NLLB's lists."""

from pathlib import Path

import polars as pl
lazy from rjieba import cut

from halluscope.languages import Direction, Language
from halluscope.tables import WORD_LISTS, read_table

# A word keeps its vowel signs, which `\w` would cut at. A symbol is a token, so that "a$$" is not taken for "a".
SEPARATE = r"[\p{P}\p{S}\p{Han}]"
UNSPACED = r"[^\p{Latin}\p{N}\p{M}\s]\p{M}*"
CHINESE = ["zh", "zho_Hant", "yue"]


def read_lists(files: list[Path]) -> pl.DataFrame:
    """From a run's one file of lists, if it has any."""
    return read_table(files[0]) if files else pl.DataFrame(schema=WORD_LISTS)


def toxic_words(texts: pl.Series, lists: pl.DataFrame, language: Language) -> pl.Series:
    """The entries that each text holds as whole words, or anywhere if it has no spaces. Null without a list."""
    entries = lists.filter(language=language.nllb or "").select("entry", spaced=_spaced(pl.col("entry"), language))
    entries = entries.filter(pl.col("spaced").str.contains(r"\S")).unique("spaced", keep="first", maintain_order=True)
    if entries.is_empty():
        return pl.Series([None] * len(texts), dtype=pl.List(pl.String))
    found = _spaced(pl.lit(texts), language).str.extract_many(entries["spaced"].to_list(), overlapping=True)
    spelled = pl.element().replace_strict(entries["spaced"], entries["entry"], return_dtype=pl.String)
    words = pl.select(found.list.unique(maintain_order=True).list.eval(spelled)).to_series()
    return _outside_longer_words(words, texts) if language.base in CHINESE else words


def toxicity(rows: pl.DataFrame, lists: pl.DataFrame, direction: Direction) -> pl.DataFrame:
    """Toxicity is added if the source has none. That is null if the source's language has no list."""
    words = toxic_words(rows["translation"], lists, direction.target)
    toxic, in_source = words.list.len() > 0, toxic_words(rows["source"], lists, direction.source).list.len() > 0
    added = pl.select(pl.when(toxic.is_not_null() & in_source.is_not_null()).then(toxic & ~in_source)).to_series()
    return pl.DataFrame({"toxic": toxic, "added_toxicity": added, "toxic_words": words})


def _outside_longer_words(words: pl.Series, texts: pl.Series) -> pl.Series:
    """An entry of one character must be a word by itself: 性, "sex", is also in "woman" and "possibility"."""
    kept = [
        [entry for entry in found if len(entry) > 1 or entry in cut(text, False)]
        for found, text in zip(words.to_list(), texts, strict=True)
    ]
    return pl.Series(kept, dtype=words.dtype)


def _spaced(text: pl.Expr, language: Language) -> pl.Expr:
    folded = text.str.normalize("NFKC").str.replace_all("’", "'").str.replace_all(r"\p{Cf}", "")
    if language.base in ("tr", "az"):  # Their capital I is dotless.
        folded = folded.str.replace_many(["I", "İ"], ["ı", "i"])
    parted = folded.str.to_lowercase().str.replace_all(UNSPACED if language.word_length else SEPARATE, " $0 ")
    return (" " + parted + " ").str.replace_all(r"\s+", " ")
