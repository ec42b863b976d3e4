"""LaBSE: the cosine between the embeddings of a source and its translation."""

from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import polars as pl
lazy import torch
lazy from sentence_transformers.util import batch_to_device, normalize_embeddings

from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Hardware
from halluscope.resident import resident
from halluscope.store import Store, computed_with
from halluscope.tables import SCORES, Schema, run_of
lazy from halluscope.pretrained import load_encoder
lazy from halluscope.score.inference import in_batches

EMBEDDING: Schema = {"embedding": pl.List(pl.Float32), "truncated": pl.Boolean}
SIMILARITY: Schema = {"labse": pl.Float64, "labse_truncated": pl.Boolean}


class Encoder:
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        self._model = load_encoder(folder, hardware)
        self._tokenizing = Lock()

    def embed(self, texts: pl.Series) -> pl.DataFrame:
        """Unit vectors, and whether each text was cut at the encoder's limit."""
        model, limit = self._model, self._model.max_seq_length
        lengths = list(map(len, model.tokenizer(texts.to_list()).input_ids))
        vectors = in_batches(
            lambda batch: self._vectors(texts.gather(batch).to_list()),
            [(min(length, limit),) for length in lengths],
            model.device,
        )
        return pl.DataFrame(
            {"embedding": torch.stack(vectors).numpy(), "truncated": [length > limit for length in lengths]}
        ).with_columns(**computed_with(model.device.type, "float32", "sentence-transformers", "torch"))

    def _vectors(self, texts: list[str]) -> Any:
        """What the model's `encode` gives, which is not made for threads."""
        model = self._model
        with self._tokenizing:
            features = model.preprocess(texts, prompt=model.prompts.get(model.default_prompt_name or ""))
        vectors = model(batch_to_device(features, model.device))["sentence_embedding"]
        return normalize_embeddings(vectors[:, : model.truncate_dim]).cpu()


def similarity(sources: pl.DataFrame, translations: pl.DataFrame) -> pl.DataFrame:
    """Compares two tables of embeddings row by row."""
    source, translation = (side["embedding"].cast(pl.List(pl.Float64)) for side in (sources, translations))
    cosines = (source * translation).list.sum()
    return translations.with_columns(labse=cosines, labse_truncated=sources["truncated"] | pl.col("truncated"))


class StoredLabse:
    """Loads the encoder only when there is a text that the store lacks."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._checkpoint = checkpoint
        self._hardware = hardware

    def embed_sources(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One row for each distinct source. All models and directions share these embeddings."""
        language = rows["direction"][0].partition("-")[0]
        store = Store("labse", self._checkpoint.digest, "sources", language, EMBEDDING)
        return store.complete(
            rows.select("source").unique(),
            key=["source"],
            length=pl.col("source").str.len_chars(),
            compute=lambda chunk: self._encoder.embed(chunk["source"]),
            label=f"labse sources in {language}",
        )

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        if rows.is_empty():
            return pl.DataFrame(schema=SCORES["labse"])
        run = run_of(rows)
        sources = cache(lambda: self.embed_sources(rows))

        def compare(chunk: pl.DataFrame) -> pl.DataFrame:
            embedded = chunk.select("source").join(sources(), on="source", maintain_order="left")
            return similarity(embedded, self._encoder.embed(chunk["translation"]))

        return Store("labse", self._checkpoint.digest, "pairs", run.direction, SIMILARITY).complete(
            rows,
            key=["source", "translation"],
            length=pl.col("translation").str.len_chars(),
            compute=compare,
            label=f"labse {run}",
        )

    @property
    def _encoder(self) -> Encoder:
        key = "encoder", self._checkpoint.digest, self._hardware
        return resident(key, lambda: Encoder(self._checkpoint.folder(), self._hardware))
