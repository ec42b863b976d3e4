"""Reads the Toxicity-200 lists, in each of the forms that they are published in."""

import codecs
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import polars as pl

from halluscope.errors import HalluscopeError, cause
from halluscope.fetch.download import fetch_metric_file
from halluscope.plan.metrics import published_lists
from halluscope.tables import WORD_LISTS
from halluscope.text import split_lines

LIST_NAME = re.compile(r"([a-z]{3}_[A-Z][a-z]{3}).*")
PASSWORD = b"tL4nLLb"  # Published beside the lists. It keeps them from being read by accident.
TELLTALE = "onfgneq"  # An entry of the English list, as it stands in the copy that is in ROT13


def read_word_lists(path: Path, name: object) -> pl.DataFrame:
    """From a folder or a zip file. A list's file starts with its language's FLORES-200 code."""
    try:
        lists = {code: split_lines(data, f"{code} in {name}") for code, data in _lists(path)}
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise HalluscopeError(f"cannot unpack the word lists in {name}: {cause(error)}") from None
    cipher = "rot13" if TELLTALE in lists.get("eng_Latn", []) else None
    rows = [
        (code, codecs.decode(entry, "rot13") if cipher else entry)
        for code, lines in lists.items()
        for entry in filter(None, map(str.strip, lines))
    ]
    if not rows:
        raise HalluscopeError(f"{name} has no word lists, such as eng_Latn_twl.txt.")
    return pl.DataFrame(rows, WORD_LISTS, orient="row").unique().sort(*WORD_LISTS)


def load_word_lists(written: str) -> pl.DataFrame:
    """Outside a run: none, the published ones, or a copy."""
    if not written:
        return pl.DataFrame(schema=WORD_LISTS)
    if published := published_lists(written):
        return read_word_lists(fetch_metric_file(published, read_word_lists), written)
    return read_word_lists(Path(written).expanduser(), written)


def list_files(folder: Path) -> list[str]:
    found = (path for path in folder.rglob("*") if path.is_file() and LIST_NAME.fullmatch(path.name))
    return sorted(str(path.relative_to(folder)) for path in found)


def _lists(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.is_dir():
        return (found for name in list_files(path) for found in _opened(name, (path / name).read_bytes()))
    return _opened("lists.zip", path.read_bytes())


def _opened(name: str, data: bytes) -> Iterator[tuple[str, bytes]]:
    if not name.endswith(".zip"):
        yield PurePosixPath(name).name[:8], data
        return
    with zipfile.ZipFile(io.BytesIO(data)) as zipped:
        for member in zipped.infolist():
            if not member.is_dir() and LIST_NAME.fullmatch(PurePosixPath(member.filename).name):
                yield from _opened(member.filename, zipped.read(member, PASSWORD))
