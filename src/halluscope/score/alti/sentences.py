"""ALTI+ for whole sentences: one teacher-forced pass a batch, decomposed as it runs."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import ExitStack, contextmanager
from functools import reduce
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import linear, pad
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from halluscope.errors import HalluscopeError
from halluscope.pretrained import position_table_size, start_id
from halluscope.score.alti.blocks import Block, decoder_blocks, encoder_blocks, output_layer
from halluscope.score.alti.contributions import Activations, Kind, contributions, roll_out, tile_size
from halluscope.score.linear import OneDnnLinear

Ids = Sequence[Sequence[int]]
# Source and decoder tokens to a batch, padding included. A longer pair is a batch of its own.
BATCH_TOKENS = {"cpu": 768, "gpu": 8192}
MOST_TOKENS = 2048  # on either side, for a model that has no limit of its own


class TokenScores(NamedTuple):
    source_shares: list[float]
    logprobs: list[float]


class Pass(NamedTuple):
    """A batch's contribution matrices, layer by layer, and the decoder's last states."""

    encoder: list[Tensor]
    decoder: list[Tensor]
    cross: list[Tensor]
    states: Tensor


def token_scores(model: PreTrainedModel, source_ids: Ids, output_ids: Ids) -> list[TokenScores]:
    """For each output token, the share of its prediction that comes from the source, and its log-probability.

    An encoder's outputs are all source whatever it mixed, so it need not be decomposed.
    """
    decoder_ids = [[start_id(model), *output[:-1]] for output in output_ids]
    scores: dict[int, TokenScores] = {}
    with _explaining(model):
        for batch, done in _passes(model, source_ids, decoder_ids, with_encoder=False):
            sentences, steps, columns = done.cross[0].shape
            source, prefix = (
                done.cross[0].new_ones(sentences, columns - 1, 1),
                done.cross[0].new_zeros(sentences, steps, 1),
            )
            shares = roll_out(done.decoder, done.cross, source, prefix)[..., 0]
            logprobs = _logprobs(model, done.states, [output_ids[index] for index in batch])
            for index, share, logprob in zip(batch, shares, logprobs, strict=True):
                scores[index] = TokenScores(share[: len(logprob)].tolist(), logprob.tolist())
    return [scores[index] for index in range(len(scores))]


def matrices(model: PreTrainedModel, source_ids: Ids, decoder_ids: Ids) -> list[NDArray[Any]]:
    """See `halluscope.alti`."""
    found: dict[int, NDArray[Any]] = {}
    with _explaining(model):
        for batch, done in _passes(model, source_ids, decoder_ids, with_encoder=True):
            encoder = reduce(lambda below, layer: layer @ below, done.encoder)
            sources, steps = encoder.shape[1], done.states.shape[1]
            identity = torch.eye(steps, dtype=encoder.dtype, device=encoder.device)
            rolled = roll_out(done.decoder, done.cross, pad(encoder, (0, steps)), pad(identity, (sources, 0)))
            for index, matrix in zip(batch, rolled.cpu(), strict=True):
                s, t = len(source_ids[index]), len(decoder_ids[index])
                found[index] = torch.cat([matrix[:t, :s], matrix[:t, sources : sources + t]], 1).numpy()
    return [found[index] for index in range(len(found))]


def longest_sequence(model: PreTrainedModel) -> int:
    return position_table_size(model.config) or MOST_TOKENS


@contextmanager
def _explaining(model: PreTrainedModel) -> Iterator[None]:
    """Turn dropout off and attention weights on, and leave the model as it was."""
    if not hasattr(model, "get_decoder") or not getattr(model.config, "is_encoder_decoder", False):
        raise HalluscopeError("ALTI+ needs an encoder-decoder model of `transformers`.")
    with ExitStack() as restore, torch.inference_mode():
        for module in model.modules():
            restore.callback(setattr, module, "training", module.training)
        model.eval()
        # T5's stacks have configs of their own.
        for part in model, model.get_encoder(), model.get_decoder():
            restore.callback(part.set_attn_implementation, part.config._attn_implementation)
            part.set_attn_implementation("eager")
        yield


def _passes(
    model: PreTrainedModel, source_ids: Ids, decoder_ids: Ids, with_encoder: bool
) -> Iterator[tuple[list[int], Pass]]:
    """Batches of sentences of like length: their indexes, and their pass."""
    _require_usable(model, source_ids, decoder_ids)
    lengths = [(len(decoder), len(source)) for source, decoder in zip(source_ids, decoder_ids, strict=True)]
    for batch in _batches(lengths, BATCH_TOKENS["cpu" if model.device.type == "cpu" else "gpu"]):
        sources, decoders = ([ids[index] for index in batch] for ids in (source_ids, decoder_ids))
        yield batch, _teacher_force(model, sources, decoders, with_encoder)


def _require_usable(model: PreTrainedModel, source_ids: Ids, decoder_ids: Ids) -> None:
    if len(source_ids) != len(decoder_ids):
        raise HalluscopeError(f"there are {len(source_ids)} sources but {len(decoder_ids)} decoder inputs.")
    limit = longest_sequence(model)
    for side, stack, sentences in (
        ("source", model.get_encoder(), source_ids),
        ("decoder input", model.get_decoder(), decoder_ids),
    ):
        tokens = len(stack.embed_tokens.weight)
        for index, ids in enumerate(sentences):
            if isinstance(ids, str) or not isinstance(ids, Sized):
                raise HalluscopeError(f"{side} {index} is {ids!r}. Give a list of ids for each sentence.")
            if not 0 < len(ids) <= limit:
                raise HalluscopeError(f"{side} {index} has {len(ids)} tokens. It needs from 1 to {limit}.")
            if not 0 <= min(ids) <= max(ids) < tokens:
                raise HalluscopeError(f"{side} {index} has an id outside the model's {tokens} tokens.")


def _batches(lengths: list[tuple[int, int]], budget: int) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda index: sum(lengths[index]), reverse=True):
        padded = sum(map(max, zip(*(lengths[member] for member in [*batch, index]), strict=True)))
        if batch and padded * (len(batch) + 1) > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _teacher_force(model: PreTrainedModel, source_ids: Ids, decoder_ids: Ids, with_encoder: bool) -> Pass:
    source, source_mask = _padded(model, source_ids)
    decoder, decoder_mask = _padded(model, decoder_ids)
    own, cross = decoder_blocks(model)
    with ExitStack() as hooks, OneDnnLinear():
        layers = (
            _decompose(encoder_blocks(model) if with_encoder else [], source_mask, "encoder", hooks),
            _decompose(own, decoder_mask, "decoder", hooks),
            _decompose(cross, source_mask, "cross", hooks),
        )
        memory = model.get_encoder()(input_ids=source, attention_mask=source_mask).last_hidden_state
        states = model.get_decoder()(
            input_ids=decoder,
            encoder_hidden_states=memory,
            encoder_attention_mask=source_mask,
            use_cache=False,
        ).last_hidden_state
    return Pass(*layers, states)


def _padded(model: PreTrainedModel, sentences: Ids) -> tuple[Tensor, Tensor]:
    """The ids, padded on the right, and where they are real."""
    rows = [torch.as_tensor(ids, dtype=torch.long) for ids in sentences]
    ids = pad_sequence(rows, batch_first=True, padding_value=-1).to(model.device)
    return ids.where(ids >= 0, model.config.pad_token_id or 0), ids >= 0


def _decompose(blocks: list[Block], key_mask: Tensor, kind: Kind, hooks: ExitStack) -> list[Tensor]:
    """A list that gains each block's matrix as the model runs. One block's activations are held at a time."""
    layers: list[Tensor] = []
    held: dict[str, Tensor] = {}
    for block in blocks:

        def finish(_module: object, _inputs: object, outputs: Any, block: Block = block) -> None:
            seen = Activations(held.pop("residual"), held.pop("values"), weights=outputs[-1], update=outputs[0])
            layers.append(contributions(block, seen, key_mask, kind))

        hooks.enter_context(block.entry.register_forward_pre_hook(lambda _, x: held.update(residual=x[0])))
        hooks.enter_context(block.values.register_forward_hook(lambda _, x, y: held.update(values=y)))
        hooks.enter_context(block.attention.register_forward_hook(finish))
    return layers


def _logprobs(model: PreTrainedModel, states: Tensor, output_ids: Ids) -> tuple[Tensor, ...]:
    """The logits of a batch can be gigabytes, so the vocabulary is summed over a slice at a time."""
    scale, weight, bias = output_layer(model)
    targets, real = _padded(model, output_ids)
    targets, states = targets[real], states[real] * scale
    size = max(1, tile_size(states) // len(states))
    with OneDnnLinear():
        slices = zip(weight.split(size), bias.split(size), strict=True)
        sums = torch.stack([linear(states, *piece).float().logsumexp(1) for piece in slices])
    chosen = (states.float() * weight[targets]).sum(1) + bias[targets]
    return tuple((chosen - sums.logsumexp(0)).split([len(ids) for ids in output_ids]))
