"""CSV and TSV. The header decides the separator, whatever the file's suffix."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from halluscope.errors import HalluscopeError, at
from halluscope.sheets.header import MOST_TITLE_ROWS, Reading, Row, is_blank
from halluscope.sheets.lines import MOST_LINE_CHARACTERS, read_lines

SEPARATORS = "\t,;|"
# What makes a program put quotes round a cell of a TSV file. Excel does so for a comma too.
QUOTED_FOR = ['\t\n"', '\t\n",', '\t\n";']


class Record(NamedTuple):
    line: int
    cells: list[str]
    text: str


class Malformed(HalluscopeError):
    pass


def read_delimited(path: Path, reading: Reading) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_CHARACTERS))
    top = list(islice(read_lines(path, reading.encoding), MOST_TITLE_ROWS))
    with at(path):
        start, separator = _find_header(top, reading)

    def records(**dialect: Any) -> Iterator[Record]:
        lines = islice(read_lines(path, reading.encoding), start, None)
        return _records(lines, start + 1, path, delimiter=separator, **dialect)

    if separator == "\t":
        rows = records() if _is_quoted(records()) else records(quoting=csv.QUOTE_NONE)
    else:
        rows = records(skipinitialspace=top[start].count(f"{separator} ") == top[start].count(separator))
    with at(path):
        names = reading.names(next(rows).cells)
    for line, cells, _ in rows:
        if len(cells) == len(names):
            yield Row(line, dict(zip(names, cells, strict=True)))
        elif not all(map(is_blank, cells)):
            hint = f" A cell that holds {separator!r} needs quotes round it." if len(cells) > len(names) else ""
            raise HalluscopeError(f"{path}, line {line}: {len(cells)} cells, but the header has {len(names)}.{hint}")


def _find_header(lines: list[str], reading: Reading) -> tuple[int, str]:
    """Its index and separator. Each line is tried as a start, so that a quote in a title hides nothing."""
    tried = []
    for index in range(len(lines)):
        for separator in SEPARATORS:
            with suppress(csv.Error):
                tried.append(next(csv.reader(lines[index:], delimiter=separator, skipinitialspace=True)))
                if reading.is_header(tried[-1]):
                    return index, separator
    raise reading.missing(tried)


def _records(lines: Iterable[str], first: int, path: Path, **dialect: Any) -> Iterator[Record]:
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    try:
        for cells in csv.reader(noted(), strict=True, **dialect):
            yield Record(first, cells, "".join(taken).removesuffix("\n"))
            first += len(taken)
            taken.clear()
    except csv.Error as error:
        raise Malformed(
            f"{path}, line {first}: a cell opens with a quote and does not end with one ({error}). "
            "Inside a quoted cell, double each quote."
        ) from None


def _is_quoted(records: Iterator[Record]) -> bool:
    """Whether a TSV file's quotes are all as a program writes them round cells. If not, they are text."""
    header, styles = next(records), QUOTED_FOR
    if header.text.startswith('"'):
        return True
    with suppress(Malformed):
        for _, cells, text in records:
            styles = [marks for marks in styles if text == "\t".join(_written(cell, marks) for cell in cells)]
            lines = text.split("\n")
            swallowed = len(lines) > 1 and all(line.count("\t") == len(header.cells) - 1 for line in lines if line)
            if swallowed or not styles:
                return False
        return True
    return False


def _written(cell: str, marks: str) -> str:
    return '"{}"'.format(cell.replace('"', '""')) if any(mark in cell for mark in marks) else cell
