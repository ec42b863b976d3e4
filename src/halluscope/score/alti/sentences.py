"""ALTI+ for whole sentences: full matrices, or each token's source share and log-probability."""

from functools import reduce
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import linear, pad
from transformers import PreTrainedModel

from halluscope.pretrained import start_id
from halluscope.score.alti.blocks import output_layer
from halluscope.score.alti.contributions import roll_out, tile_size
from halluscope.score.alti.passes import Ids, explaining, padded, passes
from halluscope.score.linear import OneDnnLinear


class TokenScores(NamedTuple):
    source_shares: list[float]
    logprobs: list[float]


def token_scores(model: PreTrainedModel, source_ids: Ids, output_ids: Ids) -> list[TokenScores]:
    """For each output token, the share of its prediction that comes from the source, and its log-probability.

    An encoder's outputs are all source whatever it mixed, so it need not be decomposed.
    """
    decoder_ids = [[start_id(model), *output[:-1]] for output in output_ids]
    scores: dict[int, TokenScores] = {}
    with explaining(model):
        for batch, done in passes(model, source_ids, decoder_ids, with_encoder=False):
            like = done.cross[0]  # B × T × (S + 1)
            all_source, no_source = torch.ones_like(like[:, 0, :-1, None]), torch.zeros_like(like[..., :1])
            shares = roll_out(done.decoder, done.cross, all_source, no_source)[..., 0]
            logprobs = _logprobs(model, done.states, [output_ids[index] for index in batch])
            for index, share, logprob in zip(batch, shares, logprobs, strict=True):
                scores[index] = TokenScores(share[: len(logprob)].tolist(), logprob.tolist())
    return [scores[index] for index in range(len(scores))]


def matrices(model: PreTrainedModel, source_ids: Ids, decoder_ids: Ids) -> list[NDArray[Any]]:
    """See `halluscope.alti`."""
    found: dict[int, NDArray[Any]] = {}
    with explaining(model):
        for batch, done in passes(model, source_ids, decoder_ids, with_encoder=True):
            encoder = reduce(lambda below, layer: layer @ below, done.encoder)
            sources, steps = encoder.shape[1], done.states.shape[1]
            identity = torch.eye(steps, dtype=encoder.dtype, device=encoder.device)
            rolled = roll_out(done.decoder, done.cross, pad(encoder, (0, steps)), pad(identity, (sources, 0)))
            for index, matrix in zip(batch, rolled.cpu(), strict=True):
                s, t = len(source_ids[index]), len(decoder_ids[index])
                found[index] = torch.cat([matrix[:t, :s], matrix[:t, sources : sources + t]], 1).numpy()
    return [found[index] for index in range(len(found))]


def _logprobs(model: PreTrainedModel, states: Tensor, output_ids: Ids) -> tuple[Tensor, ...]:
    """The logits of a batch can be gigabytes, so the vocabulary is summed over a slice at a time."""
    scale, weight, bias = output_layer(model)
    targets, real = padded(model, output_ids)
    targets, states = targets[real], states[real] * scale
    size = max(1, tile_size(states) // len(states))
    with OneDnnLinear():
        slices = zip(weight.split(size), bias.split(size), strict=True)
        sums = torch.stack([linear(states, *piece).float().logsumexp(1) for piece in slices])
    chosen = (states.float() * weight[targets]).sum(1) + bias[targets]
    return tuple((chosen - sums.logsumexp(0)).split([len(ids) for ids in output_ids]))
