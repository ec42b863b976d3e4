"""The address of the sentences behind a number. A sentence is behind it if it has every tag of the address."""

from collections.abc import Iterable
from urllib.parse import urlencode

from halluscope.aggregate.display import Row, Tag

NAMING = ["model", "original", "direction", "resource", "side", "perturbation", "language"]
NAMING += ["variant", "set", "method", "bin"]
WITH_TOTALS = ["pool", "position"]


def address(study: str, row: Row, tags: Iterable[Tag]) -> str:
    """For a cell in a row of a stored table, whose naming columns are tags too."""
    named = [(name, row[name]) for name in NAMING if name in row]
    named += [(name, row[name]) for name in WITH_TOTALS if row.get(name, "all") != "all"]
    shared = [("directions", "shared")] * ("directions" in row)
    return f"#sentences?{urlencode([('study', study), *named, *shared, *tags])}"
