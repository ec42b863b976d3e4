"""Excel's xlsx."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from halluscope.errors import HalluscopeError, at, cause, named
from halluscope.sheets.header import MOST_TITLE_ROWS, Reading, Row

MOST_UNPACKED_MB = 1000


def read_workbook(path: Path, reading: Reading) -> Iterator[Row]:
    warnings.filterwarnings("ignore", module="openpyxl")  # Of styles and extensions that it leaves out
    with at(path):
        try:
            with ZipFile(path) as packed:
                if sum(member.file_size for member in packed.infolist()) > MOST_UNPACKED_MB * 1e6:
                    raise HalluscopeError(f"it unpacks to over {MOST_UNPACKED_MB:,} MB, the limit. Save it as CSV.")
            with (
                closing(load_workbook(path, read_only=True, data_only=True)) as values,
                closing(load_workbook(path, read_only=True)) as formulas,
            ):
                sheets = {sheet.title: (sheet, formulas[sheet.title]) for sheet in values.worksheets}
                yield from _table(sheets, reading)
        except HalluscopeError, OSError:
            raise
        except Exception as error:  # A broken file can fail in any of several libraries.
            raise HalluscopeError(f"this is not a whole xlsx file without a password: {cause(error)}") from None


def _table(sheets: dict[str, Any], reading: Reading) -> Iterator[Row]:
    if reading.sheet:
        sheets = {reading.sheet: named("sheet", reading.sheet, sheets)}
    tops = {title: list(islice(_cells(*sheet), MOST_TITLE_ROWS)) for title, sheet in sheets.items()}
    if not (titles := [title for title, top in tops.items() if any(map(reading.is_header, top))]):
        raise reading.missing(row for top in tops.values() for row in top)
    if len(titles) > 1:
        raise HalluscopeError(f"the sheets {', '.join(map(repr, titles))} each have a table. Choose one with --sheet.")
    rows = enumerate(_cells(*sheets[titles[0]]), 1)
    header = next(cells for _, cells in rows if reading.is_header(cells))
    names = reading.names(header)
    for number, cells in rows:
        if len(cells) > len(names):
            names = reading.names(header + [None] * (len(cells) - len(header)))
        yield Row(number, dict(zip(names, cells + [None] * (len(names) - len(cells)), strict=True)))


def _cells(values: Any, formulas: Any) -> Iterator[list[Any]]:
    """A formula gives its value. One that has none, or fails, was most likely meant as text, as `- Yes` is."""
    for sheet in values, formulas:
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the table.
    for found, typed in zip(values.iter_rows(), formulas.iter_rows(values_only=True), strict=True):
        cells = (
            text if cell.data_type == "e" or (cell.value is None and cell.data_type == "n") else cell.value
            for cell, text in zip(found, typed, strict=True)
        )
        yield [unescape(cell).replace("\r\n", "\n") if isinstance(cell, str) else cell for cell in cells]
