"""An encoder-decoder Transformer, which searches in CTranslate2."""

import shutil
from collections.abc import Sequence
from functools import cached_property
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
from halluscope.translate.encoder_decoder import EncoderDecoder
from halluscope.translate.translator import Draws
from halluscope.versions import STAGE_VERSIONS
lazy from halluscope.pretrained import resident_model, start_id
lazy from halluscope.translate.convert import convert
lazy from halluscope.translate.engine import Engine, engine_device
lazy from halluscope.translate.generation import generate


class ConvertedModel(EncoderDecoder):
    def __init__(self, settings: Translation, checkpoint: Checkpoint, hardware: Hardware, probes: list[str]) -> None:
        """`probes` are sources that a new conversion can be checked on."""
        super().__init__(settings, checkpoint, hardware)
        self._probes = probes

    def outputs(self, sources: Sequence[list[int]], draws: Draws | None) -> tuple[list[list[int]], dict[str, pl.Expr]]:
        decoding = self._settings.decoding
        if draws:
            used = computed_with(self._original.device.type, decoding.precision, "torch", "transformers")
            return self._sampled(sources, draws), used
        used = computed_with(self._engine.device, self._engine.precision, "ctranslate2", "transformers")
        return self._engine.translate(sources, self._codec.forced, decoding.beam, decoding.max_length), used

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
    def _engine(self) -> Engine:
        folder, vocabulary = self.convert(), self._codec.vocabulary
        settings = folder, self._settings.decoding.precision, self.hardware, vocabulary.end, vocabulary.pad
        return resident(settings, lambda: Engine(*settings))

    @cached_property
    def _original(self) -> Any:
        return resident_model(self.checkpoint, self._settings.decoding.precision, self.hardware)
