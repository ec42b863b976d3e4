"""Batched decoding with `transformers`, on token ids, with no setting that was not asked for."""

from collections.abc import Callable, Sequence

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, LogitsProcessorList, PreTrainedModel, StoppingCriteriaList

from halluscope.batches import BatchSize, by_tokens
from halluscope.errors import HalluscopeError
from halluscope.linear import OneDnnLinear
from halluscope.translate.translator import Draws

# The most positions in a batch's attention cache, counting each beam and the longest output allowed
MOST_POSITIONS = {"cpu": 2**14, "cuda": 2**17}
# When this share of a batch has ended, the rest go on in a batch of their own.
RESTART_SHARE = 0.75


def generate(
    model: PreTrainedModel,
    sources: Sequence[list[int]],
    ends: list[int],
    max_length: int,
    draws: Draws | None = None,
    *,
    beam: int = 1,
    opening: list[int] | None = None,
    stops: Callable[[list[int]], bool] | None = None,
    **settings: object,
) -> list[list[int]]:
    """The new tokens for each source, up to and with the first of `ends`. `opening` starts a separate decoder."""
    searching = {"num_beams": beam, "length_penalty": 1.0, "early_stopping": True} if beam > 1 else {}
    # `generate` would fill whatever is unset from the checkpoint's own settings.
    model.generation_config = GenerationConfig(
        do_sample=False,
        use_cache=True,
        eos_token_id=ends,
        pad_token_id=ends[0],
        decoder_start_token_id=opening and opening[0],
        **searching,
        **settings,
    )
    outputs: list[list[int]] = []

    def ended(output: list[int]) -> bool:
        return any(end in output for end in ends) or bool(output and stops and stops(output))

    def extend(batch: list[int]) -> None:
        """All of the batch's outputs are as long as each other so far."""
        done, inputs = (
            len(outputs[batch[0]]),
            _inputs(model, [sources[row] + outputs[row] for row in batch], opening, ends[0]),
        )
        start = len(opening) if opening else inputs["input_ids"].shape[1] - done

        def stopping(ids: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            """`transformers`' own stop strings can match across the end of the prompt."""
            over = torch.tensor([ended(output) for output in ids[:, start:].tolist()], device=ids.device)
            # Rows that have ended still cost their share of each step. One loop must not keep them all going.
            return over | bool(beam == 1 and not opening and over.float().mean() >= RESTART_SHARE)

        found = model.generate(
            **inputs,
            max_new_tokens=max_length - done,
            logits_processor=LogitsProcessorList(
                [_require_numbers, *([Sampler(draws.of(batch), done)] if draws else [])]
            ),
            stopping_criteria=StoppingCriteriaList([stopping]),
        )
        for row, tokens in zip(batch, found[:, start:].tolist(), strict=True):
            outputs[row] = tokens[: next((i + 1 for i, token in enumerate(tokens) if token in ends), None)]

    def finish(positions: int) -> list[list[int]]:
        outputs[:] = [[] for _ in sources]
        for batch in by_tokens([(beam * (len(source) + max_length),) for source in sources], positions):
            while batch := [row for row in batch if len(outputs[row]) < max_length and not ended(outputs[row])]:
                extend(batch)
        return outputs

    with OneDnnLinear():
        return BatchSize(MOST_POSITIONS[model.device.type]).fit(finish)


def _inputs(
    model: PreTrainedModel, rows: list[list[int]], opening: list[int] | None, end: int
) -> dict[str, torch.Tensor]:
    """A separate decoder has no use for padding on the left, and a causal model must have it there."""
    ids = pad_sequence([torch.tensor(row) for row in rows], True, -1, "right" if opening else "left")
    inputs = {
        "input_ids": ids.where(ids >= 0, model.config.pad_token_id if opening else end),
        "attention_mask": (ids >= 0).long(),
    }
    inputs |= {"decoder_input_ids": torch.tensor([opening] * len(rows))} if opening else {}
    return {name: tensor.to(model.device) for name, tensor in inputs.items()}


class Sampler:
    """Draws each row's next token from the whole distribution, with that row's own chances."""

    def __init__(self, draws: Draws, step: int = 0) -> None:
        self._draws, self._step = draws, step

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        cumulative = (scores.double() / self._draws.temperature).softmax(-1).cumsum(-1)
        numbers = cumulative.new_tensor([[chance.number(self._step)] for chance in self._draws.chances])
        self._step += 1
        drawn = torch.searchsorted(cumulative, numbers * cumulative[:, -1:], right=True)
        return torch.full_like(scores, -torch.inf).scatter(1, drawn, 0.0)


def _require_numbers(input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
    """Else an overflow would be decoded as token 0 over and over, and counted as a loop."""
    if not scores.amax(-1).isfinite().all():
        raise HalluscopeError("the model overflows in this precision. Use float32 or bfloat16.")
    return scores
