from itertools import pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from halluscope.batches import BatchSize, at_once, by_tokens, dealt
from halluscope.errors import HalluscopeError
from halluscope.linear import OneDnnLinear

LENGTH = st.integers(1, 300)


def each_once(batches, count):
    return all(batches) and sorted(index for batch in batches for index in batch) == list(range(count))


@given(st.lists(st.tuples(LENGTH, LENGTH), max_size=40), st.integers(1, 3000))
def test_a_batch_is_as_full_as_its_padded_size_allows(lengths, most):
    def size(batch):
        return len(batch) * (max(lengths[row][0] for row in batch) + max(lengths[row][1] for row in batch))

    batches = list(by_tokens(lengths, most))
    assert each_once(batches, len(lengths))
    assert all(size(batch) <= most or len(batch) == 1 for batch in batches)
    assert all(size([*batch, later[0]]) > most for batch, later in pairwise(batches))


@given(st.lists(LENGTH, max_size=90), st.integers(1, 4), st.integers(2, 20))
def test_dealt_batches_share_the_work(lengths, hands, most):
    batches = list(dealt(lengths, hands, most))
    assert each_once(batches, len(lengths))
    assert all(len(batch) <= most for batch in batches)
    for start in range(0, len(batches), hands):
        tokens = [sum(lengths[row] for row in batch) for batch in batches[start : start + hands]]
        assert max(tokens) - min(tokens) <= max(lengths)


def test_threads_are_shared_equally():
    assert [at_once(threads) for threads in (1, 2, 3, 4, 5, 6, 16)] == [1, 2, 3, 4, 1, 3, 4]
    assert [at_once(4, batches) for batches in (0, 1, 2, 3)] == [1, 1, 2, 2]


def gpu(room, tried, message="CUDA failed with error out of memory"):
    def run(size):
        tried.append(size)
        if size > room:
            raise RuntimeError(message)
        return size

    return run


def test_a_batch_size_halves_until_it_fits_and_stays_there():
    size, tried = BatchSize(64), []
    assert [size.fit(gpu(20, tried)), size.fit(gpu(20, tried))] == [16, 16]
    assert tried == [64, 32, 16, 16]
    with pytest.raises(RuntimeError, match="no kernel image"):
        size.fit(gpu(0, [], "no kernel image is available"))
    with pytest.raises(HalluscopeError, match="too little free memory"):
        size.fit(gpu(0, []))


@given(st.lists(st.integers(1, 5), max_size=3), st.booleans())
def test_onednn_gives_the_plain_linear_layer(shape, biased):
    torch.manual_seed(0)
    layer = torch.randn(*shape, 14)[..., ::2], torch.randn(7, 3).T, torch.randn(3) if biased else None
    with OneDnnLinear():
        found = torch.nn.functional.linear(*layer)
    torch.testing.assert_close(found, torch.nn.functional.linear(*layer))
