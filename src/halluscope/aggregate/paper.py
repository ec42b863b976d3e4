"""Our numbers beside the paper's."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, median

import polars as pl

from halluscope.aggregate import rates
from halluscope.aggregate.rates import DECIMALS, Cells
from halluscope.plan.published import Match

COLUMNS = [
    *["table", "model", "published_as", "group", "measure", "ours", "published"],
    *["covered", "due", "comparable", "departures"],
]


def beside_paper(ours: pl.DataFrame, matches: Mapping[str, Sequence[Match]]) -> pl.DataFrame:
    """`ours` has a row for each model and direction, or language. Only those that the paper has are used."""
    rows = [row for model, found in matches.items() for own in found for row in _rows(ours.filter(model=model), own)]
    return rates.table_of(rows, COLUMNS)


def _rows(ours: pl.DataFrame, match: Match) -> Iterator[Cells]:
    table, key = match.table, "direction" if match.table.directions else "language"
    for group, values in zip(table.groups, table.rows[match.name], strict=True):
        members = table.members(group)
        if (own := ours.filter(pl.col(key).is_in(members))).is_empty():
            continue
        measured = own.drop_nulls("difference" if "difference" in own else "rate")
        departures = match.departures + [f"{measured.height} of {len(members)} directions"] * (
            measured.height < len(members)
        )
        for measure, published in zip(table.measures, values, strict=True):
            value = _measure(measure, measured) if measured.height else None
            yield {
                **{"table": table.table, "model": own["model"][0], "published_as": match.name, "group": group},
                **{"measure": measure, "ours": value and round(value, DECIMALS), "published": published},
                **{"covered": measured.height, "due": len(members), "comparable": not departures and value is not None},
                "departures": "; ".join(departures) or None,
            }


def _measure(measure: str, rows: pl.DataFrame) -> float | None:
    match measure:
        case "affected":
            return float((rows["rate"] > 0).sum())
        case "mean_rate":
            return fmean(rows["rate"])
        case "median_rate":
            return float(median(rows["rate"]))
        case "correlation":
            return rates.correlation(rows.drop_nulls("comet"), "rate", "comet")
    return fmean(rows[measure])
