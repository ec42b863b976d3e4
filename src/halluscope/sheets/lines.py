"""Text files, line by line."""

import codecs
import io
import json
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from pathlib import Path

from halluscope.errors import HalluscopeError
from halluscope.sheets.header import Reading, Row
from halluscope.text import require_aligned

MOST_LINE_CHARACTERS = 1_000_000


def read_lines(path: Path, encoding: str | None, newline: str | None = None) -> Iterator[str]:
    """With their ends. Files joined with `cat` have byte-order marks inside."""
    with path.open("rb") as file:
        encoding = encoding or ("UTF-16" if file.peek()[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "UTF-8")
        try:
            text = io.TextIOWrapper(file, encoding, newline=newline)
            for number, line in enumerate(iter(partial(text.readline, MOST_LINE_CHARACTERS + 1), ""), 1):
                if "\0" in line:
                    raise HalluscopeError(
                        f"{path}, line {number}: a NUL character. If the file is UTF-16, add --encoding utf-16-le."
                    )
                if len(line) > MOST_LINE_CHARACTERS:
                    raise HalluscopeError(
                        f"{path}, line {number}: over {MOST_LINE_CHARACTERS:,} characters, the limit."
                    )
                yield line.lstrip("\ufeff")
        except UnicodeError:
            raise HalluscopeError(
                f"{path} is not {encoding} text. Name its encoding with --encoding, such as cp1252."
            ) from None
        except LookupError:
            raise HalluscopeError(f"--encoding: there is no text encoding called '{encoding}'.") from None


def read_aligned(source: Path, translation: Path, encoding: str | None) -> Iterator[Row]:
    """Only LF ends a line, as in `text.split_lines`. One file may end with more blank lines than the other."""
    counts, unmatched = [0, 0], False
    for number, pair in enumerate(zip_longest(*(_segments(path, encoding) for path in (source, translation))), 1):
        counts = [count + (text is not None) for count, text in zip(counts, pair, strict=True)]
        if None in pair:
            unmatched |= any(text and text.strip() for text in pair)
        else:
            yield Row(number, dict(zip(("source", "translation"), pair, strict=True)))
    if unmatched:
        require_aligned(source, counts[0], translation, counts[1])


def read_json_lines(path: Path, reading: Reading) -> Iterator[Row]:
    for number, line in enumerate(read_lines(path, reading.encoding), 1):
        if line.strip():
            try:
                if not isinstance(cells := json.loads(line), dict):
                    raise HalluscopeError("this is not a JSON object.")
                yield Row(number, dict(zip(reading.names(list(cells)), cells.values(), strict=True)))
            except json.JSONDecodeError as error:
                raise HalluscopeError(f"{path}, line {number}: this is not one JSON object: {error.msg}.") from None
            except (ValueError, RecursionError) as error:
                raise HalluscopeError(f"{path}, line {number}: {error}") from None


def _segments(path: Path, encoding: str | None) -> Iterator[str]:
    for number, line in enumerate(read_lines(path, encoding, "\n")):
        if not number and "\r" in line.strip() and not line.endswith("\n"):
            raise HalluscopeError(f"{path} ends its lines with CR alone. Save it with LF or CRLF line ends.")
        if line:
            yield line.removesuffix("\n").rstrip("\r")
