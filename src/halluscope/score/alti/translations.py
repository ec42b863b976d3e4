"""The ALTI+ score of a direction's translations. No model is loaded if the store has them all."""

from functools import cache
from typing import Any

import polars as pl

from halluscope.checkpoint import Checkpoint
from halluscope.errors import HalluscopeError
from halluscope.settings import Alti
from halluscope.store import Store, computed_with
from halluscope.tables import Schema

TOKEN_SCORES: Schema = {"source_shares": pl.List(pl.Float32), "logprobs": pl.List(pl.Float32)}


def score_alti(rows: pl.DataFrame, settings: Alti, checkpoint: Checkpoint, threads: int) -> pl.DataFrame:
    @cache
    def load() -> Any:
        import torch

        from halluscope.pretrained import load_model, torch_device

        torch.set_num_threads(threads)
        return load_model(checkpoint.folder(), settings.precision).to(torch_device())

    def score(chunk: pl.DataFrame) -> pl.DataFrame:
        from halluscope.score.alti.passes import longest_sequence
        from halluscope.score.alti.sentences import token_scores

        model = load()
        # Only an output from a file can be too long. Its start is scored, and the row is marked.
        outputs = chunk["output_ids"].list.head(longest_sequence(model))
        scores = pl.DataFrame(
            token_scores(model, chunk["source_ids"].to_list(), outputs.to_list()), TOKEN_SCORES, orient="row"
        )
        if not scores["source_shares"].explode().is_finite().all():
            raise HalluscopeError(
                f"{settings.run}: the model overflows in {settings.precision}, so ALTI+ is undefined."
            )
        return scores.with_columns(**computed_with(model.device.type, settings.precision, "torch", "transformers"))

    store = Store("alti", checkpoint.digest, settings.precision, settings.run.direction, TOKEN_SCORES)
    shares, tokens = pl.col("source_shares"), pl.col("output_ids").list.len()
    scored = store.complete(
        rows, key=["source_ids", "output_ids"], length=tokens, compute=score, label=f"alti {settings.run}"
    )
    return scored.with_columns(
        alti=shares.cast(pl.List(pl.Float64)).list.slice(int(settings.skip_tag_row)).list.mean(),
        logprob=pl.col("logprobs").cast(pl.List(pl.Float64)).list.mean(),
        alti_truncated=shares.list.len() < tokens,
    )
