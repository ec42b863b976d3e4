"""Writing a table in the format that its file's suffix names. Text stays text in each."""

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from math import isfinite, isnan
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
from pydantic_core import to_json
lazy from xlsxwriter import Workbook
lazy from xlsxwriter.exceptions import FileCreateError

from halluscope.errors import HalluscopeError
from halluscope.files import atomic
from halluscope.sheets.header import Cells, is_blank
from halluscope.tables import Schema

Chunks = Iterable[list[Cells]]
FORMULA = re.compile(r"\s*(=|[-+@](?![\d.,]*$))")
SHEET_ROWS, CELL_CHARACTERS = 2**20 - 1, 2**15 - 1


def require_writable(path: Path, inputs: Sequence[Path], rows: int = 0, also: Sequence[str] = ()) -> None:
    if path.suffix.lower() not in (suffixes := [*WRITERS, *also]):
        raise HalluscopeError(f"{path}: its suffix must be one of {' '.join(suffixes)}, which picks the format.")
    if path.is_dir():
        raise HalluscopeError(f"{path} is a folder. Name a file.")
    if path.exists() and any(own.exists() and path.samefile(own) for own in inputs):
        raise HalluscopeError(f"{path} is the input, which is never overwritten. Name another file.")
    if path.suffix.lower() == ".xlsx" and rows > SHEET_ROWS:
        raise HalluscopeError(f"{path}: a sheet holds {SHEET_ROWS:,} rows, not {rows:,}. Choose another format.")


def write_file(path: Path, schema: Schema, chunks: Chunks) -> None:
    """A cell that a row lacks is empty."""
    with atomic(path) as partial:
        partial.touch()  # Fail before the first chunk is computed.
        WRITERS[path.suffix.lower()](partial, schema, chunks)


def as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None or (isinstance(cell, float) and isnan(cell)):
        return ""
    return _json(cell).decode() if isinstance(cell, bool | list | dict | bytes) else str(cell)


def _json(value: object) -> bytes:
    return to_json(value, inf_nan_mode="null", bytes_mode="base64", fallback=str)


def _delimited(separator: str) -> Callable[[Path, Schema, Chunks], None]:
    def guarded(cell: object) -> str:
        """A spreadsheet takes a leading apostrophe to mean that no formula follows."""
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else as_text(cell)

    def write(path: Path, schema: Schema, chunks: Chunks) -> None:
        with path.open("w", newline="") as file:
            table = csv.writer(file, delimiter=separator)
            table.writerow(map(guarded, schema))
            table.writerows([guarded(row.get(name)) for name in schema] for chunk in chunks for row in chunk)

    return write


def _json_lines(path: Path, schema: Schema, chunks: Chunks) -> None:
    with path.open("wb") as file:
        file.writelines(_json({name: row.get(name) for name in schema}) + b"\n" for chunk in chunks for row in chunk)


def _parquet(path: Path, schema: Schema, chunks: Chunks) -> None:
    def typed(cell: Any, dtype: object) -> Any:
        if dtype == pl.String:
            return None if cell is None else as_text(cell)
        return None if is_blank(cell) else cell

    with TemporaryDirectory() as folder:
        parts: list[Path] = []
        for chunk in chunks:
            parts.append(Path(folder, str(len(parts))))
            columns = {name: [typed(row.get(name), dtype) for row in chunk] for name, dtype in schema.items()}
            pl.DataFrame(columns, schema).write_parquet(parts[-1])
        pl.scan_parquet(parts, glob=False).sink_parquet(path, row_group_size=2**14)


def _workbook(path: Path, schema: Schema, chunks: Chunks) -> None:
    book = Workbook(path, {"constant_memory": True, "use_zip64": True, "remove_timezone": True})
    sheet, header, text = book.add_worksheet(), book.add_format({"bold": True}), book.add_format({"num_format": "@"})
    times: dict[type, str] = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}
    formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in times.items()}
    sheet.freeze_panes(1, 0)
    for column, (name, dtype) in enumerate(schema.items()):
        sheet.set_column(column, column, 40 if dtype == pl.String else 14)
        sheet.write_string(0, column, name, header)
        if isinstance(dtype, pl.Enum):
            sheet.data_validation(1, column, SHEET_ROWS, column, {"validate": "list", "source": list(dtype.categories)})
    number = 0
    for number, row in enumerate((row for chunk in chunks for row in chunk), 1):
        for column, cell in enumerate(map(row.get, schema)):
            if type(cell) in formats or (isinstance(cell, int | float) and abs(cell) < 1e15 and isfinite(cell)):
                sheet.write(number, column, cell, formats.get(type(cell)))
            elif len(words := as_text(cell)) > CELL_CHARACTERS:
                raise HalluscopeError(f"row {number} has a cell too long for a sheet. Choose another format.")
            elif words:
                sheet.write_string(number, column, words, text)
    sheet.autofilter(0, 0, number, len(schema) - 1)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None


WRITERS = {
    ".csv": _delimited(","),
    ".tsv": _delimited("\t"),
    ".jsonl": _json_lines,
    ".parquet": _parquet,
    ".xlsx": _workbook,
}
