"""A table that has been read to its end and found sound, before any costly work on it."""

import pickle
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile

import polars as pl

from halluscope.errors import HalluscopeError, at, cause
from halluscope.languages import Direction
from halluscope.sheets.delimited import read_delimited
from halluscope.sheets.header import Reading, Row, is_blank
from halluscope.sheets.lines import read_json_lines
from halluscope.sheets.writing import as_text
from halluscope.tables import Schema
lazy from halluscope.sheets.memories import read_tmx, read_xliff
lazy from halluscope.sheets.workbook import read_workbook

MOST_CHARACTERS = 30_000  # A spreadsheet's cell holds 32,767.
CHUNK_ROWS, CHUNK_CHARACTERS = 512, 100_000
SUFFIXES = ".csv .tsv .jsonl .parquet .xlsx .tmx .xlf .xliff"
# By the kinds of value that a column holds. Any other mix is text.
TYPES: Schema = {
    "bool": pl.Boolean,
    "int": pl.Int64,
    "float": pl.Float64,
    "float int": pl.Float64,
    "date": pl.Date,
    "datetime": pl.Datetime("us"),
}


class Spool:
    """The rows wait in a temporary file, in chunks. Blank rows at the end are dropped."""

    def __init__(self, rows: Iterable[Row], name: object, texts: Iterable[str], declared: Schema | None = None) -> None:
        self._file = TemporaryFile()  # noqa: SIM115 (It goes with this object.)
        self._chunks = self.height = 0
        kinds: dict[str, set[str]] = {}
        for chunk in chunked(_without_blank_end(with_texts(rows, name, list(texts)))):
            for row in chunk:
                for column, cell in row.cells.items():
                    kinds.setdefault(column, set()).update([] if is_blank(cell) else [_kind(cell)])
            pickle.dump(chunk, self._file)
            self._chunks, self.height = self._chunks + 1, self.height + len(chunk)
        if not self.height:
            raise HalluscopeError(f"{name} has no rows.")
        self.schema: Schema = {
            column: (declared or {}).get(column, TYPES.get(" ".join(sorted(found)), pl.String))
            for column, found in kinds.items()
            if found or not re.fullmatch(r"column_\d+", column)
        } | dict.fromkeys(texts, pl.String)

    def chunks(self) -> Iterator[list[Row]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._chunks))

    def __iter__(self) -> Iterator[Row]:
        return (row for chunk in self.chunks() for row in chunk)


def read_file(path: Path, reading: Reading, direction: Direction | None = None) -> Spool:
    """The suffix tells the format."""
    rows, declared = None, None
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".tab" | ".txt":
            rows = read_delimited(path, reading)
        case ".jsonl" | ".ndjson":
            rows = read_json_lines(path, reading)
        case ".parquet":
            rows, declared = _parquet(path, reading)
        case ".xlsx" | ".xlsm":
            rows = read_workbook(path, reading)
        case ".tmx" | ".xlf" | ".xliff" | ".sdlxliff" | ".mqxliff" as suffix if direction:
            rows = (read_tmx if suffix == ".tmx" else read_xliff)(path, direction)
        case _:
            raise HalluscopeError(f"{path}: its suffix does not tell its format. Use one of {SUFFIXES}.")
    try:
        return Spool(rows, path, reading.columns, declared)
    except pl.exceptions.PolarsError as error:
        raise HalluscopeError(f"{path} is not a whole Parquet file: {cause(error)}") from None


def chunked(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk, characters = [], 0
    for row in rows:
        chunk.append(row)
        characters += sum(len(cell) for cell in row.cells.values() if isinstance(cell, str))
        if len(chunk) == CHUNK_ROWS or characters > CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _parquet(path: Path, reading: Reading) -> tuple[Iterator[Row], Schema]:
    table = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
    declared: Schema = {}

    def rows() -> Iterator[Row]:
        schema = table.collect_schema()
        with at(path):
            declared.update(zip(reading.names(schema.names()), schema.dtypes(), strict=True))
        found = (row for batch in table.collect_batches(chunk_size=CHUNK_ROWS) for row in batch.iter_rows())
        yield from (Row(number, dict(zip(declared, row, strict=True))) for number, row in enumerate(found, 1))

    return rows(), declared


def with_texts(rows: Iterable[Row], name: object, texts: list[str]) -> Iterator[Row]:
    for row in rows:
        for column in texts:
            if isinstance(cell := row.cells[column], list | dict | bytes):
                raise HalluscopeError(f"{name}, line {row.line}: '{column}' holds a {type(cell).__name__}, not text.")
            if len(text := as_text(cell)) > MOST_CHARACTERS:
                raise HalluscopeError(
                    f"{name}, line {row.line}: '{column}' has {len(text):,} characters, and the limit is "
                    f"{MOST_CHARACTERS:,}. Split it into paragraphs."
                )
            row.cells[column] = text
        try:
            "".join(map(as_text, row.cells.values())).encode()
        except ValueError:
            raise HalluscopeError(f"{name}, line {row.line}: a text has half of a character (a surrogate).") from None
        yield row


def _without_blank_end(rows: Iterable[Row]) -> Iterator[Row]:
    blank: Row | None = None
    count = 0
    for row in rows:
        if all(map(is_blank, row.cells.values())):
            blank, count = blank or row, count + 1
            continue
        if blank:
            yield from (Row(blank.line + step, blank.cells) for step in range(count))
        blank, count = None, 0
        yield row


def _kind(cell: object) -> str:
    """A number too long for a float would lose digits, so it counts as text."""
    return "str" if isinstance(cell, int) and abs(cell) > 2**53 else type(cell).__name__
