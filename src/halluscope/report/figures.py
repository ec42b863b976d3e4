"""What each figure shows, from a study's stored tables. `plan.studies.FIGURES` says which a study has."""

from collections.abc import Sequence
from typing import NamedTuple

from halluscope.aggregate import display
from halluscope.aggregate.display import Row, Tag
from halluscope.languages import RESOURCE_LEVELS, SIDES
from halluscope.report import charts
from halluscope.report.charts import Cell, Point, Spec
from halluscope.report.links import address
from halluscope.studies.study import AnyStudy

SIDE_NAMES = {"xx-en": "into English", "en-xx": "out of English", "xx-yy": "without English"}
ZERO = "White is none found, and grey is not measured."
INTERVALS = "Lines are 95% intervals."
HALLUCINATION = [("kind", "hallucination")]


class Figure(NamedTuple):
    title: str
    caption: str
    spec: Spec


class Figures:
    """Each figure is a method."""

    def __init__(self, study: AnyStudy) -> None:
        self._study, self._rows = study, study.stored_rows

    def rates(self) -> Figure:
        """The paper's figure 1."""
        among = {"natural": "translations", "perturbation": "perturbed candidates"}.get(self._study.entry.kind)
        caption = f"Per cent of {among} that are hallucinations." if among else "Per cent of sentences derailed."
        return Figure("Hallucination rates", f"{caption} {ZERO}", self._rates("", "hallucinations", "hallucination"))

    def oscillatory_rates(self) -> Figure:
        caption = f"Per cent of translations that loop. This needs no ALTI+, so every kind of model has it. {ZERO}"
        return Figure("Oscillation rates", caption, self._rates("oscillatory_", "oscillatory", "oscillatory"))

    def check_rates(self) -> Figure:
        spec = self._rates("check_", "check_hallucinations", "check_hallucination")
        return Figure("Rates by the detector of halluscope check", f"Per cent of translations flagged. {ZERO}", spec)

    def oscillations(self) -> Figure:
        """The paper's figure 2."""
        cells, answered = [], {(r["model"], r["direction"]) for r in self._rows("by_direction") if r["total"] != "0"}
        for row in self._rows("by_direction" if self._study.entry.kind == "natural" else "by_kind"):
            loops = row["oscillatory"]
            total = row["hallucinations"] if (row["model"], row["direction"]) in answered else None
            share = 100 * int(loops) / int(total) if total and int(total) else None
            said = _said(row, f"{loops} of {total} hallucinations are oscillatory" if total else "not measured")
            href = self._href(row, total and loops, [("kind", "oscillatory")])
            cells.append(Cell(row["model"], row["direction"], share, said, href, blank=total == "0"))
        caption = "Per cent of hallucinations that are oscillatory. An empty cell has none, and grey is not measured."
        return Figure("Kinds of hallucination", caption, charts.heatmap(cells, self._bands()))

    def levels(self) -> Figure:
        points = [
            self._point(
                f"{row['resource']} resource", row["model"], row, "mean_rate", "", "hallucinations", HALLUCINATION
            )
            for row in self._rows("by_resource")
        ]
        caption = f"The mean over the directions that the models share. {INTERVALS}"
        return Figure("Rates by resource level", caption, charts.intervals(points, "hallucinations, %"))

    def alti(self) -> Figure:
        """The paper's figure 3."""
        points = []
        for row in self._rows("alti"):
            low, first, median, third, high = (float(row[f"p{percentile}"]) for percentile in (5, 25, 50, 75, 95))
            if row["resource"] == "all":
                said = f"{row['model']}, {SIDE_NAMES[row['side']]}: median {median:.3f} of {row['total']} translations"
                point = Point("", row["model"], median, low, high, said, None, SIDE_NAMES[row["side"]], (first, third))
                points.append(point)
        caption = "How much of a translation comes from its source: the median, the middle half, and the middle 90%."
        return Figure("ALTI+ scores", caption, charts.intervals(points, "ALTI+"))

    def reversals(self) -> Figure:
        """The paper's figure 4."""
        points = [
            self._point(
                f"After {row['original']}", row["model"], row, "reversed_rate", "reversed_", "reversed", tags
            )._replace(series=row["kind"])
            for row in self._rows("by_kind")
            if row["kind"] != "all"
            for tags in [[("kind", "reversed"), ("was", row["kind"])]]
        ]
        caption = f"Per cent of a model's hallucinations that each fallback translates without one. {INTERVALS}"
        return Figure("Reversal rates", caption, charts.intervals(points, "reversed, %", 100))

    def quality(self) -> Figure:
        """The paper's figure 5a."""
        score, name = ("comet", "COMET-22") if "comet" in self._study.plan.comets else ("chrf", "chrF++")
        points = []
        for row in self._rows("by_resource"):
            before, after = (_number(row[f"{score}_{when}"]) for when in ("before", "after"))
            said = _said(row, f"{name} from {before:.3g} to {after:.3g}" if before is not None else "not measured")
            href = self._href(row, row["total"], [])
            points.append(Point(_after(row), row["model"], after, before, after, said, href, before=before))
        caption = "On the sentences that a model hallucinates on: its own mean (bar), and each fallback's (dot)."
        return Figure("Quality of the fallbacks", caption, charts.intervals(points, name))

    def fallback_oscillations(self) -> Figure:
        """The paper's figure 5b."""
        tags = [("kind", "oscillatory")]
        points = [
            self._point(_after(row), row["model"], row, "oscillatory_rate", "oscillatory_", "oscillatory", tags)
            for row in self._rows("by_resource")
        ]
        caption = f"Per cent of each fallback's translations of those sentences that loop. {INTERVALS}"
        return Figure("Oscillations of the fallbacks", caption, charts.intervals(points, "oscillatory, %"))

    def differences(self) -> Figure:
        entry = self._study.entry
        points = [
            self._point(f"{row['resource']} resource", row["model"], row, "difference", "difference_", "total", None)
            for row in self._rows("by_resource")
        ]
        caption = f"The mean rate in {entry.study} less that in {entry.against}. {INTERVALS}"
        return Figure("Differences in rate", caption, charts.intervals(points, "percentage points"))

    def samples(self) -> Figure:
        points = [
            self._point(row["model"], f"within {row['samples']}", row, "reversed_rate", "reversed_", "reversed", tags)
            for row in self._rows("by_samples")
            for tags in [[("kind", "reversed"), ("within", row["samples"])]]
        ]
        caption = f"Per cent of hallucinations that go away within so many samples. {INTERVALS}"
        return Figure("Sampling again", caption, charts.intervals(points, "reversed, %", 100))

    def insertions(self) -> Figure:
        rows = self._rows("by_insertion")
        cells = [
            self._cell(f"{row['model']}, {row['direction']}: {row['pool']}", row["position"].replace("_", " "), row)
            for row in rows
        ]
        caption = f"Per cent of sentences that a token of each pool derails, at each position. {ZERO}"
        return Figure("Pools and positions", caption, charts.heatmap(cells, _one_band(cells)))

    def extractable(self) -> Figure:
        rows = self._rows("by_language")
        cells = [self._cell(row["model"], row["language"], row, "", "extractable", "extractable") for row in rows]
        caption = f"Per cent of sentences whose ending the model recites. {ZERO}"
        return Figure("Extractable sentences", caption, charts.heatmap(cells, _one_band(cells)))

    def _rates(self, prefix: str, count: str, kind: str) -> Spec:
        rows = self._rows("by_direction")
        cells = [self._cell(row["model"], row["direction"], row, prefix, count, kind) for row in rows]
        return charts.heatmap(cells, self._bands())

    def _bands(self) -> dict[str, list[str]]:
        directions = {name: self._study.plan.direction(name) for name in self._study.jobs.directions(self._study.name)}
        if len(directions) <= charts.MOST_COLUMNS:
            return {"": list(directions)}
        return {
            f"{level.capitalize()} resource, {SIDE_NAMES[side]}": names
            for level in RESOURCE_LEVELS
            for side in SIDES
            if (names := [name for name, own in directions.items() if (own.resource, own.side) == (level, side)])
        }

    def _cell(
        self,
        name: str,
        column: str,
        row: Row,
        prefix: str = "",
        count: str = "hallucinations",
        kind: str = "hallucination",
    ) -> Cell:
        value, href = _number(row[f"{prefix}rate"]), self._href(row, row[count], [("kind", kind)])
        found = f"{row[count]} of {row['total']}, {display.rate(row, prefix=prefix)}%"
        return Cell(name, column, value, f"{name}, {column}: {'not measured' if value is None else found}", href)

    def _point(
        self, panel: str, name: str, row: Row, value: str, prefix: str, count: str, tags: Sequence[Tag] | None
    ) -> Point:
        found, low, high = (_number(row[column]) for column in (value, f"{prefix}ci_low", f"{prefix}ci_high"))
        said = f"{panel}, {name}: {display.rate(row | {prefix + 'shown': row[value]}, 'shown', prefix)}"
        return Point(panel, name, found, low, high, said, None if tags is None else self._href(row, row[count], tags))

    def _href(self, row: Row, count: str | None, tags: Sequence[Tag]) -> str | None:
        return address(self._study.name, row, tags) if count and int(count) else None


def _number(cell: str | None) -> float | None:
    return None if cell is None else float(cell)


def _said(row: Row, found: str) -> str:
    return f"{row['model']}, {row.get('direction') or row['resource']}: {found}"


def _after(row: Row) -> str:
    return f"After {row['original']}, {row['resource']} resource"


def _one_band(cells: Sequence[Cell]) -> dict[str, list[str]]:
    return {"": list(dict.fromkeys(cell.column for cell in cells))}
