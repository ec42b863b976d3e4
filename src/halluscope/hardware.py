"""What a job was given to compute with."""

import socket
from typing import Literal, NamedTuple

from halluscope.errors import HalluscopeError

Device = Literal["any", "cuda", "cpu"]


class Hardware(NamedTuple):
    threads: int
    granted: Device = "any"

    def device(self, library: str, finds_gpu: bool) -> str:
        """A job that queued for a GPU must not spend its hours on the CPU beside it."""
        if self.granted == "cuda" and not finds_gpu:
            raise HalluscopeError(
                f"this job asked for a GPU, and {library} finds none on {socket.gethostname()}. "
                f"Check `gpu` and `gpu_partition` in the site file, the node's driver, and that {library} has CUDA."
            )
        return "cuda" if finds_gpu and self.granted != "cpu" else "cpu"
