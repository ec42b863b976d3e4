"""The two forms of chart, in Vega-Lite. One drawing serves both the page and print."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from typing import Any, NamedTuple

import vl_convert

Spec = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart. Each has a shape too.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
SHAPES = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right"]
GREY, INK = "#d9d9d9", "#1a1a1a"
MOST_COLUMNS, COLUMN_WIDTH, ROW_HEIGHT, PANEL_WIDTH = 24, 30, 19, 190
FONT = "Liberation Sans, Arial, Helvetica, sans-serif"
CONFIG: Spec = {
    "font": FONT,
    "view": {"stroke": None},
    "axis": {
        "labelFontSize": 11,
        "labelLimit": 260,
        "titleFontWeight": "normal",
        "gridColor": "#ececec",
        "aria": False,
    },
    "legend": {
        "orient": "bottom",
        "title": None,
        "labelFontSize": 11,
        "labelLimit": 260,
        "columns": 5,
        "symbolOpacity": 1,
    },
    "title": {"anchor": "start", "frame": "group", "fontSize": 11},
    "concat": {"spacing": 12},
}
PAGE = "https://report.invalid/"  # Vega would resolve a bare fragment against an address of its own.


class Cell(NamedTuple):
    row: str
    column: str
    value: float | None
    """None if it was not measured."""
    said: str
    """For a tooltip, and for a screen reader."""
    href: str | None = None
    blank: bool = False
    """It was measured, but has no value."""


class Point(NamedTuple):
    panel: str
    row: str
    value: float | None
    low: float | None
    high: float | None
    said: str
    href: str | None = None
    series: str = ""
    box: tuple[float, float] | None = None
    before: float | None = None


def heatmap(cells: Sequence[Cell], bands: Mapping[str, Sequence[str]]) -> Spec:
    """`bands` has the columns under each heading. Every cell shows its number, so there is no key to the colours."""
    rows, found = _in_order(cell.row for cell in cells), {(cell.row, cell.column): cell for cell in cells}
    most = max((cell.value or 0 for cell in cells), default=0) or 1
    labels = [6.5 * len(column) for columns in bands.values() for column in columns]
    level = len(labels) * max(labels, default=0) < MOST_COLUMNS * COLUMN_WIDTH  # Else the labels slant, to fit a page.
    width = max([1.4 * COLUMN_WIDTH, *labels]) if level else COLUMN_WIDTH
    dark = f"datum.shade > {most * 0.3}"
    fill = {
        "condition": [{"test": "datum.text == '–'", "value": GREY}, {"test": "datum.shade == 0", "value": "white"}],
        **{"field": "shade", "type": "quantitative", "legend": None},
        "scale": {"type": "sqrt", "domain": [0, most], "range": ["#deebf7", "#08306b"]},
    }
    label = {"text": {"field": "text"}, "color": {"condition": {"test": dark, "value": "white"}, "value": INK}}

    def band(heading: str, columns: Sequence[str]) -> Spec:
        own = [found.get((r, c)) or Cell(r, c, None, f"{r}, {c}: not measured") for r in rows for c in columns]
        return {
            "title": heading,
            "data": {"values": [_datum(cell) | {"shade": cell.value or 0, "text": _number(cell)} for cell in own]},
            "width": {"step": width},
            "height": {"step": ROW_HEIGHT},
            "encoding": {
                "x": _category("column", columns, labelAngle=0 if level else -45),
                "y": _category("row", rows),
            },
            "layer": [
                {
                    "mark": {"type": "rect", "stroke": "#bdbdbd", "strokeWidth": 0.5},
                    "encoding": {"fill": fill, **_LINKED},
                },
                {"mark": {"type": "text", "fontSize": 10, "aria": False}, "encoding": label},
            ],
        }

    return {
        "vconcat": [
            band("" if number else heading, some)
            for heading, columns in bands.items()
            for number, some in enumerate(batched(columns, MOST_COLUMNS, strict=False))
        ]
    }


def intervals(points: Sequence[Point], axis: str, end: float | None = None) -> Spec:
    """A dot on a line for each point, in panels that share their scale."""
    rows, series = (_in_order(getattr(point, name) for point in points) for name in ("row", "series"))
    numbers = [n for point in points for n in (point.value, point.low, point.high, point.before) if n is not None]
    scale = {"domain": [min([0, *numbers]), end or max([0, *numbers]) or 1], "nice": True}

    def at(field: str) -> Spec:
        return {"field": field, "type": "quantitative", "scale": scale, "title": axis, "axis": {"tickCount": 4}}

    def by_series(choices: list[str]) -> Spec:
        key = {} if any(series) else {"legend": None}
        return {"field": "series", "scale": {"domain": series, "range": choices}, **key}

    def layer(mark: Spec, needs: str, **encoding: Spec) -> Spec:
        return {"transform": [{"filter": needs}], "mark": {"aria": "href" in encoding, **mark}, "encoding": encoding}

    colour, start = by_series(COLOURS), {"value": 4}
    dot = {"type": "point", "filled": True, "size": 70, "opacity": 1}
    layers = [
        layer({"type": "rule"}, "isValid(datum.low)", x=at("low"), x2={"field": "high"}, color=colour),
        layer(
            {"type": "rule", "strokeWidth": 9, "opacity": 0.35},
            "isValid(datum.box)",
            x=at("box[0]"),
            x2={"field": "box[1]"},
            color=colour,
        ),
        layer({"type": "tick", "color": INK, "thickness": 2}, "isValid(datum.before)", x=at("before")),
        layer(dot, "isValid(datum.value)", x=at("value"), color=colour, shape=by_series(SHAPES), **_LINKED),
        layer(
            {"type": "text", "text": "not measured", "align": "left", "fontStyle": "italic", "fontSize": 10},
            "!isValid(datum.value)",
            x=start,
            color=colour,
        ),
    ]
    offset = {"yOffset": {"field": "series", "scale": {"domain": series}}} if len(series) > 1 else {}
    return {
        "columns": 3,
        "concat": [
            {
                "title": panel,
                "data": {"values": [_datum(point) for point in points if point.panel == panel]},
                "width": PANEL_WIDTH,
                "height": len(rows) * (12 * len(series) + 10),
                "encoding": {"y": _category("row", rows, labels=number % 3 == 0, domain=True), **offset},
                "layer": layers,
            }
            for number, panel in enumerate(_in_order(point.panel for point in points))
        ],
    }


def svg(spec: Spec) -> str:
    """Its marks link to views of the page."""
    nothing = {"data": {"values": [{}]}, "mark": {"type": "text", "text": "Nothing was measured."}, "width": 140}
    drawn = spec if spec.get("vconcat") or spec.get("concat") else nothing
    text: str = vl_convert.vegalite_to_svg({**drawn, "config": CONFIG, "background": "white"}, allowed_base_urls=[])
    return text.replace(f' xlink:href="{PAGE}"', "").replace(f'href="{PAGE}', 'href="')


def pdf(drawing: str) -> bytes:
    content: bytes = vl_convert.svg_to_pdf(drawing)
    return content


_LINKED: Spec = {"href": {"field": "href"}, "description": {"field": "said"}}


def _datum(mark: Cell | Point) -> Spec:
    return mark._asdict() | {"href": PAGE + (mark.href or "")}


def _category(field: str, order: Sequence[str], **axis: object) -> Spec:
    shown = {"title": None, "ticks": False, "domain": False, "labelPadding": 7, **axis}
    return {"field": field, "type": "nominal", "scale": {"domain": list(order)}, "axis": shown}


def _in_order(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _number(cell: Cell) -> str:
    """A rate that is not zero never rounds to it."""
    if cell.value is None:
        return "" if cell.blank else "–"
    if 0 < cell.value < 0.01:
        return "<0.01"
    return f"{cell.value:.{0 if cell.value in (0, 100) else 1 if cell.value >= 1 else 2}f}"
