"""Translates a direction's segments. No model is loaded if the store has them all."""

from __future__ import annotations

import shutil
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from halluscope import paths
from halluscope.checkpoint import Checkpoint
from halluscope.errors import at
from halluscope.files import is_whole
from halluscope.hardware import Hardware
from halluscope.settings import Translation
from halluscope.store import Store, computed_with
from halluscope.tables import OUTPUT
from halluscope.translate.engine import Engine, engine_device
from halluscope.versions import STAGE_VERSIONS

if TYPE_CHECKING:
    from halluscope.translate.codec import Codec


def prepare(
    segments: pl.DataFrame, settings: Translation, checkpoint: Checkpoint, hardware: Hardware
) -> tuple[Codec, Path]:
    """The direction's codec, and the weights' CTranslate2 copy, which is made if there is none.

    Entries that share weights and precision share that copy.
    """
    engine_device(hardware)  # A missing GPU is reported before the long conversion.
    from halluscope.translate.codec import Codec, Vocabulary

    codec, precision = Codec(Vocabulary(checkpoint.folder()), settings.layout), settings.decoding.precision
    folder = paths.cache() / "converted" / f"{checkpoint.digest[:24]}-{precision}-v{STAGE_VERSIONS['convert']}"
    if not is_whole(folder):
        from halluscope.translate.convert import convert

        shutil.rmtree(folder, ignore_errors=True)
        print(f"{settings.run.model}: converting and checking", flush=True)
        with at(settings.run.model):
            convert(checkpoint.folder(), folder, precision, codec, segments["source"].head(100).to_list(), hardware)
    return codec, folder


def translate_segments(
    segments: pl.DataFrame, settings: Translation, checkpoint: Checkpoint, hardware: Hardware
) -> pl.DataFrame:
    run, decoding = settings.run, settings.decoding

    @cache
    def load() -> tuple[Codec, Engine]:
        codec, folder = prepare(segments, settings, checkpoint, hardware)
        return codec, Engine(folder, decoding.precision, hardware, codec.vocabulary.end, codec.vocabulary.pad)

    def translate(chunk: pl.DataFrame) -> pl.DataFrame:
        codec, engine = load()
        sources = codec.source_ids(chunk["source"].to_list())
        fitting = list(filter(codec.fits, sources))
        outputs = iter(engine.translate(fitting, codec.forced, decoding.beam, decoding.max_length))
        rows = codec.describe(sources, [next(outputs) if codec.fits(source) else None for source in sources])
        return rows.with_columns(**computed_with(engine.device, engine.precision, "ctranslate2", "transformers"))

    identity = [settings.layout, decoding, STAGE_VERSIONS["convert"]]
    store = Store("translate", checkpoint.digest, identity, run.direction, OUTPUT)
    translated = store.complete(
        segments, key=["source"], length=pl.col("source").str.len_chars(), compute=translate, label=f"translate {run}"
    )
    return translated.with_columns(model=pl.lit(run.model))
