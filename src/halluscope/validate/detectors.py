"""Every detector that applies to a labelled set, and the table of how each does."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.model_selection import StratifiedKFold, cross_val_predict
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.preprocessing import StandardScaler

from halluscope.aggregate import display, rates
from halluscope.aggregate.display import Row
from halluscope.aggregate.intervals import wilson
from halluscope.aggregate.rates import DECIMALS, Cells
from halluscope.console import wrapped
from halluscope.errors import HalluscopeError
from halluscope.plan.plan import Plan
from halluscope.tables import SIGNALS, read_tsv
from halluscope.validate.measures import auroc, found_at, ranking, with_interval

FOLDS, HIGH_PRECISION = 5, 0.95
ENDS = ["", "_ci_low", "_ci_high"]
COLUMNS = [
    *["labels", "detector", "total", "positives"],
    *(measure + end for measure in ("auroc", "ranking") for end in ENDS),
    *["judged", "flagged", "found", *(measure + end for measure in ("precision", "recall") for end in ENDS)],
    "found_at_95",
]


class Detector(NamedTuple):
    name: str
    score: pl.Expr
    verdict: pl.Expr | None = None


def agreement(rows: pl.DataFrame, plan: Plan, name: str) -> pl.DataFrame:
    may_fit = plan.config.labelled_sets[name].kind != "halomi"  # Its licence is not commercial.
    seed, tng = plan.config.seed, Detector("tng", pl.col("tng"), pl.col("tng") >= plan.config.detector.tng_threshold)
    found = [_row(rows, "severity", detector, seed) for detector in (*_detectors(rows, may_fit, seed), tng)]
    if rows["oscillation"].any():
        loops = Detector("check", pl.col("repetition"), pl.col("oscillatory"))
        found += (_row(rows, "oscillation", detector, seed) for detector in (loops, tng))
    return rates.table_of(found, COLUMNS)


def _detectors(rows: pl.DataFrame, may_fit: bool, seed: int) -> Iterator[Detector]:
    yield Detector("check", pl.col("risk"), pl.when("covered").then("hallucination"))
    if may_fit and (rows["severity"] > 0).unique_counts().min() >= FOLDS:  # type: ignore[operator]
        yield Detector("check, cross-validated", pl.lit(_cross_validated(rows, seed)))
    yield from (Detector(name, -pl.col(name)) for name in ("labse", "cometkiwi", "comet", "chrf") if rows[name].count())


def _cross_validated(rows: pl.DataFrame, seed: int) -> pl.Series:
    """The detector's signals, weighed for each fifth of the rows by the labels of the others."""
    signals, labels = rows.select(*SIGNALS, "repetition").to_numpy(), rows["severity"].to_numpy() > 0
    model, folds = (
        make_pipeline(StandardScaler(), LogisticRegression()),
        StratifiedKFold(FOLDS, shuffle=True, random_state=seed),
    )
    return pl.Series(cross_val_predict(model, signals, labels, cv=folds, method="decision_function"))


def _row(rows: pl.DataFrame, label: str, detector: Detector, seed: int) -> Cells:
    severity, scores = rows[label].cast(pl.Float64).to_numpy(), rows.select(detector.score).to_series().to_numpy()
    row: Cells = {"labels": "hallucination" if label == "severity" else label, "detector": detector.name}
    row |= {"total": rows.height, "positives": int((severity > 0).sum())}
    measures = {"auroc": auroc(scores, severity), "ranking": ranking(scores, severity, rows["direction"].to_numpy())}
    for name, measure in measures.items():
        row |= _named(name, with_interval(measure, rows.height, seed))
    if detector.verdict is not None:
        row |= _at_threshold(rows.select(verdict=detector.verdict, positive=pl.Series(severity > 0)).drop_nulls())
    return row | {"found_at_95": found_at(HIGH_PRECISION, scores, severity > 0)}


def _at_threshold(rows: pl.DataFrame) -> Cells:
    """Over the rows that have a whole verdict."""
    flagged, positives, found = (rows.filter(*own).height for own in (["verdict"], ["positive"], rows.columns))
    row: Cells = {"judged": rows.height, "flagged": flagged, "found": found}
    for name, total in ("precision", flagged), ("recall", positives):
        row |= _named(name, [found / total, *wilson(found, total)]) if total else {}
    return row


def _named(name: str, values: Sequence[float | None]) -> Cells:
    return {name + end: value and round(value, DECIMALS) for end, value in zip(ENDS, values, strict=True)}


def summarise(tables: list[Path]) -> str:
    if not tables:
        raise HalluscopeError("this config has no sentence encoder to validate with. Add a section `validation`.")
    parts = []
    for table in tables:
        name, file, rows = table.parent.name, str(table), read_tsv(table).to_dicts()
        parts += [f"Labelled set {name}: {rows[0]['total']} translations, in {file}", display.table(rows, _shown, file)]
        if rows[0]["judged"] != rows[0]["total"]:
            parts.append(
                f"check's precision and recall are over the {rows[0]['judged']} in languages that LaBSE covers."
            )
    note = "Intervals are 95%. Precision and recall are at the default threshold. The last column is the most that any"
    return "\n" + "\n\n".join([*parts, wrapped(f"{note} threshold finds at a precision of {HIGH_PRECISION}.")])


def _shown(row: Row) -> Row:
    def value(name: str) -> str | None:
        found, low, high = (display.number(row[name + end], 3) for end in ENDS)
        return row[name] and f"{found} [{low}, {high}]"

    measures = {"AUROC": value("auroc"), **{name: value(name) for name in ("ranking", "precision", "recall")}}
    found = display.out_of(row["found_at_95"], row["positives"])
    return {"labels": row["labels"], "detector": row["detector"], **measures, "found at 0.95": found}
