"""A row as the page shows it: its texts with their highlights, its scores, and what the other models said."""

from collections.abc import Iterable
from functools import cache
from typing import Any
from unicodedata import normalize

import polars as pl
from langcodes import standardize_tag, tag_is_valid

from halluscope.aggregate.display import Row
from halluscope.languages import Direction, Language
from halluscope.report import marks
from halluscope.traits.toxicity import toxic_words
from halluscope.words import unescaped

Card = dict[str, Any]
Text = dict[str, Any]

# Each column of text, in the order shown, with its label and whether it is in the source's language
TEXTS = {
    "source": ("Source", True),
    "perturbed_source": ("Perturbed", True),
    "reference": ("Reference", False),
    "original_translation": ("Before", False),
    "translation": ("Translation", False),
    "reply": ("Raw reply", False),
    "context": ("Context", False),
    "ending": ("Ending", False),
    "continuation": ("Continuation", False),
}
SCORES = {
    **{"alti": "ALTI+", "labse": "LaBSE", "cometkiwi": "CometKiwi", "tng": "TNG", "bleu": "BLEU"},
    **{"original_bleu": "BLEU before", "adjusted_bleu": "Adjusted BLEU", "original_score": "Adjusted BLEU before"},
    **{"chrf": "chrF++", "comet": "COMET", "check_risk": "Risk", "risk": "Risk", "repetition": "Repetition"},
}
DETAILS = ["original", "perturbation", "token", "position", "sample", "check_reason"]
DIGITS = 4


def cards(rows: Iterable[Row], direction: Direction, lists: pl.DataFrame) -> list[Card]:
    """A row may have `others`, and `output_tokens` with `source_shares`."""
    made = [_card(row, direction) for row in rows]
    texts = [text for card in made for text in card["texts"] + card["others"]]
    for language in direction:  # A translation may be a copy of its source.
        found = toxic_words(pl.Series([text["text"] for text in texts], dtype=pl.String), lists, language)
        for index in (found.list.len() > 0).arg_true():
            texts[index]["toxic"] = True
    for card in made:
        if any(text.get("toxic") for text in card["texts"]):
            card["details"].pop("token", None)
    return made


def unlisted(languages: Iterable[Language], lists: pl.DataFrame) -> list[str]:
    """The names of those whose toxic words cannot be hidden."""
    listed = set(lists["language"].unique())
    return sorted({language.name for language in languages if language.nllb not in listed})


def _card(row: Row, direction: Direction) -> Card:
    source, target = direction
    target = source if row.get("language") == source.code else target
    texts = {
        name: _text(label, row[name], source if in_source else target)
        for name, (label, in_source) in TEXTS.items()
        if row.get(name) is not None and (name != "reply" or row["cleaned"])
    }
    if "perturbed_source" in texts:
        before, after = texts["source"], texts["perturbed_source"]
        before["changed"], after["changed"] = marks.changes(before["text"], after["text"])
    if "translation" in texts:
        texts["translation"] |= _highlights(texts["translation"]["text"], row, target)
    others = [
        _text(other["model"], other["translation"], target) | {"flagged": other["hallucination"]}
        for other in row.get("others") or []
        if other["model"] != row["model"] and other["translation"] is not None
    ]
    return {
        **{name: row.get(name) for name in ("id", "model", "status", "tags")},
        "details": {name: row[name] for name in DETAILS if row.get(name) is not None},
        "scores": {name: round(row[name], DIGITS) for name in SCORES if row.get(name) is not None},
        "texts": list(texts.values()),
        "others": others,
    }


def _text(label: str, text: str, language: Language) -> Text:
    return {"label": label, "text": normalize("NFC", text), "lang": _tag(language.code)}


@cache
def _tag(code: str) -> str:
    """As HTML writes it, so that a browser picks the right forms of Chinese or Urdu letters."""
    return standardize_tag(code) if tag_is_valid(code) else ""


def _highlights(text: str, row: Row, language: Language) -> Text:
    marked, shares = row.get("check_marked") or row.get("marked"), row.get("source_shares")
    return {
        "repeated": marks.repeats(text, language.word_length),
        "unsupported": marks.bracketed(text, marked) if marked and unescaped(text) == text else [],
        "shades": marks.shades(text, row["output_tokens"] or [], shares) if shares else [],
    }
