"""The report of a finished run, from its results folder alone."""

import json
import re
from collections import Counter
from math import inf
from pathlib import Path
from typing import NamedTuple

import polars as pl

from halluscope import paths
from halluscope.aggregate.display import Row, Table, opens
from halluscope.files import write_bytes, write_text
from halluscope.plan.jobs import Jobs
from halluscope.plan.studies import TABLES
from halluscope.provenance import read_provenance
from halluscope.report import charts, latex, packing
from halluscope.report.cards import DIGITS, unlisted
from halluscope.report.evidence import limits, study_cards
from halluscope.report.figures import Figure
from halluscope.report.glance import at_a_glance
from halluscope.report.html import render
from halluscope.report.packing import Shelf
from halluscope.report.selection import selected
from halluscope.results import Results
from halluscope.studies import open_study
from halluscope.studies.study import AnyStudy
from halluscope.traits.toxicity import read_lists

AS_STORED = {
    "thresholds": "thresholds",
    "candidates": "candidates",
    "repairs": "repaired lines",
    "correlations": "correlations of the rate with quality",
    "paper": "beside the paper's numbers",
}


class Section(NamedTuple):
    study: AnyStudy
    glance: Table
    drawings: list[tuple[Figure, str]]
    skipped: Table
    settings: list[Table]


def write_report(results: Results) -> None:
    provenance = read_provenance(results.path(paths.PROVENANCE))
    jobs = Jobs(provenance)
    studies = [open_study(jobs, results, name) for kind in TABLES for name in provenance.of_kind(kind)]
    rows = {study.name: selected(study) for study in studies}
    ranks = pl.concat(own["rank"] for own in rows.values()).sort()
    end = ranks[packing.MOST_CARDS] if len(ranks) > packing.MOST_CARDS else inf
    lists = read_lists(results.paths(jobs.word_lists()))
    packed = packing.pack({study.name: _shelf(study, rows[study.name], end, lists) for study in studies})
    sections = [
        Section(study, at_a_glance(study), _draw(study), _skipped(study, rows[study.name]), _as_stored(study))
        for study in studies
    ]
    for study in studies:
        for path in results.paths(jobs.latex(study.name)):
            write_text(path, latex.table(study, path.stem))
    used = {provenance.config.datasets[run.dataset].kind for study in studies for run in study.runs}
    encoder = {"LaBSE": provenance.encoder_checkpoint} if provenance.encoder_checkpoint else {}
    languages = [
        language for study in studies for run in study.runs for language in provenance.direction(run.direction)
    ]
    page = render(
        "run.html",
        provenance=provenance,
        config=json.dumps(provenance.config.model_dump(mode="json", by_alias=True), indent=2, ensure_ascii=False),
        weights=provenance.checkpoints | encoder | provenance.comet_checkpoints | provenance.recognisers,
        sections=sections,
        packed=packed,
        flores_plus="flores_plus" in used,
        hides_toxic=lists.height,
        unlisted=unlisted(languages, lists),
    )
    write_text(results.path(paths.REPORT), page)


def _shelf(study: AnyStudy, rows: pl.DataFrame, end: float, lists: pl.DataFrame) -> Shelf:
    elsewhere = f"Every row is in {paths.SENTENCES.format(study=study.name)}."
    totals = Counter(map(tuple, rows["tags"].to_list()))
    return Shelf(study_cards(study, rows.filter(pl.col("rank") < end), lists), totals, limits(study), elsewhere)


def _draw(study: AnyStudy) -> list[tuple[Figure, str]]:
    """Writes each figure for print too. Its links lead to the page."""
    drawings = []
    for name in study.jobs.figure_names(study.name):
        figure = study.figure(name)
        drawing = charts.svg(figure.spec)
        linked = drawing.replace('href="#', f'href="../../{Path(paths.REPORT).name}#')
        write_text(study.results.path(paths.FIGURE, study=study.name, figure=name, format="svg"), linked)
        write_bytes(study.results.path(paths.FIGURE, study=study.name, figure=name, format="pdf"), charts.pdf(drawing))
        drawings.append((figure, drawing))
    return drawings


def _skipped(study: AnyStudy, rows: pl.DataFrame) -> Table:
    def show(row: Row) -> Row:
        return row | {"rows": opens(str(row["rows"]), row["rows"], "skipped", status=row["status"])}

    counts = rows.filter("skipped").group_by("model", "direction", "status", maintain_order=True).len("rows")
    return Table("skipped, and in no rate", paths.SENTENCES.format(study=study.name), counts.to_dicts(), show, 3)


def _as_stored(study: AnyStudy) -> list[Table]:
    def shorter(cell: str | None) -> str | None:
        return f"{float(cell):.{DIGITS}g}" if cell and re.fullmatch(r"-?\d+\.\d{7,}", cell) else cell

    def without_empty_columns(rows: list[Row]) -> list[Row]:
        kept = [name for name in (rows[0] if rows else []) if any(row[name] is not None for row in rows)]
        return [{name.replace("_", " "): shorter(row[name]) for name in kept} for row in rows]

    return [
        study.shown(title, name, dict, 1, without_empty_columns(study.stored_rows(name)))
        for name, title in AS_STORED.items()
        if name in study.jobs.table_names(study.name)
    ]
