"""Checks pairs that belong to no study."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import polars as pl
lazy import torch

from halluscope.checkpoint import checkpoint_files
from halluscope.config.schema import Metrics
from halluscope.errors import HalluscopeError
from halluscope.fetch.models import encoder_folder
from halluscope.fetch.word_lists import load_word_lists
from halluscope.hardware import Hardware
from halluscope.languages import Direction
from halluscope.plan.metrics import risk_weights
from halluscope.resident import resident
from halluscope.risk.verdicts import CHECKED, judge
from halluscope.sheets.header import Row
from halluscope.sheets.spool import chunked, with_texts
lazy from halluscope.risk.alignment import Aligner

TEXTS = dict.fromkeys(["source", "translation"], pl.String)


class Checker:
    """The encoder is loaded for the first pair, and stays for the next checker."""

    def __init__(self, direction: Direction, encoder: str | Path | None, toxicity: str | Path | None) -> None:
        self._direction, self._encoder = direction, str(encoder or Metrics().labse)
        self.lists, self._weights = load_word_lists(str(toxicity or "")), risk_weights()

    def check(self, pairs: list[tuple[str, str]]) -> pl.DataFrame:
        rows = pl.DataFrame(pairs, TEXTS, orient="row")
        aligned = self._aligner.align(rows["source"], rows["translation"])
        return judge(rows.hstack(aligned), self._direction, self._weights, self.lists)

    def check_lists(self, sources: Iterable[str | None], translations: Iterable[str | None]) -> pl.DataFrame:
        rows = list(with_texts(_paired(sources, translations), "check", list(TEXTS)))
        parts = [pl.DataFrame(schema=TEXTS | CHECKED)]
        for chunk in chunked(rows):
            pairs = [(row.cells["source"], row.cells["translation"]) for row in chunk]
            parts.append(pl.DataFrame(pairs, TEXTS, orient="row").hstack(self.check(pairs)))
        return pl.concat(parts)

    @cached_property
    def _aligner(self) -> Aligner:
        folder = encoder_folder(self._encoder)
        stamps = [(folder / name).stat().st_mtime_ns for name in checkpoint_files(folder)]
        return resident(("aligner", folder, stamps), lambda: Aligner(folder, Hardware(torch.get_num_threads())))


def _paired(sources: Iterable[str | None], translations: Iterable[str | None]) -> Iterator[Row]:
    if isinstance(sources, str) or isinstance(translations, str):
        raise HalluscopeError("give lists of texts. For one pair, write check([source], [translation], ...).")
    sources, translations = list(sources), list(translations)
    if len(sources) != len(translations):
        raise HalluscopeError(f"there are {len(sources)} sources but {len(translations)} translations.")
    for number, pair in enumerate(zip(sources, translations, strict=True), 1):
        yield Row(number, dict(zip(TEXTS, pair, strict=True)))
