"""Teacher-forced passes over batches of sentences, decomposed as they run."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import ExitStack, contextmanager
from functools import reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel

from halluscope.batches import by_tokens
from halluscope.errors import HalluscopeError
from halluscope.pretrained import position_table_size
from halluscope.score.alti.blocks import Block, decoder_blocks, encoder_blocks
from halluscope.score.alti.contributions import Activations, Kind, contributions
from halluscope.score.inference import in_batches

Ids = Sequence[Sequence[int]]
MOST_TOKENS = 2048  # on either side, for a model that has no limit of its own
HELD_TOKENS = 2**15  # The encoder's outputs are held for this many source tokens at a time.


class Pass(NamedTuple):
    """A batch's contribution matrices, and the decoder's last states."""

    rows: list[int]
    encoder: Tensor | None
    """What each of the encoder's outputs is made of: B × S × S."""
    decoder: list[Tensor]
    cross: list[Tensor]
    states: Tensor


def longest_sequence(model: PreTrainedModel) -> int:
    return position_table_size(model.config) or MOST_TOKENS


def explain[Row](
    model: PreTrainedModel,
    source_ids: Ids,
    decoder_ids: Ids,
    read: Callable[[Pass], Iterable[Row]],
    with_encoder: bool,
) -> list[Row]:
    """For each sentence, what `read` makes of its batch's pass."""
    _require_usable(model, source_ids, decoder_ids)
    found: dict[int, Row] = {}
    with _explaining(model) as hooks:
        teacher = _Teacher(model, with_encoder, hooks)
        for rows in by_tokens([(len(ids),) for ids in source_ids], HELD_TOKENS):
            found.update(zip(rows, teacher.force(rows, source_ids, decoder_ids, read), strict=True))
    return [found[row] for row in range(len(found))]


@contextmanager
def _explaining(model: PreTrainedModel) -> Iterator[ExitStack]:
    """Turn dropout off and attention weights on, and leave the model as it was."""
    with ExitStack() as restore:
        for module in model.modules():
            restore.callback(setattr, module, "training", module.training)
        model.eval()
        # T5's stacks have configs of their own.
        for part in model, model.get_encoder(), model.get_decoder():
            restore.callback(part.set_attn_implementation, part.config._attn_implementation)
            part.set_attn_implementation("eager")
        yield restore


def _require_usable(model: PreTrainedModel, source_ids: Ids, decoder_ids: Ids) -> None:
    if not hasattr(model, "get_decoder") or not getattr(model.config, "is_encoder_decoder", False):
        raise HalluscopeError("ALTI+ needs an encoder-decoder model of `transformers`.")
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


class _Teacher:
    """Encoder and decoder form their own batches, because like sources do not have like outputs."""

    def __init__(self, model: PreTrainedModel, with_encoder: bool, hooks: ExitStack) -> None:
        own, cross = decoder_blocks(model)
        self._model = model
        self._encoder = _Decomposer(encoder_blocks(model) if with_encoder else [], "encoder", hooks)
        self._own, self._cross = _Decomposer(own, "decoder", hooks), _Decomposer(cross, "cross", hooks)

    def force[Row](
        self, rows: list[int], source_ids: Ids, decoder_ids: Ids, read: Callable[[Pass], Iterable[Row]]
    ) -> list[Row]:
        def encode(batch: list[int]) -> Iterator[tuple[Tensor, Tensor | None]]:
            return self._encode([source_ids[rows[index]] for index in batch])

        def decode(batch: list[int]) -> Iterable[Row]:
            own = [rows[index] for index in batch]
            return read(self._decode(own, decoder_ids, *zip(*(encoded[index] for index in batch), strict=True)))

        device = self._model.device
        encoded = in_batches(encode, [(len(source_ids[row]),) for row in rows], device)
        return in_batches(decode, [(len(decoder_ids[row]), len(source_ids[row])) for row in rows], device)

    def _encode(self, sources: Ids) -> Iterator[tuple[Tensor, Tensor | None]]:
        ids, mask = padded(self._model, sources)
        layers = self._encoder.start(mask)
        states = self._model.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
        mixed = reduce(lambda below, layer: layer @ below, layers) if layers else None
        for index, length in enumerate(map(len, sources)):
            yield states[index, :length], None if mixed is None else mixed[index, :length, :length]

    def _decode(self, rows: list[int], decoder_ids: Ids, memories: Sequence[Tensor], mixed: Sequence[Any]) -> Pass:
        ids, mask = padded(self._model, [decoder_ids[row] for row in rows])
        _, source_mask = padded(self._model, [range(len(memory)) for memory in memories])
        own, cross = self._own.start(mask), self._cross.start(source_mask)
        states = self._model.get_decoder()(
            input_ids=ids,
            encoder_hidden_states=pad_sequence(list(memories), batch_first=True),
            encoder_attention_mask=source_mask,
            use_cache=False,
        ).last_hidden_state
        width = source_mask.shape[1]
        encoder = None if mixed[0] is None else torch.stack([pad(m, (0, width - len(m)) * 2) for m in mixed])
        return Pass(rows, encoder, own, cross, states)


def padded(model: PreTrainedModel, sentences: Ids) -> tuple[Tensor, Tensor]:
    """The ids, padded on the right, and where they are real."""
    rows = [torch.as_tensor(ids, dtype=torch.long) for ids in sentences]
    ids = pad_sequence(rows, batch_first=True, padding_value=-1).to(model.device)
    return ids.where(ids >= 0, model.config.pad_token_id or 0), ids >= 0


class _Decomposer:
    """Decomposes each block as the model runs. One block's activations are held at a time, in each thread."""

    def __init__(self, blocks: list[Block], kind: Kind, hooks: ExitStack) -> None:
        held = self._held = threading.local()
        for block in blocks:

            def finish(_module: object, _inputs: object, outputs: Any, block: Block = block) -> None:
                seen = Activations(held.residual, held.values, weights=outputs[-1], update=outputs[0])
                held.layers.append(contributions(block, seen, held.key_mask, kind))

            hooks.enter_context(block.entry.register_forward_pre_hook(lambda _, x: setattr(held, "residual", x[0])))
            hooks.enter_context(block.values.register_forward_hook(lambda _, x, y: setattr(held, "values", y)))
            hooks.enter_context(block.attention.register_forward_hook(finish))

    def start(self, key_mask: Tensor) -> list[Tensor]:
        """A list that gains each block's matrix when this thread next runs the model."""
        layers: list[Tensor] = []
        self._held.key_mask, self._held.layers = key_mask, layers
        return layers
