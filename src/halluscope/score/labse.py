"""LaBSE: the cosine between the embeddings of a source and its translation."""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Hardware
from halluscope.resident import resident
from halluscope.store import Store, computed_with
from halluscope.tables import SCORES, Schema, run_of

EMBEDDING: Schema = {"embedding": pl.List(pl.Float32), "truncated": pl.Boolean}
SIMILARITY: Schema = {"labse": pl.Float64, "labse_truncated": pl.Boolean}


class Encoder:
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        from sentence_transformers import SentenceTransformer

        from halluscope.pretrained import loading, torch_device

        device = torch_device(hardware)
        with loading(folder):
            self._model = SentenceTransformer(str(folder), device=device, local_files_only=True).float()

    def embed(self, texts: pl.Series) -> pl.DataFrame:
        """Unit vectors, and whether each text was cut at the encoder's limit."""
        from halluscope.score.linear import OneDnnLinear

        model = self._model
        with OneDnnLinear():
            vectors = model.encode(texts.to_list(), normalize_embeddings=True, show_progress_bar=False)
        truncated = [len(ids) > model.max_seq_length for ids in model.tokenizer(texts.to_list()).input_ids]
        return pl.DataFrame({"embedding": vectors, "truncated": truncated}).with_columns(
            **computed_with(model.device.type, "float32", "sentence-transformers", "torch")
        )


def similarity(sources: pl.DataFrame, translations: pl.DataFrame) -> pl.DataFrame:
    """Compares two tables of embeddings row by row."""
    cosines = (np.array(sources["embedding"].to_list()) * np.array(translations["embedding"].to_list())).sum(1)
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
