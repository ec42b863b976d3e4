"""Versions that decide what is computed again and what can be read."""

from halluscope.errors import HalluscopeError

# Raise a stage's version whenever a change to the code would change the stage's output.
STAGE_VERSIONS = {
    "segments": 1,
    "corpus": 1,
    "train": 1,
    "preflight": 1,
    "convert": 1,
    "translate": 1,
    "clean": 1,
    "transcribe": 1,
    "perturb": 1,
    "trial": 1,
    "lexical": 1,
    "labse": 1,
    "alti": 1,
    "comet": 1,
    "cometkiwi": 1,
    "alignment": 2,
    "traits": 1,
    "detect": 1,
    "aggregate": 1,
    "report": 1,
}

# The layout of stored results. A change needs migrations in `tables.scan_tables` and `provenance.read_provenance`.
FORMAT_VERSION = 1


def require_readable(path: object, found: int) -> None:
    if found > FORMAT_VERSION:
        raise HalluscopeError(
            f"{path} has format {found}, and this Halluscope reads up to {FORMAT_VERSION}. Upgrade it."
        )
