"""ALTI+ for whole sentences: full matrices, or each token's source share and log-probability."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import linear, pad
from transformers import PreTrainedModel

from halluscope.pretrained import start_id
from halluscope.score.alti.blocks import output_layer
from halluscope.score.alti.contributions import roll_out, tile_size
from halluscope.score.alti.passes import Ids, Pass, explain, padded


class TokenScores(NamedTuple):
    source_shares: list[float]
    logprobs: list[float]


def token_scores(model: PreTrainedModel, source_ids: Ids, output_ids: Ids) -> list[TokenScores]:
    """For each output token, the share of its prediction that comes from the source, and its log-probability.

    An encoder's outputs are all source whatever it mixed, so it need not be decomposed.
    """

    def read(done: Pass) -> Iterator[TokenScores]:
        like = done.cross[0]  # B × T × (S + 1)
        all_source, no_source = torch.ones_like(like[:, 0, :-1, None]), torch.zeros_like(like[..., :1])
        shares = roll_out(done.decoder, done.cross, all_source, no_source)[..., 0].cpu()
        logprobs = _logprobs(model, done.states, [output_ids[row] for row in done.rows])
        for share, logprob in zip(shares, logprobs, strict=True):
            yield TokenScores(share[: len(logprob)].tolist(), logprob.tolist())

    decoder_ids = [[start_id(model), *output[:-1]] for output in output_ids]
    return explain(model, source_ids, decoder_ids, read, with_encoder=False)


def matrices(model: PreTrainedModel, source_ids: Ids, decoder_ids: Ids) -> list[NDArray[Any]]:
    """See `halluscope.alti`."""

    def read(done: Pass) -> Iterator[NDArray[Any]]:
        encoder = done.encoder
        assert encoder is not None
        sources, steps = encoder.shape[1], done.states.shape[1]
        identity = torch.eye(steps, dtype=encoder.dtype, device=encoder.device)
        rolled = roll_out(done.decoder, done.cross, pad(encoder, (0, steps)), pad(identity, (sources, 0)))
        for row, matrix in zip(done.rows, rolled.cpu(), strict=True):
            s, t = len(source_ids[row]), len(decoder_ids[row])
            yield torch.cat([matrix[:t, :s], matrix[:t, sources : sources + t]], 1).numpy()

    return explain(model, source_ids, decoder_ids, read, with_encoder=True)


def _logprobs(model: PreTrainedModel, states: Tensor, output_ids: Ids) -> tuple[Tensor, ...]:
    """The logits of a batch can be gigabytes, so the vocabulary is summed over a slice at a time."""
    scale, weight, bias = output_layer(model)
    targets, real = padded(model, output_ids)
    targets, states = targets[real], states[real] * scale
    size = max(1, tile_size(states) // len(states))
    slices = zip(weight.split(size), bias.split(size), strict=True)
    sums = torch.stack([linear(states, *piece).float().logsumexp(1) for piece in slices])
    chosen = (states.float() * weight[targets]).sum(1) + bias[targets]
    return tuple((chosen - sums.logsumexp(0)).cpu().split([len(ids) for ids in output_ids]))
