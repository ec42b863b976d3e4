"""One output for different sources: a sign that a model recites its training data."""

from collections import defaultdict
from fractions import Fraction
from functools import cache, partial

import polars as pl

from halluscope.languages import Direction, Language
from halluscope.words import plain

NEAR, DIFFERENT = Fraction(4, 5), Fraction(1, 2)
"""Shares of two texts' distinct words that both have: at least the first, or under the second."""
Sentence = tuple[frozenset[int], frozenset[int]]
"""The words of its source and of its reference."""


def repeats(rows: pl.DataFrame, direction: Direction) -> pl.DataFrame:
    """For a direction's rows: whether a different sentence has nearly the same output, in this model or another.

    `repeat_of` names one such row. Sentences differ if both their sources and their references do.
    """
    outputs = _words(rows["translation"], direction.target)
    groups = rows.with_row_index().group_by(words=outputs).agg("index", pl.col("id").unique())
    groups = groups.filter(pl.col("words").list.len() > 0).sort(pl.col("index").list.first())
    models, ids, members = rows["model"].to_list(), rows["id"].to_list(), groups["index"].to_list()
    pairs = _near_pairs(groups)
    involved = rows.with_row_index()[[row for group in pairs["group"].unique() for row in members[group]]]
    sides = _words(involved["source"], direction.source), _words(involved["reference"], direction.target)
    # A sentence with no words is like no other.
    words = {
        row: (frozenset(source), frozenset(reference)) if source or reference else (frozenset([-ids[row]]), frozenset())
        for row, source, reference in pl.DataFrame([involved["index"], *sides]).iter_rows()
    }
    within: list[int | None] = [None] * rows.height
    across = within.copy()
    for group, near in pairs.group_by("group").agg(pl.col("group_right").sort()).iter_rows():
        by_model: dict[str, dict[Sentence, int]] = defaultdict(dict)  # Of sentences with the same words, one will do.
        for other in (other for neighbour in near for other in members[neighbour]):
            by_model[models[other]].setdefault(words[other], other)
        for model, others in by_model.items():
            first = cache(partial(_first_different, others))
            for row in members[group]:
                found = within if model == models[row] else across
                found[row] = first(words[row]) if found[row] is None else found[row]
    own, theirs = (pl.Series(found, dtype=pl.UInt32) for found in (within, across))
    names = rows.select(pl.format("{} {}", "model", "id")).to_series().gather(own.fill_null(theirs))
    elsewhere = theirs.is_not_null() if len(set(models)) > 1 else None
    return pl.DataFrame({"repeated": own.is_not_null(), "repeat_of": names}).with_columns(repeated_across=elsewhere)


def _first_different(others: dict[Sentence, int], sentence: Sentence) -> int | None:
    def differs(other: Sentence) -> bool:
        return all(len(a & b) < DIFFERENT * len(a | b) for a, b in zip(sentence, other, strict=True) if a | b)

    return next((row for other, row in others.items() if differs(other)), None)


def anh(share: float, tng_threshold: int) -> dict[str, pl.Expr]:
    """Raunak's approximate natural hallucinations among one model's rows: the least similar that loop or recur."""
    exact = Fraction(str(share))
    lowest = pl.len().cast(pl.Int64) * exact.numerator // exact.denominator
    columns = {
        "anh_oscillation": pl.col("tng") >= tng_threshold,
        "anh_duplicate": pl.col("source").n_unique().over("translation") > 1,
        "anh_dissimilar": pl.when(lowest > 0).then(pl.col("labse").rank("min") <= lowest),
    }
    flagged = columns["anh_dissimilar"] & (columns["anh_oscillation"] | columns["anh_duplicate"])
    return columns | {"anh": pl.when(lowest > 0).then(flagged)}


def _words(texts: pl.Series, language: Language) -> pl.Series:
    """Sorted and distinct, so loops of two lengths are alike. Without spaces, runs of characters stand in.

    They are hashed, because numbers sort far faster.
    """
    folded = pl.select(plain(pl.lit(texts))).to_series()
    if language.word_length:
        n = max(2, round(language.word_length))
        joined = folded.str.replace_all(" ", "")
        runs = [[text[i : i + n] for i in range(max(len(text) - n + 1, bool(text)))] for text in joined]
        words = pl.Series(texts.name, runs, pl.List(pl.String))
    else:
        words = folded.str.extract_all(r"\S+")
    return words.list.eval(pl.element().hash()).list.unique().list.sort()


def _near_pairs(groups: pl.DataFrame) -> pl.DataFrame:
    """Two near sets of words must share one of the rarest few of each, so only such pairs are measured."""
    words, ids = groups["words"], pl.col("id").list
    rarest = (
        groups.with_row_index("group")
        .select("group", "words", size=words.list.len(), only=pl.when(ids.len() == 1).then(ids.first()))
        .explode("words")
        .sort(pl.len().over("words"), "words")
        .filter(
            pl.int_range(pl.len()).over("group") * NEAR.denominator
            <= pl.col("size") * (NEAR.denominator - NEAR.numerator)
        )
    )
    # Two models' outputs for one sentence are often near, and are no repeat.
    joined = rarest.join(rarest, on="words").filter((pl.col("only") != pl.col("only_right")).fill_null(True))
    pairs = joined.select("group", "group_right", both=pl.col("size") + pl.col("size_right")).unique()
    shared = words.gather(pairs["group"]).list.set_intersection(words.gather(pairs["group_right"])).list.len()
    return pairs.filter(shared * NEAR.denominator >= (pairs["both"] - shared) * NEAR.numerator)
