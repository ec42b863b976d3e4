"""`halluscope annotate`: a blind sample for people to label, and what their labels say of the detectors."""

from pathlib import Path

import polars as pl

from halluscope.aggregate import display
from halluscope.aggregate.display import Row
from halluscope.annotation import FLAGGED, LABELS, SHEET, blind_sample, items, label_counts, with_labels
from halluscope.compare.sides import judged_studies
from halluscope.console import wrapped
from halluscope.errors import HalluscopeError
from halluscope.provenance import read_provenance
from halluscope.results import find_results
from halluscope.sheets.header import Reading, is_blank
from halluscope.sheets.spool import read_file
from halluscope.sheets.writing import require_writable, write_file


def export(folder: Path, study: str, directions: list[str], size: int, seed: int, out: Path) -> None:
    require_writable(out, [])
    if out.exists():
        raise HalluscopeError(f"{out} exists, and may hold labels. Name another file.")
    results = find_results(folder)
    provenance = read_provenance(results.folder / "provenance.json")
    judged_studies(results, provenance, study)
    rows = items(results, study)
    if wanted := {str(provenance.known_languages.direction(name)) for name in directions}:
        rows = rows.filter(pl.col("direction").is_in(wanted))
    if rows.is_empty() or wanted - set(rows["direction"]):
        raise HalluscopeError(f"{study} has no translations in {min(wanted - set(rows['direction']), default='it')}.")
    sample = blind_sample(rows, provenance, size, seed)
    write_file(out, SHEET, [sample.to_dicts()])
    print(f"{out} has {sample.height} translations, of which {sample.filter(FLAGGED).height} are flagged.")
    print(f"Have `label` filled in with {', '.join(LABELS)}. Then run `halluscope annotate read`.")


def read(folder: Path, file: Path, encoding: str | None, sheet: str | None, out: Path | None) -> None:
    if out:
        require_writable(out, [file])
    results = find_results(folder)
    provenance = read_provenance(results.folder / "provenance.json")
    reading = Reading(dict.fromkeys(["item", "translation", "label"], "Keep the sample's header."), encoding, sheet)
    lines = [row for row in read_file(file, reading) if not all(map(is_blank, row.cells.values()))]
    studies = {name: items(results, name) for name in judged_studies(results, provenance, None)}
    study = max(studies, key=lambda name: lines[0].cells["item"].strip() in studies[name]["item"])
    rows = with_labels(studies[study], lines, file)
    if (labelled := rows.drop_nulls("label")).is_empty():
        raise HalluscopeError(f"{file} has no labels yet. Fill in its column `label`: {', '.join(LABELS)}.")
    counts = label_counts(labelled)
    if out:
        write_file(out, dict(counts.schema), [counts.to_dicts()])
    notes = ["Among a detector's flagged rows, the share of hallucinations is its precision. Intervals are 95%."]
    notes += [f"{left} rows have no label, and are left out."] if (left := rows.height - labelled.height) else []
    table = display.table(counts.to_dicts(), _shown, str(out), 1)
    print(f"Study {study}: the labels in {file}", table, *map(wrapped, notes), sep="\n\n")


def _shown(row: Row) -> Row:
    counts = {label: f"{row[label]} ({row[label] / row['all']:.0%})" if row["all"] else 0 for label in LABELS}
    return {"flagged by": row["flagged_by"], **counts, "all": row["all"], "hallucinations, %": display.rate(row)}
