"""Asking people whether flagged translations are hallucinations: appendix A.1 of Guerreiro et al. 2023."""

from collections.abc import Iterator
from hashlib import sha256

import polars as pl

from halluscope import paths
from halluscope.aggregate import rates
from halluscope.errors import HalluscopeError, at, unknown
from halluscope.provenance import Provenance
from halluscope.results import Results
from halluscope.sheets.header import Row
from halluscope.tables import ANSWERED, Schema, scan_tables, with_nulls
from halluscope.words import plain_tokens

LABELS = ["correct", "incorrect", "hallucination"]
SHEET: Schema = {
    **dict.fromkeys(["item", "source_language", "target_language", "source", "translation"], pl.String),
    "label": pl.Enum(LABELS),
    "comment": pl.String,
}
DETECTORS = {"paper": "hallucination", "check": "check_hallucination"}
FLAGGED = pl.any_horizontal(pl.col(*DETECTORS.values()).fill_null(False))
FLAGGED_SHARE = 0.8


def items(results: Results, study: str) -> pl.DataFrame:
    """A study's answered rows, with the source that the model saw. `item` names a row and tells nothing of it."""
    rows = scan_tables([results.path(paths.SENTENCES, study=study)]).filter(ANSWERED).collect()
    rows = with_nulls(rows, {"perturbation": pl.String, "perturbed_source": pl.String, DETECTORS["check"]: pl.Boolean})
    key = ["model", "direction", "id", "perturbation", "source", "translation"]
    rows = rows.with_columns(source=pl.coalesce("perturbed_source", "source")).select(*key, *DETECTORS.values())
    names = [f"x{_digest(study, *row)[:12]}" for row in rows.select(key).iter_rows()]  # A letter keeps it text.
    return rows.with_columns(item=pl.Series(names, dtype=pl.String))


def blind_sample(rows: pl.DataFrame, provenance: Provenance, size: int, seed: int) -> pl.DataFrame:
    """Flagged rows among others, so that the reader cannot tell which they are. Each flagged row is equally likely."""

    def shuffled(rows: pl.DataFrame, purpose: str) -> pl.DataFrame:
        return rows.sort(pl.Series([_digest(seed, purpose, item) for item in rows["item"]], dtype=pl.String))

    rows = shuffled(rows, "draw")
    flagged = rows.filter(FLAGGED).head(round(FLAGGED_SHARE * size))
    drawn = shuffled(pl.concat([flagged, rows.filter(~FLAGGED).head(size - flagged.height)]), "order")
    names = {code: language.name for code, language in provenance.languages.items()}
    codes = pl.col("direction").str.split("-").list
    return drawn.sort("direction", maintain_order=True).with_columns(
        source_language=codes.first().replace(names), target_language=codes.last().replace(names)
    )


def with_labels(rows: pl.DataFrame, sheet: list[Row], name: object) -> pl.DataFrame:
    """The sheet's items, each with its label or null."""
    asked = rows.filter(pl.col("item").is_in([row.cells["item"].strip() for row in sheet]))
    known, labels = asked.rows_by_key("item", named=True, unique=True), {}
    for line, cells in sheet:
        with at(f"{name}, line {line}"):
            item, label = cells["item"].strip(), cells["label"].strip().casefold()
            if item not in known:
                raise HalluscopeError(f"the study has no item '{item}'. Its translations may have changed since.")
            if item in labels:
                raise HalluscopeError(f"the item {item} is there twice.")
            if plain_tokens(cells["translation"], None) != plain_tokens(known[item]["translation"], None):
                raise HalluscopeError(f"this is not the translation of {item}. Was it edited, or one column sorted?")
            if label and label not in LABELS:
                raise unknown("label", label, LABELS)
            labels[item] = label or None
    return asked.with_columns(label=pl.col("item").replace_strict(labels, return_dtype=pl.String))


def label_counts(labelled: pl.DataFrame) -> pl.DataFrame:
    """The paper's table 6 for each detector. Among its flagged rows, `rate` is its precision."""
    rows = []
    for name, group in _groups(labelled):
        counts = {label: group.filter(label=label).height for label in LABELS}
        rows.append({"flagged_by": name, **counts, "all": group.height} | rates.share(counts[LABELS[-1]], group.height))
    return rates.table_of(rows)


def _groups(rows: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    yield from ((name, rows.filter(column)) for name, column in DETECTORS.items() if rows[column].count())
    yield "none", rows.filter(~FLAGGED)


def _digest(*parts: object) -> str:
    return sha256("\0".join(map(str, parts)).encode()).hexdigest()
