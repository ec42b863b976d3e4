"""A study's tables in the paper's layouts. They need the packages booktabs and longtable."""

import re
from collections.abc import Callable
from typing import NamedTuple

from halluscope.aggregate import display
from halluscope.aggregate.display import Row
from halluscope.languages import RESOURCE_LEVELS, SIDES
from halluscope.studies.study import AnyStudy

SPECIAL = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)
NOT_MEASURED = "--"
MOST_COLUMNS = 4  # More models than fit are set in further tables.
MOST_ROWS = 40  # A longer table breaks across pages.


class Layout(NamedTuple):
    caption: str
    down: list[str]
    across: str
    cells: dict[str, Callable[[Row], str]]


def escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(SPECIAL))  # Two hyphens would become a dash.


def _with_interval(name: str, prefix: str = "") -> Callable[[Row], str]:
    def cell(row: Row) -> str:
        value, low, high = (display.number(row[own], 2) for own in (name, f"{prefix}ci_low", f"{prefix}ci_high"))
        return NOT_MEASURED if row[name] is None else rf"${value}$ {{\scriptsize$[{low}, {high}]$}}"

    return cell


def fraction(count: str, total: str) -> Callable[[Row], str]:
    return lambda row: NOT_MEASURED if row[count] is None else f"{row[count]}/{row[total]}"


def _mean_and_median(row: Row) -> str:
    mean, median = (display.number(row[f"{name}_rate"], 3) for name in ("mean", "median"))
    return NOT_MEASURED if row["mean_rate"] is None else f"${mean}_{{{median}}}$"


RATE, REVERSED = {"": _with_interval("rate")}, {"": _with_interval("reversed_rate", "reversed_")}
LAYOUTS = {
    "by_resource": Layout(
        "Directions with a hallucination, and the mean rate over directions, with the median in subscript",
        ["model"],
        "resource",
        {"Directions": fraction("affected", "directions"), "Rate": _mean_and_median},
    ),
    "by_side": Layout("Mean hallucination rate over directions", ["model"], "side", {"": _with_interval("mean_rate")}),
    "by_direction": Layout("Hallucination rate", ["direction"], "model", RATE),
    "by_kind": Layout("Hallucinations that a fallback reverses", ["original", "model"], "kind", REVERSED),
    "by_samples": Layout("Hallucinations that go away within so many samples", ["samples"], "model", REVERSED),
    "by_language": Layout(
        "Extractable sentences", ["language"], "model", {"Count": fraction("extractable", "total"), "Rate": RATE[""]}
    ),
}
DIFFERENCE = Layout(
    "Mean hallucination rate less that of the other test set",
    ["model"],
    "resource",
    {"": _with_interval("difference", "difference_")},
)


def table(study: AnyStudy, name: str) -> str:
    layout, rows = DIFFERENCE if study.entry.kind == "contrast" else study.layout(name), study.stored_rows(name)
    groups = list(dict.fromkeys(row[layout.across] for row in rows))
    order = [*RESOURCE_LEVELS, *SIDES]
    groups.sort(key=lambda group: order.index(group) if layout.across in ("resource", "side") else 0)
    intervals = "" if "Directions" in layout.cells else r", with 95\% intervals"
    caption = rf"{layout.caption}, in the study {escaped(study.name)}. Rates are in per cent{intervals}."
    size = MOST_COLUMNS // len(layout.cells) if layout.across == "model" else len(groups) or 1
    parts = (groups[start : start + size] for start in range(0, len(groups) or 1, size))
    return "\n".join(_environment(layout, rows, some, f"{caption} A dash is not measured.") for some in parts)


def _environment(layout: Layout, rows: list[Row], groups: list[str], caption: str) -> str:
    found = {(*map(row.get, layout.down), row[layout.across]): row for row in rows}
    names, width = len(layout.down), len(layout.cells)
    head = [[*map(str.capitalize, layout.down), *(rf"\multicolumn{{{width}}}{{c}}{{{escaped(g)}}}" for g in groups)]]
    head += [[""] * names + [*layout.cells] * len(groups)] * (width > 1)
    body = [
        [*(escaped(str(name)) for name in key)]
        + [
            cell(row) if (row := found.get((*key, g))) else NOT_MEASURED
            for g in groups
            for cell in layout.cells.values()
        ]
        for key in dict.fromkeys(key[:-1] for key in found)
    ]
    columns = "l" * names + "r" * width * len(groups)
    top, lines = [r"\toprule", *_lines(head), r"\midrule"], [*_lines(body), r"\bottomrule"]
    if len(body) > MOST_ROWS:
        opening = [rf"{{\small\begin{{longtable}}{{{columns}}}", rf"\caption{{{caption}}}\\", *top, r"\endfirsthead"]
        return "\n".join([*opening, *top, r"\endhead", *lines, "\\end{longtable}}\n"])
    tabular = [rf"\begin{{tabular}}{{{columns}}}", *top, *lines, r"\end{tabular}"]
    return "\n".join([r"\begin{table*}\centering\small", *tabular, rf"\caption{{{caption}}}", "\\end{table*}\n"])


def _lines(rows: list[list[str]]) -> list[str]:
    return [" & ".join(cells) + r" \\" for cells in rows]
