"""LaBSE: the cosine between the embeddings of a source and its translation."""

from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl

from halluscope.checkpoint import Checkpoint
from halluscope.store import Store, computed_with
from halluscope.tables import SCORES, Schema, run_of

EMBEDDING: Schema = {"embedding": pl.List(pl.Float32), "truncated": pl.Boolean}
SIMILARITY: Schema = {"labse": pl.Float64, "labse_truncated": pl.Boolean}


class Encoder:
    """Loads the model only when there is a text that the store lacks."""

    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self._checkpoint = checkpoint
        self._threads = threads

    def embed_sources(self, rows: pl.DataFrame) -> pl.DataFrame:
        """One row for each distinct source. All models and directions share these embeddings."""
        language = rows["direction"][0].partition("-")[0]
        store = Store("labse", self._checkpoint.digest, "sources", language, EMBEDDING)
        return store.complete(
            rows.select("source").unique(),
            key=["source"],
            length=pl.col("source").str.len_chars(),
            compute=lambda chunk: self._embed(chunk["source"]),
            label=f"labse sources in {language}",
        )

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        if rows.is_empty():
            return pl.DataFrame(schema=SCORES["labse"])
        run = run_of(rows)
        sources = cache(lambda: self.embed_sources(rows))

        def compare(chunk: pl.DataFrame) -> pl.DataFrame:
            source = chunk.select("source").join(sources(), on="source", maintain_order="left")
            translation = self._embed(chunk["translation"])
            cosines = (np.array(source["embedding"].to_list()) * np.array(translation["embedding"].to_list())).sum(1)
            return translation.with_columns(labse=cosines, labse_truncated=source["truncated"] | pl.col("truncated"))

        return Store("labse", self._checkpoint.digest, "pairs", run.direction, SIMILARITY).complete(
            rows,
            key=["source", "translation"],
            length=pl.col("translation").str.len_chars(),
            compute=compare,
            label=f"labse {run}",
        )

    def _embed(self, texts: pl.Series) -> pl.DataFrame:
        """Unit vectors, and whether each text was cut at the encoder's limit."""
        from halluscope.score.linear import OneDnnLinear

        model = self._model
        with OneDnnLinear():
            vectors = model.encode(texts.to_list(), normalize_embeddings=True, show_progress_bar=False)
        truncated = [len(ids) > model.max_seq_length for ids in model.tokenizer(texts.to_list()).input_ids]
        return pl.DataFrame({"embedding": vectors, "truncated": truncated}).with_columns(
            **computed_with(model.device.type, "float32", "sentence-transformers", "torch")
        )

    @cached_property
    def _model(self) -> Any:
        import torch
        from sentence_transformers import SentenceTransformer

        from halluscope.pretrained import loading, torch_device

        torch.set_num_threads(self._threads)
        folder = self._checkpoint.folder()
        with loading(folder):
            return SentenceTransformer(str(folder), device=torch_device(), local_files_only=True).float()
