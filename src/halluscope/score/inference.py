"""Runs a scorer's torch model over many sentences, as fast as the device allows. The model is left unchanged."""

import ctypes
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from halluscope.batches import BatchSize, at_once, by_tokens
from halluscope.linear import OneDnnLinear

BATCH_TOKENS = {"cpu": 768, "gpu": 2**15}


def in_batches[Row](
    compute: Callable[[list[int]], Iterable[Row]], lengths: Sequence[tuple[int, ...]], device: torch.device
) -> list[Row]:
    """Each row's result. `compute` gets the indexes of rows of like lengths, and may run in several threads."""
    on_cpu = device.type == "cpu"

    def run(batch: list[int]) -> list[tuple[int, Row]]:
        with torch.inference_mode(), OneDnnLinear():
            return list(zip(batch, compute(batch), strict=True))

    def run_all(tokens: int) -> list[Row]:
        batches = list(by_tokens(lengths, tokens))
        workers = at_once(torch.get_num_threads(), len(batches)) if on_cpu else 1
        found = dict(row for rows in _side_by_side(run, batches, workers) for row in rows)
        return [found[index] for index in range(len(lengths))]

    _return_free_memory()
    return BatchSize(BATCH_TOKENS["cpu" if on_cpu else "gpu"]).fit(run_all)


def _return_free_memory() -> None:
    """Tensors of ever new sizes leave glibc's heaps full of holes, which would grow by gigabytes over a long file."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _side_by_side[Row](run: Callable[[list[int]], Row], batches: list[list[int]], workers: int) -> list[Row]:
    if workers == 1:
        return list(map(run, batches))
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // workers,)) as pool:
            return list(pool.map(run, batches))
    finally:
        torch.set_num_threads(threads)
