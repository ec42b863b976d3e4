"""From a pair's texts and alignment to its risk, its verdict and the reasons."""

from itertools import groupby

import polars as pl

from halluscope.languages import Direction, covers
from halluscope.risk.repetition import LOOP, repetition
from halluscope.risk.wording import Wording, wording
from halluscope.settings import RiskWeights
from halluscope.tables import Schema, conform
from halluscope.traits.toxicity import toxicity
from halluscope.words import WORD, composed

THRESHOLD, DECIMALS = 0.5, 6
REASONS = {
    "empty": "empty",
    "copied": "copied",
    "off_target": "off-target",
    "oscillatory": "oscillatory",
    "detached": "detached",
    "added_toxicity": "added toxicity",
}
CHECKED: Schema = {
    "risk": pl.Float64,
    "hallucination": pl.Boolean,
    **dict.fromkeys(["reason", "marked"], pl.String),
    **dict.fromkeys([*REASONS, "covered"], pl.Boolean),
    **dict.fromkeys(["labse", "alignment", "repetition"], pl.Float64),
}


def judge(rows: pl.DataFrame, direction: Direction, weights: RiskWeights, lists: pl.DataFrame) -> pl.DataFrame:
    """The columns of CHECKED. `rows` has `source`, `translation`, `cosine`, `alignment` and `word_support`."""
    rows = rows.with_columns(composed(rows["source"]), composed(rows["translation"]))
    covered, pairs = covers("labse", direction), rows.select("source", "translation").rows()
    worded = [wording(source, translation, direction.target) for source, translation in pairs]
    repeated = [repetition(source, translation, direction) for source, translation in pairs]
    marks = [
        _marked(source, translation, support, weights) if covered else None
        for source, translation, support in rows.select("source", "translation", "word_support").iter_rows()
    ]
    rows = rows.hstack(pl.DataFrame(worded, dict.fromkeys(Wording._fields, pl.Boolean), orient="row")).with_columns(
        toxicity(rows, lists, direction)["added_toxicity"],
        repetition=pl.Series(repeated, dtype=pl.Float64),
        marked=pl.Series(marks, dtype=pl.String),
        covered=covered,
    )
    has_source, has_text = (pl.col(side).str.contains(r"[^\s\p{C}]") for side in ("source", "translation"))
    repeating, loops = pl.col("repetition"), pl.col("repetition") >= LOOP
    by_rule = pl.any_horizontal(pl.col(name).fill_null(False) for name in REASONS if name != "detached")
    score = pl.when(has_source | has_text).then(_score(repeating, weights)).otherwise(0.0)
    rows = rows.with_columns(
        empty=has_source & ~has_text,
        oscillatory=loops,
        # A loop that says what its source says is not detached too.
        detached=pl.when(covered).then(has_text & (_score(repeating * ~loops, weights) >= THRESHOLD)),
    ).with_columns(
        risk=pl.when(by_rule).then((1 + score) / 2).otherwise(score).round(DECIMALS),
        hallucination=by_rule | pl.col("detached"),
        reason=_reason(),
        labse="cosine",
    )
    return conform(rows, CHECKED).with_columns(pl.col("labse", "alignment", "repetition").round(DECIMALS))


def _score(repeating: pl.Expr, weights: RiskWeights) -> pl.Expr:
    odds = weights.intercept + weights.alignment * pl.col("alignment") + weights.repetition * repeating
    return (1 / (1 + (-odds).exp())).round(DECIMALS)


def _reason() -> pl.Expr:
    """A copy is off-target too, which goes without saying."""
    holds = {name: pl.col(name) for name in REASONS} | {"off_target": pl.col("off_target") & ~pl.col("copied")}
    words = (pl.when(holds[name]).then(pl.lit(said)) for name, said in REASONS.items())
    return pl.concat_str(words, separator=", ", ignore_nulls=True).replace("", None)


def _marked(source: str, translation: str, support: list[float], weights: RiskWeights) -> str | None:
    """The translation with [[ ]] round each run of unsupported words, if it has any."""
    words, marked, done = list(WORD.finditer(translation)), "", 0
    weak = unsupported(source, translation, support, weights.word_support)
    for is_weak, run in groupby(zip(weak, words, strict=False), lambda pair: pair[0]):
        if is_weak:
            spans = [word.span() for _, word in run]
            start, end = spans[0][0], spans[-1][1]
            marked, done = f"{marked}{translation[done:start]}[[{translation[start:end]}]]", end
    return marked + translation[done:] if done else None


def unsupported(source: str, translation: str, support: list[float], least: float) -> list[bool]:
    """For each word. Its neighbours count too, because an article often has no counterpart of its own."""
    kept, words = set(WORD.findall(source)), WORD.findall(translation)
    near = (support[max(0, index - 1) : index + 2] for index in range(len(support)))
    return [
        word not in kept and (own + sum(around)) / (1 + len(around)) < least
        for word, own, around in zip(words, support, near, strict=False)
    ]
