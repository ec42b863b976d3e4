"""The page of `halluscope check`: the rows of a file, from the highest risk down."""

from collections import Counter
from heapq import nlargest

import polars as pl

from halluscope.aggregate.display import Row
from halluscope.languages import Direction
from halluscope.report import packing
from halluscope.report.cards import cards, unlisted
from halluscope.report.html import render
from halluscope.report.packing import Shelf, Tags
from halluscope.risk.repetition import LOOP
from halluscope.risk.verdicts import REASONS, THRESHOLD

LIMITS = {"risk": f"flagged from {THRESHOLD}", "repetition": f"oscillatory from {LOOP}"}
ELSEWHERE = "They have the lowest risk. To have every row, give --out another suffix, such as .xlsx."


class CheckedPage:
    """Holds no more rows than a page can."""

    def __init__(self, direction: Direction, lists: pl.DataFrame) -> None:
        self._direction, self._lists = direction, lists
        self._rows: list[Row] = []
        self._totals: Counter[Tags] = Counter()

    def add(self, line: int, source: str, translation: str, found: Row) -> None:
        kinds = [name for name in ("hallucination", *REASONS) if found[name]] or ["not_flagged"]
        tags = tuple(f"kind={kind}" for kind in kinds)
        self._totals[tags] += 1
        shown = {name: found[name] for name in ("risk", "labse", "repetition", "marked")}
        self._rows.append(shown | {"id": line, "model": "", "source": source, "translation": translation, "tags": tags})
        if len(self._rows) > 1.2 * packing.MOST_CARDS:
            self._rows = self._worst()

    def text(self, name: str, notes: list[str]) -> str:
        made = [card | {"rank": rank} for rank, card in enumerate(cards(self._worst(), self._direction, self._lists))]
        packed = packing.pack({"check": Shelf({"": made}, self._totals, {"": LIMITS}, ELSEWHERE)})
        return render(
            "checked.html",
            name=name,
            direction=self._direction,
            notes=notes,
            packed=packed,
            hides_toxic=self._lists.height,
            unlisted=unlisted(self._direction, self._lists),
        )

    def _worst(self) -> list[Row]:
        return nlargest(packing.MOST_CARDS, self._rows, key=lambda row: (row["risk"], -row["id"]))
