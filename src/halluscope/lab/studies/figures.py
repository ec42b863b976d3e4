"""The experiments' charts, and their tables for print."""

from halluscope.aggregate import display
from halluscope.aggregate.display import Row
from halluscope.report import charts
from halluscope.report.charts import COLOURS, Point, Spec
from halluscope.report.figures import HALLUCINATION, INTERVALS, ZERO, Figure, Figures
from halluscope.report.latex import NOT_MEASURED, RATE, Layout, fraction

RANGE = "Lines span the seeds."
LAYOUTS = {
    "by_variant": Layout(
        "Sentences that one inserted token derails",
        ["variant"],
        "direction",
        {"Rate": RATE[""], "BLEU": lambda row: display.number(row["bleu"], 1)},
    ),
    "by_pattern": Layout("Outputs of each kind, by detector", ["direction", "set", "variant"], "measure", RATE),
    "by_method": Layout(
        "Pairs of each kind in made data",
        ["method", "variant"],
        "measure",
        {"": lambda row: row["count"] if row["rate"] else NOT_MEASURED},
    ),
    "by_value": Layout(
        "Hallucinations under perturbation, by memorisation value",
        ["bin"],
        "direction",
        {
            "Unique": fraction("hallucinations", "total"),
            "Rate": RATE[""],
            "Total": fraction("total_hallucinations", "insertions"),
        },
    ),
}


class LabFigures(Figures):
    def variant_rates(self) -> Figure:
        points = [self._derailed("", row["variant"], row) for row in self._rows("by_variant")]
        caption = f"Per cent of sentences that one inserted token derails, over all seeds. {INTERVALS}"
        return Figure("Rates of the variants", caption, charts.intervals(points, "derailed, %"))

    def variant_bleu(self) -> Figure:
        points = [_ranged("", row, "bleu") for row in self._rows("by_variant")]
        return Figure("BLEU of the variants", f"On the whole test set. {RANGE}", charts.intervals(points, "BLEU"))

    def variant_insertions(self) -> Figure:
        rows = [row for row in self._rows("variant_insertions") if (row["pool"], row["position"]).count("all") < 2]
        margins = [row for row in rows if "all" in (row["pool"], row["position"])]
        cells = [
            self._cell(row["variant"], " ".join(own for own in names if own != "all").replace("_", " "), row)
            for row in margins or rows
            for names in [(row["pool"], row["position"])]
        ]
        columns = {"": list(dict.fromkeys(cell.column for cell in cells))}
        caption = f"Per cent of sentences derailed by each pool, and at each position. {ZERO}"
        return Figure("Pools and positions", caption, charts.heatmap(cells, columns))

    def pattern_rates(self) -> Figure:
        rows = sorted(self._rows("by_pattern"), key=lambda row: row["set"])
        points = [
            self._measured(f"{row['set']}: {row['measure']}", row)._replace(series=row["direction"]) for row in rows
        ]
        caption = f"Per cent of outputs, for the sources of the invalid reference set and of the test set. {INTERVALS}"
        return Figure("Outputs by noise", caption, charts.intervals(points, "outputs, %"))

    def pattern_bleu(self) -> Figure:
        points = [
            _ranged(name, row, name)._replace(series=row["direction"])
            for name in ("test", "irs", "vrs")
            for row in self._rows("bleu")
        ]
        caption = f"On the test set, and against the invalid and the valid references. {RANGE}"
        return Figure("BLEU by noise", caption, charts.intervals(points, "BLEU"))

    def amplified(self) -> Figure:
        points = [
            self._measured(row["method"].replace("_", "-"), row)
            for row in self._rows("by_method")
            if row["measure"] == "anh"
        ]
        caption = f"Per cent of pairs that are approximate natural hallucinations. {INTERVALS}"
        return Figure("Amplification", caption, charts.intervals(points, "ANH, %"))

    def derailed(self) -> Figure:
        rows = self._rows("by_value")
        unique = [self._derailed("", row["bin"], row) for row in rows]
        caption = f"Per cent of training sentences that one inserted token derails, by their value. {INTERVALS}"
        return Figure("Memorisation", caption, charts.intervals(unique, "derailed, %"))

    def curves(self) -> Figure:
        rows = [row | {name: float(row[name]) for name in ("step", "validation_loss")} for row in self._rows("curves")]
        caption = "Cross-entropy of a token of the validation set, with a line for each model."
        return Figure("Training curves", caption, _lines(rows))

    def _derailed(self, panel: str, name: str, row: Row) -> Point:
        return self._point(panel, name, row, "rate", "", "hallucinations", HALLUCINATION)

    def _measured(self, panel: str, row: Row) -> Point:
        return self._point(panel, row["variant"], row, "rate", "", "count", [("kind", row["measure"])])


def _ranged(panel: str, row: Row, name: str) -> Point:
    mean, low, high = (row[name + end] and float(row[name + end]) for end in ("", "_lowest", "_highest"))
    return Point(panel, row["variant"], mean, low, high, f"{row['variant']}, {name}: {display.number(row[name], 1)}")


def _lines(rows: list[Row]) -> Spec:
    losses = [row["validation_loss"] for row in rows]
    encoding = {
        "x": {"field": "step", "type": "quantitative", "axis": {"tickCount": 3}},
        "y": {
            "field": "validation_loss",
            "type": "quantitative",
            "title": None,
            "scale": {"domain": [min(losses), max(losses)], "nice": True, "zero": False},
        },
        "color": {"field": "direction", "scale": {"range": COLOURS}},
        "detail": {"field": "model"},
    }
    panels = [
        {"title": variant, "data": {"values": [row for row in rows if row["variant"] == variant]}}
        for variant in dict.fromkeys(row["variant"] for row in rows)
    ]
    shape = {
        "width": 130,
        "height": 90,
        "mark": {"type": "line", "strokeWidth": 1.2, "aria": False},
        "encoding": encoding,
    }
    return {"columns": 4, "concat": [panel | shape for panel in panels]}
