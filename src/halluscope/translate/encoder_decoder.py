"""What every encoder-decoder model does with text, whatever searches for its outputs."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import polars as pl

from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Hardware
from halluscope.settings import Translation
from halluscope.tables import ANSWER, OUTPUT, with_nulls
from halluscope.translate.translator import Draws, LocalModel, Source
from halluscope.versions import STAGE_VERSIONS
lazy from halluscope.translate.codec import Codec, Vocabulary


class EncoderDecoder(LocalModel):
    STORED = OUTPUT

    def __init__(self, settings: Translation, checkpoint: Checkpoint, hardware: Hardware) -> None:
        super().__init__(
            settings.run, checkpoint, hardware, [settings.layout, settings.decoding, STAGE_VERSIONS["convert"]]
        )
        self._settings = settings

    @abstractmethod
    def outputs(self, sources: Sequence[list[int]], draws: Draws | None) -> tuple[list[list[int]], dict[str, pl.Expr]]:
        """The ids for sources that fit, and the columns of `COMPUTED_WITH`."""

    def split(self, texts: Sequence[str]) -> list[Source]:
        codec = self._codec
        return [Source(codec.opening, pieces, [codec.vocabulary.end]) for pieces in codec.vocabulary.pieces(texts)]

    def text(self, pieces: Sequence[int]) -> str:
        return self._codec.vocabulary.text(pieces)

    def spell(self, pieces: Sequence[int]) -> list[str]:
        return self._codec.vocabulary.tokens(pieces)

    def special_ids(self) -> set[int]:
        return set(self._codec.vocabulary.tokenizer.all_special_ids)

    def answer(self, sources: Sequence[list[int]], draws: Draws | None = None) -> pl.DataFrame:
        fitting = [row for row, source in enumerate(sources) if self._codec.fits(source)]
        outputs, used = self.outputs([sources[row] for row in fitting], draws.of(fitting) if draws else None)
        found = dict(zip(fitting, outputs, strict=True))
        return self._codec.describe(sources, [found.get(row) for row in range(len(sources))]).with_columns(**used)

    def finish(self, rows: pl.DataFrame) -> pl.DataFrame:
        return with_nulls(rows, ANSWER)

    @cached_property
    def _codec(self) -> Codec:
        return Codec(_vocabulary(self.checkpoint.folder(), self.checkpoint.digest), self._settings.layout)


@lru_cache(maxsize=1)
def _vocabulary(folder: Path, _digest: str) -> Vocabulary:
    return Vocabulary(folder)
