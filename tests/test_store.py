import tempfile
from contextlib import chdir, suppress

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from halluscope import store
from halluscope.errors import HalluscopeError
from halluscope.store import Store, computed_with
from halluscope.tables import read_table

TEXTS = st.lists(st.text("abc", max_size=4), max_size=12)


def complete(texts, chunks, stop_after=None, settings="", change=str.upper):
    def compute(chunk):
        if len(chunks) == stop_after:
            raise KeyboardInterrupt
        chunks.append(chunk["text"].to_list())
        results = pl.DataFrame({"result": [change(text) for text in chunk["text"]]})
        return results.with_columns(**computed_with("cpu", "float32"))

    rows = pl.DataFrame(
        {"text": texts, "device": ["the input's"] * len(texts)}, {"text": pl.String, "device": pl.String}
    )
    shelf = Store("translate", "digest", settings, "en-de", {"result": pl.String})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "CHUNK_ROWS", 3)
        return shelf.complete(rows, key=["text"], length=pl.col("text").str.len_chars(), compute=compute, label="")


@given(TEXTS, TEXTS)
def test_each_row_gets_its_own_result_and_none_is_computed_twice(first, second):
    chunks = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for texts in first, second:
            rows = complete(texts, chunks).select("text", "result", "device").rows()
            assert rows == [(text, text.upper(), "cpu") for text in texts]
    assert sorted(text for chunk in chunks for text in chunk) == sorted({*first, *second})


@given(TEXTS, st.integers(0, 3))
def test_a_resumed_job_forms_the_same_chunks(texts, stop_after):
    straight, resumed = [], []
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        complete(texts, straight, settings="other")
        with suppress(KeyboardInterrupt):
            complete(texts, resumed, stop_after)
        complete(texts[::-1], resumed)
    assert resumed == straight


def test_of_two_jobs_that_stored_one_key_the_first_is_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def while_another_job_finishes(text):
        complete(["a"], [])
        return "second"

    assert complete(["a"], [], change=while_another_job_finishes)["result"].to_list() == ["A"]


def test_a_table_of_a_newer_format_is_refused(tmp_path):
    pl.DataFrame({"id": [1]}).write_parquet(tmp_path / "t.parquet", metadata={"halluscope_format": "999"})
    with pytest.raises(HalluscopeError, match="has format 999"):
        read_table(tmp_path / "t.parquet")
