"""Measure how often a translation model hallucinates, where, and of what kind."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

lazy import polars as pl
lazy from numpy.typing import NDArray
lazy from transformers import PreTrainedModel

lazy from halluscope.risk.checker import Checker
lazy from halluscope.score.alti.sentences import matrices
lazy from halluscope.tags import direction_of

__all__ = ["alti", "check"]


def check(
    sources: Iterable[str | None],
    translations: Iterable[str | None],
    src_lang: str,
    tgt_lang: str,
    *,
    encoder: str | Path | None = None,
    toxicity: str | Path | None = None,
) -> pl.DataFrame:
    """A row for each pair, in order, with its texts and the columns that `halluscope check` adds.

    A missing text counts as empty. `encoder` is a copy of LaBSE, and `toxicity` the Toxicity-200 lists.
    Bad input raises a ValueError.
    """
    return Checker(direction_of(src_lang, tgt_lang), encoder, toxicity).check_lists(sources, translations)


def alti(
    model: PreTrainedModel, source_ids: Sequence[Sequence[int]], decoder_input_ids: Sequence[Sequence[int]]
) -> list[NDArray[Any]]:
    """ALTI+ contributions at the last decoder layer: one T × (S + T) array per sentence.

    Row t explains the token predicted at step t and sums to 1. Its first S columns are the source
    tokens, and the others are the decoder's input tokens. Give the ids without padding.
    `model` is an M2M-100, SMaLL-100, NLLB, Marian or T5 model of `transformers`, on any device.
    """
    return matrices(model, source_ids, decoder_input_ids)
