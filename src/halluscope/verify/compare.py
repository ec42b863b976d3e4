"""Names each way in which a stored table differs from what it should hold."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import polars as pl

from halluscope.errors import cause

ROUNDING = 1e-9
KEYS = [
    *["table", "study", "model", "variant", "original", "dataset", "direction", "side", "resource", "language"],
    *["method", "set", "bin", "step", "id"],
    *["perturbation", "sample", "samples", "pool", "token_id", "position"],
    *["trait", "among", "score", "group", "measure"],
]
MOST_SHOWN = 70  # Characters of a value


def key_of(table: pl.DataFrame) -> list[str]:
    """The columns that tell a table's rows apart."""
    names = KEYS + ["kind"] * ("original" in table)
    return [name for name in names if name in table and not (name == "resource" and "direction" in table)]


def checked(place: str, check: Callable[[], Iterable[str]]) -> list[str]:
    """A check's disagreements, each with its place. A check that cannot be made is one too."""
    try:
        return [f"{place}: {found}" for found in check()]
    except Exception as error:  # A missing or altered file can fail in any library that reads it.
        return [f"{place}: cannot be checked: {cause(error)[:300]}"]


def differences(
    stored: pl.DataFrame, expected: pl.DataFrame, key: Sequence[str], tolerances: Mapping[str, float] = {}
) -> Iterator[str]:
    """Rows are matched by key, and compared in the columns of `expected`."""
    yield from (f"the column {name} is missing" for name in expected.columns if name not in stored.columns)
    stored = stored.cast({name: expected.schema[name] for name in key})
    keys, wanted = stored.select(key), expected.select(key)
    for rows, problem in (
        (wanted.join(keys, on=key, how="anti", nulls_equal=True, maintain_order="left"), "is missing"),
        (keys.join(wanted, on=key, how="anti", nulls_equal=True, maintain_order="left"), "should not be there"),
        (keys.filter(keys.is_duplicated()).unique(maintain_order=True), "is there more than once"),
    ):
        yield from (f"{_row(row)} {problem}" for row in rows.iter_rows(named=True))
    both = expected.join(stored, on=key, suffix=":stored", nulls_equal=True, maintain_order="left")
    for name in expected.columns:
        if f"{name}:stored" in both.columns:
            ours, theirs = both[name], both[f"{name}:stored"]
            unequal = both.filter(~_agree(ours, theirs, tolerances.get(name, ROUNDING)))
            for row in unequal.select(*key, name, theirs.name).iter_rows(named=True):
                yield f"{_row({part: row[part] for part in key})}: {mismatch(name, row[theirs.name], row[name])}"


def mismatch(name: str, stored: object, expected: object) -> str:
    was, should = _shown(stored), _shown(expected)
    if max(len(was), len(should)) > MOST_SHOWN:
        same = next(
            (i for i, (a, b) in enumerate(zip(was, should, strict=False)) if a != b), min(len(was), len(should))
        )
        start = max(0, same - MOST_SHOWN // 3)
        was, should = (f"...{text[start : start + MOST_SHOWN]}..." for text in (was, should))
    return f"{name} is {was}, and should be {should}"


def _agree(ours: pl.Series, theirs: pl.Series, tolerance: float) -> pl.Series:
    """A TSV's cells are text. Those that should be numbers are read as such, so 5 and 5.0 agree."""
    if not ours.dtype.is_numeric():
        return ours.cast(theirs.dtype, strict=False).eq_missing(theirs) & (ours.is_null() == theirs.is_null())
    gap = (ours.cast(pl.Float64) - theirs.cast(pl.Float64, strict=False)).abs()
    return (gap <= tolerance).fill_null(ours.is_null() & theirs.is_null())


def _row(key: Mapping[str, object]) -> str:
    """Names come from the files, so a character that would steer the terminal is spelled out."""
    words = (f"sentence {value}" if name == "id" else str(value) for name, value in key.items() if value is not None)
    return repr(" ".join(words))[1:-1]


def _shown(value: object) -> str:
    return "empty" if value is None else repr(value)
