"""An encoder-decoder model, which searches in CTranslate2."""

import shutil
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from halluscope import paths
from halluscope.checkpoint import Checkpoint
from halluscope.errors import at
from halluscope.files import is_whole
from halluscope.hardware import Hardware
from halluscope.resident import release, resident
from halluscope.settings import Translation
from halluscope.store import computed_with
from halluscope.tables import ANSWER, OUTPUT, with_nulls
from halluscope.translate.translator import Draws, LocalModel, Source
from halluscope.versions import STAGE_VERSIONS
lazy from halluscope.pretrained import resident_model, start_id
lazy from halluscope.translate.codec import Codec, Vocabulary
lazy from halluscope.translate.convert import convert
lazy from halluscope.translate.engine import Engine, engine_device
lazy from halluscope.translate.generation import generate


class ConvertedModel(LocalModel):
    STORED = OUTPUT

    def __init__(self, settings: Translation, checkpoint: Checkpoint, hardware: Hardware, probes: list[str]) -> None:
        """`probes` are sources that a new conversion can be checked on."""
        super().__init__(
            settings.run, checkpoint, hardware, [settings.layout, settings.decoding, STAGE_VERSIONS["convert"]]
        )
        self._settings, self._probes = settings, probes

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
        codec, decoding = self._codec, self._settings.decoding
        fitting = [row for row, source in enumerate(sources) if codec.fits(source)]
        asked = [sources[row] for row in fitting]
        if draws:
            outputs = self._sampled(asked, draws.of(fitting))
            used = computed_with(self._original.device.type, decoding.precision, "torch", "transformers")
        else:
            outputs = self._engine.translate(asked, codec.forced, decoding.beam, decoding.max_length)
            used = computed_with(self._engine.device, self._engine.precision, "ctranslate2", "transformers")
        found = dict(zip(fitting, outputs, strict=True))
        return codec.describe(sources, [found.get(row) for row in range(len(sources))]).with_columns(**used)

    def finish(self, rows: pl.DataFrame) -> pl.DataFrame:
        return with_nulls(rows, ANSWER)

    def convert(self) -> Path:
        """The weights' CTranslate2 copy, which is made if there is none. Entries of one precision share it."""
        engine_device(self.hardware)  # A missing GPU is reported before the long conversion.
        precision = self._settings.decoding.precision
        folder = paths.cache() / "converted" / f"{self.checkpoint.digest[:24]}-{precision}-v{STAGE_VERSIONS['convert']}"
        if not is_whole(folder):
            release()
            shutil.rmtree(folder, ignore_errors=True)
            print(f"{self.run.model}: converting and checking", flush=True)
            with at(self.run.model):
                convert(self.checkpoint.folder(), folder, precision, self._codec, self._probes, self.hardware)
        return folder

    def _sampled(self, sources: Sequence[list[int]], draws: Draws) -> list[list[int]]:
        """By `transformers`, because CTranslate2 cannot seed each row of a batch."""
        codec, model = self._codec, self._original
        end, pad, forced = codec.vocabulary.end, codec.vocabulary.pad, codec.forced
        outputs = generate(
            model,
            sources,
            [end],
            self._settings.decoding.max_length - len(forced),
            draws,
            opening=[start_id(model), *forced],
            suppress_tokens=[pad],
            min_new_tokens=0 if forced else 1,
        )
        return [[*forced, *output] for output in outputs]

    @cached_property
    def _codec(self) -> Codec:
        return Codec(_vocabulary(self.checkpoint.folder(), self.checkpoint.digest), self._settings.layout)

    @cached_property
    def _engine(self) -> Engine:
        folder, vocabulary = self.convert(), self._codec.vocabulary
        settings = folder, self._settings.decoding.precision, self.hardware, vocabulary.end, vocabulary.pad
        return resident(settings, lambda: Engine(*settings))

    @cached_property
    def _original(self) -> Any:
        return resident_model(self.checkpoint, self._settings.decoding.precision, self.hardware)


@lru_cache(maxsize=1)
def _vocabulary(folder: Path, _digest: str) -> Vocabulary:
    return Vocabulary(folder)
