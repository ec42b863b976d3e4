"""Finding a table's header, and naming its columns."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from halluscope.errors import HalluscopeError

Cells = dict[str, Any]
MOST_TITLE_ROWS = 1000


class Row(NamedTuple):
    line: int
    cells: Cells


class Reading(NamedTuple):
    """What to look for in a file."""

    columns: dict[str, str]
    """The columns that it must have, each with what to do if it does not. They are read as text."""
    encoding: str | None = None
    sheet: str | None = None

    def is_header(self, cells: Iterable[object]) -> bool:
        return {*map(_folded, self.columns)} <= {*map(_folded, cells)}

    def names(self, header: Sequence[object]) -> list[str]:
        """A name for each column, and no two alike. The wanted ones are spelled as they were asked for."""
        names = [str(cell).strip() if cell is not None else "" for cell in header]
        for wanted in self.columns:
            found = [name for name in names if name == wanted] or [n for n in names if _folded(n) == _folded(wanted)]
            if len(found) != 1:
                raise HalluscopeError(f"two columns are named '{wanted}'.") if found else self.missing([header])
            names[names.index(found[0])] = wanted
        distinct: list[str] = []
        for place, name in enumerate(names, 1):
            distinct.append(unused(name or unnamed(place), distinct))
        return distinct

    def missing(self, rows: Iterable[Sequence[object]]) -> HalluscopeError:
        """The error, from the row that comes nearest to being the header."""

        def lacking(row: Sequence[object]) -> list[str]:
            return [name for name in self.columns if _folded(name) not in map(_folded, row)]

        filled = ([cell for cell in row if not is_blank(cell)] for row in rows)
        nearest = min(filter(None, filled), key=lambda row: (len(lacking(row)), len(row) < 2), default=None)
        if not nearest:
            return HalluscopeError("it is empty.")
        names, found = lacking(nearest), ", ".join(repr(str(cell)[:30]) for cell in nearest[:20])
        advice = " ".join(dict.fromkeys(self.columns[name] for name in names))
        return HalluscopeError(f"no column is named {' or '.join(map(repr, names))}. Found {found}. {advice}".strip())


def unnamed(place: int) -> str:
    return f"column_{place}"


def unused(name: str, taken: Sequence[str]) -> str:
    return name if name not in taken else unused(f"{name}_", taken)


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _folded(name: object) -> str:
    return "".join(str(name).split()).casefold()
