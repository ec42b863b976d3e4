"""The ALTI+ score of a direction's translations. No model is loaded if the store has them all."""

from typing import Any

import polars as pl

from halluscope.checkpoint import Checkpoint
from halluscope.errors import HalluscopeError
from halluscope.hardware import Hardware
from halluscope.settings import Alti
from halluscope.store import Store, computed_with
from halluscope.tables import Schema
lazy from halluscope.pretrained import resident_model
lazy from halluscope.score.alti.passes import longest_sequence
lazy from halluscope.score.alti.sentences import token_scores

TOKEN_SCORES: Schema = {"source_shares": pl.List(pl.Float32), "logprobs": pl.List(pl.Float32)}


def score_alti(rows: pl.DataFrame, settings: Alti, checkpoint: Checkpoint, hardware: Hardware) -> pl.DataFrame:
    def compute(chunk: pl.DataFrame) -> pl.DataFrame:
        return score_tokens(resident_model(checkpoint, settings.precision, hardware), chunk, settings)

    scored = Store("alti", checkpoint.digest, settings.precision, settings.run.direction, TOKEN_SCORES).complete(
        rows,
        key=["source_ids", "output_ids"],
        length=pl.col("output_ids").list.len(),
        compute=compute,
        label=f"alti {settings.run}",
    )
    return scored.with_columns(**from_shares(settings), logprob=mean_logprob())


def score_tokens(model: Any, rows: pl.DataFrame, settings: Alti) -> pl.DataFrame:
    # Only an output from a file can be too long. Its start is scored, and the row is marked.
    outputs = rows["output_ids"].list.head(longest_sequence(model))
    scores = pl.DataFrame(
        token_scores(model, rows["source_ids"].to_list(), outputs.to_list()), TOKEN_SCORES, orient="row"
    )
    if not scores["source_shares"].explode().is_finite().all():
        raise HalluscopeError(f"{settings.run}: the model overflows in {settings.precision}, so ALTI+ is undefined.")
    return scores.with_columns(**computed_with(model.device.type, settings.precision, "torch", "transformers"))


def from_shares(settings: Alti) -> dict[str, pl.Expr]:
    """A sentence's score is the mean of its tokens' source shares."""
    shares = pl.col("source_shares")
    return {
        "alti": shares.cast(pl.List(pl.Float64)).list.slice(int(settings.skip_tag_row)).list.mean(),
        "alti_truncated": shares.list.len() < pl.col("output_ids").list.len(),
    }


def mean_logprob() -> pl.Expr:
    return pl.col("logprobs").cast(pl.List(pl.Float64)).list.mean()
