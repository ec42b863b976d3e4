"""Rows of the tables, as a person reads them at the end of a run and in the report. Their cells are text, or None."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, log10
from typing import Any, NamedTuple

from tabulate import tabulate

MOST_ROWS = 40
NOT_MEASURED = "-"
Row = dict[str, Any]
Tag = tuple[str, str]


@dataclass(frozen=True)
class Link:
    """A cell that counts sentences. In the report it opens those that have its tags and its row's names."""

    text: str
    count: int
    tags: list[Tag]

    def __str__(self) -> str:
        return self.text


class Table(NamedTuple):
    """The first columns hold names."""

    title: str
    file: str
    rows: list[Row]
    show: Callable[[Row], Row]
    names: int


Summary = list[Table | str]


def opens(text: str, count: str | int | None, *kinds: str, **tags: str) -> Link | str:
    """A cell with no sentences behind it stays plain."""
    return (
        Link(text, int(count), [*(("kind", kind) for kind in kinds), *tags.items()]) if count and int(count) else text
    )


def counted(row: Row, count: str, *kinds: str, of: str | None = None, **tags: str) -> Link | str:
    text = out_of(row[count], row[of]) if of else NOT_MEASURED if row[count] is None else row[count]
    return opens(text, row[count], *kinds, **tags)


def number(cell: str | None, decimals: int) -> str:
    """What is not zero never rounds to it."""
    if cell is None:
        return NOT_MEASURED
    value = float(cell)
    return f"{value:.{ceil(-log10(abs(value))) if value and not round(value, decimals) else decimals}f}"


def rate(row: Row, name: str = "rate", prefix: str = "") -> str:
    value, low, high = (row[prefix + column] for column in (name, "ci_low", "ci_high"))
    return NOT_MEASURED if value is None else f"{number(value, 2)} [{number(low, 2)}, {number(high, 2)}]"


def out_of(count: object, total: object) -> str:
    return f"{NOT_MEASURED if count is None else count} of {total}"


def table(rows: list[Row], shown: Callable[[Row], Row], file: str, names: int = 2) -> str:
    """The first columns hold names. A long table is left to its file."""
    if not 0 < len(rows) <= MOST_ROWS:
        return f"{len(rows)} rows: see {file}."
    cells = [{name: None if cell is None else str(cell) for name, cell in shown(row).items()} for row in rows]
    alignment = ["left"] * names + ["right"] * (len(cells[0]) - names)
    return tabulate(cells, headers="keys", missingval=NOT_MEASURED, disable_numparse=True, colalign=alignment)


def listed(names: list[str]) -> str:
    return ", ".join(names[:MOST_ROWS]) + (f" and {len(names) - MOST_ROWS} more" if len(names) > MOST_ROWS else "")


def direction_row(row: Row, heading: str) -> Row:
    return {
        "model": row["model"],
        "direction": row["direction"],
        heading: counted(row, "hallucinations", "hallucination", of="total"),
        "rate": opens(rate(row), row["hallucinations"], "hallucination"),
    }


def level_row(row: Row, level: str = "resource") -> Row:
    return {
        "model": row["model"],
        level: row[level],
        "directions affected": out_of(row["affected"], row["directions"]),
        "mean rate": opens(rate(row, "mean_rate"), row["hallucinations"], "hallucination"),
        "median": number(row["median_rate"], 2),
    }


def reversal_cells(row: Row, **tags: str) -> Row:
    return {
        "reversed": counted(row, "reversed", "reversed", of="total", **tags),
        "rate": opens(rate(row, prefix="reversed_"), row["reversed"], "reversed", **tags),
    }
