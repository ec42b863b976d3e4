"""Cutting sentences into batches that pad little, keep each core busy, and fit a GPU's memory."""

from collections.abc import Callable, Iterator, Sequence
from math import ceil

from halluscope.errors import HalluscopeError

# A core works best on a batch of its own. But each batch takes memory, and Python runs for one at a time.
MOST_AT_ONCE = 4


def at_once(threads: int, batches: int = MOST_AT_ONCE) -> int:
    """How many batches to run side by side on a CPU, each with an equal share of the threads."""
    return max(count for count in range(1, max(1, min(batches, MOST_AT_ONCE)) + 1) if threads % count == 0)


def by_tokens(lengths: Sequence[tuple[int, ...]], most: int) -> Iterator[list[int]]:
    """Indexes, longest first, in batches of at most `most` tokens with their padding. A longer row is alone.

    A row has a length for each of its sides.
    """
    batch: list[int] = []
    widths: tuple[int, ...] = ()
    for index in sorted(range(len(lengths)), key=lambda index: lengths[index], reverse=True):
        widths = tuple(map(max, widths or lengths[index], lengths[index], strict=True))
        if batch and sum(widths) * (len(batch) + 1) > most:
            yield batch
            batch, widths = [], lengths[index]
        batch.append(index)
    if batch:
        yield batch


def dealt(lengths: Sequence[int], hands: int, most: int) -> Iterator[list[int]]:
    """Indexes, longest first, in batches of at most `most` rows. Each round of `hands` batches takes equally long."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    rounds = ceil(len(order) / (hands * most))
    for number in range(rounds):
        rows = order[len(order) * number // rounds : len(order) * (number + 1) // rounds]
        yield from (rows[hand::hands] for hand in range(min(hands, len(rows))))


class BatchSize:
    """Halves until the GPU has room. The longest rows come first, so a size that is too large fails at once."""

    def __init__(self, most: int) -> None:
        self._size = most

    def fit[Result](self, run: Callable[[int], Result]) -> Result:
        while self._size:
            try:
                return run(self._size)
            except RuntimeError as error:  # torch and CTranslate2 both pass on CUDA's and cuBLAS's words.
                if not any(words in str(error) for words in ("out of memory", "ALLOC_FAILED")):
                    raise
            self._size //= 2
        raise HalluscopeError(
            "the GPU has too little free memory for this model and one sentence. Use a larger GPU, or a lower "
            "`precision`, or set CUDA_VISIBLE_DEVICES to nothing to stay on the CPU."
        )
