"""Runs a typed function as a job's command line."""

import argparse
import atexit
import gc
import inspect
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import get_origin, get_type_hints

from pydantic import BaseModel, TypeAdapter

from halluscope.console import stopping_on_mistakes


def run_job(main: Callable[..., None]) -> None:
    """Each parameter is an option. Settings come as JSON, and an option left empty is None."""
    collect_garbage_seldom()
    types = get_type_hints(main)
    names = list(inspect.signature(main).parameters)
    parser = argparse.ArgumentParser(description=sys.modules[main.__module__].__doc__, fromfile_prefix_chars="@")
    for name in names:
        nargs = "*" if get_origin(types[name]) is list else "?"
        parser.add_argument(f"--{name.replace('_', '-')}", nargs=nargs, required=True)
    given = vars(parser.parse_args())
    warnings.filterwarnings("ignore", "Recommended: pip install sacremoses")  # Marian never calls it.
    with stopping_on_mistakes():
        main(**{name: _parse(given[name], types[name]) for name in names})


def collect_garbage_seldom() -> None:
    """Importing torch, or building a large DAG, makes millions of lasting objects, which are slow to search."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _parse(value: str | list[str] | None, expected: type) -> object:
    if isinstance(expected, type) and issubclass(expected, BaseModel):
        return expected.model_validate_json(str(value))
    return TypeAdapter(expected).validate_python(value)


def read_record[Record: BaseModel](kind: type[Record], path: Path) -> Record:
    return kind.model_validate_json(path.read_bytes())
