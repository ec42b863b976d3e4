"""Cheaper forms of the two steps that take a small model the most time, besides its matrix products."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

CHUNK_LOGITS = {"cpu": 2**20, "cuda": 2**28}


class OutputLoss(torch.autograd.Function):
    """The summed cross-entropy of `hidden @ weights.T`. Each chunk's logits turn into their gradient in place."""

    @staticmethod
    def forward(context: Any, hidden: Tensor, weights: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        rows, mean = max(256, CHUNK_LOGITS[hidden.device.type] // len(weights)), weights.mean(0)
        # The smoothed label's logit is linear in the weights, so it needs no pass over the vocabulary.
        expected = torch.lerp(weights[labels], mean, smoothing)
        loss, of_hidden = -(hidden * expected).sum(), -expected
        of_weights = (-smoothing / len(weights) * hidden.sum(0)).repeat(len(weights), 1)
        of_weights.index_add_(0, labels, hidden, alpha=smoothing - 1)
        for chunk, gradient in zip(hidden.split(rows), of_hidden.split(rows), strict=True):
            logits = chunk @ weights.T
            largest = logits.amax(1)
            chances = torch.softmax(logits, 1, out=logits)
            loss += (largest - chances.amax(1).log()).sum()
            if any(context.needs_input_grad):
                gradient.addmm_(chances, weights)
                of_weights.addmm_(chances.T, chunk)
        context.save_for_backward(of_hidden, of_weights)
        return loss

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(scale * gradient for gradient in context.saved_tensors), None, None


class QuickDropout(TorchFunctionMode):
    """On the CPU, torch draws a number for each element. Inside this block one draw serves four."""

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return (_dropout if func is functional.dropout and args[0].is_cpu else func)(*args, **kwargs or {})


def _dropout(inputs: Tensor, p: float, training: bool, **_: bool) -> Tensor:
    if not (p and training):
        return inputs
    draws = torch.empty(inputs.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = draws[: inputs.numel()].view_as(inputs) >= round((p - 0.5) * 2**16)
    return inputs * kept.to(inputs.dtype).div_(1 - p)
