"""Teacher-forced passes over batches of sentences, decomposed as they run."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from halluscope.errors import HalluscopeError
from halluscope.pretrained import position_table_size
from halluscope.score.alti.blocks import Block, decoder_blocks, encoder_blocks
from halluscope.score.alti.contributions import Activations, Kind, contributions
from halluscope.score.linear import OneDnnLinear

Ids = Sequence[Sequence[int]]
# Source and decoder tokens to a batch, padding included. A longer pair is a batch of its own.
BATCH_TOKENS = {"cpu": 768, "gpu": 8192}
MOST_TOKENS = 2048  # on either side, for a model that has no limit of its own


class Pass(NamedTuple):
    """A batch's contribution matrices, layer by layer, and the decoder's last states."""

    encoder: list[Tensor]
    decoder: list[Tensor]
    cross: list[Tensor]
    states: Tensor


def longest_sequence(model: PreTrainedModel) -> int:
    return position_table_size(model.config) or MOST_TOKENS


@contextmanager
def explaining(model: PreTrainedModel) -> Iterator[None]:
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


def passes(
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
    sides = {"source": (model.get_encoder(), source_ids), "decoder input": (model.get_decoder(), decoder_ids)}
    for side, (stack, sentences) in sides.items():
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
        widths = sum(map(max, zip(*(lengths[member] for member in [*batch, index]), strict=True)))
        if batch and widths * (len(batch) + 1) > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _teacher_force(model: PreTrainedModel, source_ids: Ids, decoder_ids: Ids, with_encoder: bool) -> Pass:
    source, source_mask = padded(model, source_ids)
    decoder, decoder_mask = padded(model, decoder_ids)
    own, cross = decoder_blocks(model)
    with ExitStack() as hooks, OneDnnLinear():
        layers = (
            _decompose(encoder_blocks(model) if with_encoder else [], source_mask, "encoder", hooks),
            _decompose(own, decoder_mask, "decoder", hooks),
            _decompose(cross, source_mask, "cross", hooks),
        )
        memory = model.get_encoder()(input_ids=source, attention_mask=source_mask).last_hidden_state
        states = model.get_decoder()(
            input_ids=decoder, encoder_hidden_states=memory, encoder_attention_mask=source_mask, use_cache=False
        ).last_hidden_state
    return Pass(*layers, states)


def padded(model: PreTrainedModel, sentences: Ids) -> tuple[Tensor, Tensor]:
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
