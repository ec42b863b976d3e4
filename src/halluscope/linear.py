"""Faster float32 linear layers on the CPU."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

WIDE_VECTORS = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


class OneDnnLinear(TorchFunctionMode):
    """Inside this block a thread's linear layers go through oneDNN, which leaves the model itself unchanged.

    That is only on a processor with AVX-512, which torch's default, MKL, leaves unused if it is AMD's. With AVX2
    alone, MKL is the faster by a quarter.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return (_linear if func is functional.linear and _suits_onednn(args[0]) else func)(*args, **kwargs or {})


def _suits_onednn(inputs: Tensor) -> bool:
    return inputs.is_cpu and inputs.dtype == torch.float32 and WIDE_VECTORS


def _linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
    """The operator that `torch.compile` calls. On a strided weight it is hundreds of times slower."""
    return torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), weight.contiguous(), bias, "none", [], "")
