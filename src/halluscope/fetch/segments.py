"""Turns a direction's parallel files into its table of segments."""

import tarfile
from pathlib import Path, PurePosixPath

import polars as pl

from halluscope.errors import HalluscopeError, cause
from halluscope.inputs import Inputs
from halluscope.settings import Parallel
from halluscope.text import split_lines


def read_segments(parallel: Parallel, archive: Path | None) -> pl.DataFrame:
    """A segment's id is its line number, counted from 1 through the files in order."""
    names, inputs = parallel.sources + parallel.references, Inputs()
    lines = _unpack(archive, names) if archive else {digest: inputs.lines(digest) for digest in names}
    for name, expected in zip(names, parallel.lines * 2, strict=True):
        if len(lines[name]) != expected:
            raise HalluscopeError(f"{name} in {archive} has {len(lines[name])} lines, not {expected}.")
    sides = {"source": parallel.sources, "reference": parallel.references}
    texts = {side: [line for name in files for line in lines[name]] for side, files in sides.items()}
    return (
        pl.DataFrame(texts)
        .head(parallel.size)
        .with_row_index("id", offset=1)
        .with_columns(dataset=pl.lit(parallel.dataset), direction=pl.lit(parallel.direction))
    )


def _unpack(archive: Path, names: list[str]) -> dict[str, list[str]]:
    lines = {}
    try:
        with tarfile.open(archive) as members:
            for member in members:
                name = str(PurePosixPath(member.name))
                if name in names and (file := members.extractfile(member)):
                    lines[name] = split_lines(file.read(), f"{name} in {archive}")
    except (tarfile.TarError, EOFError) as error:
        raise HalluscopeError(f"cannot unpack {archive}: {cause(error)}") from None
    if missing := [name for name in names if name not in lines]:
        raise HalluscopeError(f"{archive} has no {missing[0]}.")
    return lines
