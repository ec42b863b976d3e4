"""What every model that can be asked does, whether it runs here or behind a server."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from halluscope.chance import Chance
from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Hardware
from halluscope.settings import Run, Sampling
from halluscope.store import Store
from halluscope.tables import Schema

SEARCH_CHUNK_ROWS = 1024


class Translator(ABC):
    """One model, set up for one direction. Each method returns its rows with `tables.ANSWER` and `COMPUTED_WITH`."""

    @abstractmethod
    def translate(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Translates each row's `source`."""

    @abstractmethod
    def sample(self, rows: pl.DataFrame, sampling: Sampling) -> pl.DataFrame:
        """Draws a translation of each row's `source`. Rows with another `sample` number get another draw."""


class Source(NamedTuple):
    """What a model reads: the ids of a text, between those of its tags or prompt."""

    opening: list[int]
    pieces: list[int]
    closing: list[int]
    merged: tuple[int, list[int]] | None = None
    """If the last pieces merge with the closing, as a full stop can with line ends: how many, and into what."""

    @property
    def ids(self) -> list[int]:
        count, ending = self.merged or (0, self.closing)
        return [*self.opening, *self.pieces[: len(self.pieces) - count], *ending]

    def inserting(self, token: int, index: int) -> Source:
        merged = self.merged if self.merged and index <= len(self.pieces) - self.merged[0] else None
        return self._replace(pieces=[*self.pieces[:index], token, *self.pieces[index:]], merged=merged)


class Draws(NamedTuple):
    """The chances of each row of a batch, so that a sample does not depend on the other rows."""

    temperature: float
    chances: Sequence[Chance]

    def of(self, rows: Sequence[int]) -> Draws:
        return Draws(self.temperature, [self.chances[row] for row in rows])


class LocalModel(Translator):
    """A model that runs inside the job. Its weights are loaded only for rows that the store lacks."""

    STORED: Schema
    """The columns that `answer` gives."""

    def __init__(self, run: Run, checkpoint: Checkpoint, hardware: Hardware, identity: list[object]) -> None:
        self.run, self.checkpoint, self.hardware, self._identity = run, checkpoint, hardware, identity

    @abstractmethod
    def split(self, texts: Sequence[str]) -> list[Source]: ...

    @abstractmethod
    def text(self, pieces: Sequence[int]) -> str: ...

    @abstractmethod
    def spell(self, pieces: Sequence[int]) -> list[str]:
        """Each token as the vocabulary writes it."""

    @abstractmethod
    def special_ids(self) -> set[int]: ...

    @abstractmethod
    def answer(self, sources: Sequence[list[int]], draws: Draws | None = None) -> pl.DataFrame: ...

    @abstractmethod
    def finish(self, rows: pl.DataFrame) -> pl.DataFrame:
        """From the stored columns to `tables.ANSWER`."""

    def translate(self, rows: pl.DataFrame) -> pl.DataFrame:
        def compute(chunk: pl.DataFrame) -> pl.DataFrame:
            return self.answer([source.ids for source in self.split(chunk["source"].to_list())], self.own_draws(chunk))

        store = self.store(self.STORED)
        return self.finish(
            store.complete(rows, key=["source"], length=_LENGTH, compute=compute, label=f"translate {self.run}")
        )

    def sample(self, rows: pl.DataFrame, sampling: Sampling) -> pl.DataFrame:
        key = ["source", "sample"]

        def compute(chunk: pl.DataFrame) -> pl.DataFrame:
            draws = Draws(sampling.temperature, [Chance(sampling.seed, *row) for row in chunk.select(key).rows()])
            return self.answer([source.ids for source in self.split(chunk["source"].to_list())], draws)

        store = self.store(self.STORED, "samples", sampling)
        return self.finish(store.complete(rows, key=key, length=_LENGTH, compute=compute, label=f"sample {self.run}"))

    def insert(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Translates each `source` with `token_id` after `index` of its pieces, which `perturbed_source` spells out."""

        def compute(chunk: pl.DataFrame) -> pl.DataFrame:
            texts = chunk["source"].unique().to_list()
            whole = dict(zip(texts, self.split(texts), strict=True))
            sources = [whole[text].inserting(token, index) for text, token, index in chunk.select(key).rows()]
            spelled = pl.Series([self.text(source.pieces) for source in sources])
            return self.answer([source.ids for source in sources], self.own_draws(chunk)).with_columns(
                perturbed_source=spelled
            )

        key = ["source", "token_id", "index"]
        texts = {name: dtype for name, dtype in self.STORED.items() if dtype == pl.String}  # There can be millions.
        store = self.store({**texts, "perturbed_source": pl.String}, "insertions")
        label = f"insert {self.run}"
        return self.finish(
            store.complete(rows, key=key, length=_LENGTH, compute=compute, label=label, chunk_rows=SEARCH_CHUNK_ROWS)
        )

    def own_draws(self, rows: pl.DataFrame) -> Draws | None:
        """For a model whose entry asks it to sample."""
        return None

    def store(self, schema: Schema, *variant: object) -> Store:
        return Store("translate", self.checkpoint.digest, [*self._identity, *variant], self.run.direction, schema)


_LENGTH = pl.col("source").str.len_chars()
