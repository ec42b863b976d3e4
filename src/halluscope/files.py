"""Writing files whole or not at all, and naming content by its digest."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic_core import to_jsonable_python


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a place for a file or folder, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        if not (partial.is_dir() and path.is_dir()):  # Else another job has just made the same folder.
            partial.replace(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(to_jsonable_python(value), indent=2) + "\n")


def canonical_json(value: object) -> str:
    """The same text for the same value, in whatever order its keys were given."""
    return json.dumps(to_jsonable_python(value), sort_keys=True)


def value_digest(value: object) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
