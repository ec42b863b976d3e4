"""The tables as a person reads them at the end of a run."""

import textwrap
from typing import Any

from tabulate import tabulate

from halluscope.paths import TABLE
from halluscope.results import Results
from halluscope.settings import Run, Summary
from halluscope.tables import read_tsv

MOST_ROWS = 40
NOT_MEASURED = "-"
Row = dict[str, Any]


def summarise(settings: Summary, results: Results) -> str:
    parts = [part for study, left_out in settings.left_out.items() for part in _study(study, left_out, results)]
    parts.append(_wrap("Rates are in per cent, with 95% intervals. A sentence can be both oscillatory and detached."))
    if settings.note:
        parts.append(_wrap(settings.note))
    return "\n\n".join(parts) + "\n"


def _study(study: str, left_out: list[Run], results: Results) -> list[str]:
    directions, levels = (read_tsv(results.table(study, name)).to_dicts() for name in ("by_direction", "by_resource"))
    parts = [f"Study {study}: hallucinations by direction"]
    if len(directions) <= MOST_ROWS:
        parts.append(_table([_direction_row(row) for row in directions]))
    else:
        parts.append(f"{len(directions)} rows: see {TABLE.format(study=study, table='by_direction')}.")
    parts.append(f"Study {study}: by resource level, over the directions that all models share")
    parts.append(_table([_level_row(row) for row in levels]) if levels else "The models share no direction.")
    if half := dict.fromkeys(row["model"] for row in directions if row["detached"] is None):
        parts.append(
            _wrap(f"Only oscillations are measured for {', '.join(half)}: a full rate needs ALTI+ (`scored_by`).")
        )
    if skipped := sum(int(row["skipped"]) for row in directions):
        parts.append(_wrap(f"{skipped} sentences were skipped, and are in no rate. Their `status` says why."))
    if left_out:
        pairs = [f"{run.model} {run.direction}" for run in left_out]
        more = f" and {len(pairs) - MOST_ROWS} more" if len(pairs) > MOST_ROWS else ""
        parts.append(_wrap(f"Left out as unsupported: {', '.join(pairs[:MOST_ROWS])}{more}."))
    return parts


def _direction_row(row: Row) -> Row:
    return {
        "model": _model(row),
        "direction": row["direction"],
        "flagged": f"{row['hallucinations'] or NOT_MEASURED} of {row['total']}",
        "rate": _rate(row["rate"], row["ci_low"], row["ci_high"]),
        "oscillatory": row["oscillatory"],
        "detached": row["detached"],
        "skipped": row["skipped"],
        "BLEU": _number(row["bleu"], 1),
        "chrF++": _number(row["chrf"], 1),
    }


def _level_row(row: Row) -> Row:
    return {
        "model": _model(row),
        "resource": row["resource"],
        "directions affected": f"{row['affected'] or NOT_MEASURED} of {row['directions']}",
        "mean rate": _rate(row["mean_rate"], row["ci_low"], row["ci_high"]),
        "median": _number(row["median_rate"], 2),
        "oscillatory rate": _rate(*(row[f"oscillatory_{name}"] for name in ("mean_rate", "ci_low", "ci_high"))),
    }


def _model(row: Row) -> str:
    return f"{row['model']} (scored by {row['scored_by']})" if row["scored_by"] else str(row["model"])


def _number(cell: str | None, decimals: int) -> str:
    return NOT_MEASURED if cell is None else f"{float(cell):.{decimals}f}"


def _rate(rate: str | None, low: str | None, high: str | None) -> str:
    return NOT_MEASURED if rate is None else f"{_number(rate, 2)} [{_number(low, 2)}, {_number(high, 2)}]"


def _table(rows: list[Row]) -> str:
    alignment = ["left", "left"] + ["right"] * (len(rows[0]) - 2)
    return tabulate(rows, headers="keys", missingval=NOT_MEASURED, disable_numparse=True, colalign=alignment)


def _wrap(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)
