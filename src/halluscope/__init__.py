"""Measure how often a translation model hallucinates, where, and of what kind."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from transformers import PreTrainedModel

__all__ = ["alti"]


def alti(
    model: PreTrainedModel, source_ids: Sequence[Sequence[int]], decoder_input_ids: Sequence[Sequence[int]]
) -> list[NDArray[Any]]:
    """ALTI+ contributions at the last decoder layer: one T × (S + T) array per sentence.

    Row t explains the token predicted at step t and sums to 1. Its first S columns are the source
    tokens, and the others are the decoder's input tokens. Give the ids without padding.
    `model` is an M2M-100, SMaLL-100, NLLB, Marian or T5 model of `transformers`, on any device.
    """
    from halluscope.score.alti.sentences import matrices  # Here, so that `import halluscope` is quick.

    return matrices(model, source_ids, decoder_input_ids)
