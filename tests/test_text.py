import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from halluscope.errors import HalluscopeError
from halluscope.inputs import Inputs
from halluscope.text import split_lines

LINE = st.text(st.sampled_from('ab é語 \t"\u2028\u2029\x85\x0b\x0c\x1c'), max_size=6)


@given(st.lists(LINE, min_size=1, max_size=6), st.sampled_from(["\n", "\r\n"]), st.booleans(), st.booleans())
def test_lines_come_back_however_they_were_saved(lines, ending, mark, last_newline):
    text = ending.join(lines) + (ending if last_newline or not lines[-1] else "")
    assert split_lines(text.encode("utf-8-sig" if mark else "utf-8"), "file") == lines


def test_a_carriage_return_inside_a_line_does_not_end_it():
    assert split_lines(b"a\rb\nc\n", "file") == ["a\rb", "c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("one\ngrün\n".encode("cp1252"), "file, line 2: this is not UTF-8"),
        ("one\n".encode("utf-16"), "this is not UTF-8"),
        ("one\n".encode("utf-16-le"), "UTF-16 or not text"),
        (b"one\rtwo\r", "CR alone"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(content, message):
    with pytest.raises(HalluscopeError, match=message):
        split_lines(content, "file")


def test_an_edit_is_seen_even_with_the_old_size_and_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, inputs = tmp_path / "text", Inputs()
    path.write_text("one\n")
    before, times = inputs.text(path), path.stat()
    inputs.save()
    assert Inputs().lines(before.digest) == ["one"]
    while path.stat().st_ctime_ns == times.st_ctime_ns:  # Until the clock ticks
        path.write_text("two\n")
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    with pytest.raises(HalluscopeError, match="changed during the run"):
        Inputs().locate(before.digest)
    assert Inputs().text(path).digest != before.digest
