"""Faster float32 linear layers on the CPU."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode


class OneDnnLinear(TorchFunctionMode):
    """Inside this block linear layers go through oneDNN, which leaves the model itself unchanged.

    torch's default, MKL, takes twice as long on the AMD processors measured.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is functional.linear and _suits_onednn(args[0]):
            return func(args[0].contiguous().to_mkldnn(), *args[1:], **kwargs or {}).to_dense()
        return func(*args, **kwargs or {})


def _suits_onednn(inputs: torch.Tensor) -> bool:
    return inputs.is_cpu and inputs.dtype == torch.float32 and torch.backends.mkldnn.is_available()
