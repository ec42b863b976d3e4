"""The maths of ALTI+: one attention block's contributions, and their rollout through the layers.

Shapes use B for sentences, H for heads, Q for queries, K for keys and d for the model's width.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear

from halluscope.score.alti.blocks import Block

Kind = Literal["encoder", "decoder", "cross"]
EPSILON = 1e-6  # stopes takes distances with torch's `pairwise_distance`, which adds this.
TILE = {"cpu": 2**19, "gpu": 2**26}


class Activations(NamedTuple):
    residual: Tensor  # B × Q × d
    values: Tensor  # B × K × (H · head size)
    weights: Tensor  # B × H × Q × K
    update: Tensor  # B × Q × d: what attention adds to the residual


def contributions(block: Block, seen: Activations, key_mask: Tensor, kind: Kind) -> Tensor:
    """How much each key makes of each query's new state: B × Q × K, with rows that sum to 1.

    The residual is on the diagonal. In cross-attention it is an extra last column.
    """
    dtype = torch.promote_types(seen.residual.dtype, torch.float32)  # Large, close numbers are subtracted.
    residual, values, weights, update = (tensor.to(dtype) for tensor in seen)
    projection, result = block.output.weight.to(dtype), residual + update
    if norm := block.norm_after:
        # Given the sum's deviation, a layer norm is linear, so it applies to each term of the sum.
        deviation = result.std(-1, keepdim=True)
        residual, result = (norm.weight * _centred(x) / deviation for x in (residual, result))
        result = result + norm.bias
        projection = (norm.weight * _centred(projection.T)).T
        weights = weights / deviation[:, None]

    size, goal = result.abs().sum(-1, keepdim=True), result - EPSILON
    gains = (size - _distances(weights, values, projection, goal, residual, kind)) * key_mask[:, None]
    if kind == "decoder":
        gains = gains.tril()
    if kind == "cross":
        gains = torch.cat([gains, size - (residual - goal).abs().sum(-1, keepdim=True)], -1)
    raw = gains.clamp(min=0)
    # If no term brings the sum nearer, the position keeps what it had. stopes gives NaN there.
    own_column = raw[..., -1] if kind == "cross" else raw.diagonal(dim1=1, dim2=2)
    own_column += raw.sum(-1) == 0
    return raw / raw.sum(-1, keepdim=True)


def tile_size(like: Tensor) -> int:
    """How many numbers of a large intermediate to hold at a time. On a CPU they should stay in its cache."""
    return TILE["cpu" if like.is_cpu else "gpu"]


def _centred(vectors: Tensor) -> Tensor:
    return vectors - vectors.mean(-1, keepdim=True)


def _distances(
    weights: Tensor, values: Tensor, projection: Tensor, result: Tensor, residual: Tensor, kind: Kind
) -> Tensor:
    """The L1 distance from each key's term of the sum to the result: B × Q × K."""
    sentences, heads, queries, keys = weights.shape
    # B × K × H × d
    per_head = torch.stack(list(map(linear, values.chunk(heads, -1), projection.chunk(heads, -1), strict=True)), 2)
    mixing = weights.permute(0, 3, 2, 1).contiguous()  # B × K × Q × H
    distances = weights.new_zeros(sentences, keys, queries)
    for some, few in _tiles(sentences, keys, tile_size(weights) // (queries * result.shape[-1])):
        later = slice(few.start if kind == "decoder" else 0, None)  # No query sees a later key.
        terms = mixing[some, few, later] @ per_head[some, few]
        if kind != "cross":
            terms.diagonal(few.start - later.start, 1, 2).add_(residual[some, few].mT)
        distances[some, few, later] = terms.sub_(result[some, None, later]).abs_().sum(-1)
    return distances.mT


def _tiles(sentences: int, keys: int, size: int) -> Iterator[tuple[slice, slice]]:
    """Cover sentences × keys with rectangles of at most `size` cells, and at least one."""
    across = max(1, min(keys, size))
    down = max(1, size // across)
    for sentence in range(0, sentences, down):
        for key in range(0, keys, across):
            yield slice(sentence, sentence + down), slice(key, key + across)


def roll_out(self_layers: Sequence[Tensor], cross_layers: Sequence[Tensor], source: Tensor, prefix: Tensor) -> Tensor:
    """What the last decoder layer's states are made of: B × T × C.

    `source` (B × S × C) says what each encoder output is made of, and `prefix` (B × T × C) what
    each decoder input is made of, in any C ingredients.
    """
    for own, cross in zip(self_layers, cross_layers, strict=True):
        prefix = cross[..., -1:] * (own @ prefix) + cross[..., :-1] @ source
    return prefix
