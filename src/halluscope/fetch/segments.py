"""Turns a direction's parallel files into its table of segments."""

import tarfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import polars as pl

from halluscope.errors import HalluscopeError, cause
from halluscope.fetch.hub import fetch_dataset_files
from halluscope.fetch.layouts import Texts, read_texts, wmt_lines
from halluscope.inputs import Inputs
from halluscope.settings import Parallel
from halluscope.tables import TEXTS
from halluscope.text import split_lines


class File(NamedTuple):
    place: object
    lines: list[str]


def read_segments(parallel: Parallel, archive: Path | None) -> pl.DataFrame:
    """A segment's id is its row's number, counted from 1 through the files in order. Bad rows leave gaps."""
    files, origin = _files(parallel, archive)
    layout = "plain" if parallel.layout == "wmt" else parallel.layout
    english = [code == "en" for code in parallel.direction.split("-")]
    rows: list[tuple[str | None, ...]] = []
    for *names, expected in zip(parallel.sources, parallel.references, parallel.lines, strict=True):
        pair = [files[name] for name in names]
        texts = [read_texts(layout, file.lines, side, file.place) for file, side in zip(pair, english, strict=True)]
        _require_parallel(pair, texts, expected if parallel.counted else None)
        rows += zip(*(side.values() for side in texts), strict=True)
    kept = pl.DataFrame(rows, TEXTS, orient="row").with_row_index("id", offset=1).drop_nulls()
    if kept.is_empty():
        raise HalluscopeError(f"{files[parallel.sources[0]].place} has no sentences.")
    return kept.head(parallel.limit or kept.height).with_columns(
        dataset=pl.lit(parallel.dataset), direction=pl.lit(parallel.direction), rows=len(rows), origin=pl.lit(origin)
    )


def _require_parallel(files: list[File], texts: list[Texts], expected: int | None) -> None:
    for file, side in zip(files, texts, strict=True):
        if expected and len(side) != expected:
            raise HalluscopeError(f"{file.place} has {len(side)} lines, not {expected}.")
    if texts[0].keys() != texts[1].keys():
        raise HalluscopeError(
            f"{files[0].place} and {files[1].place} do not hold the same sentences: "
            f"they have {len(texts[0])} and {len(texts[1])}, and share {len(texts[0].keys() & texts[1].keys())} ids."
        )


def _files(parallel: Parallel, archive: Path | None) -> tuple[dict[str, File], str | None]:
    """Also the archive's checksum or the hub's commit, if they were fetched."""
    names = list(dict.fromkeys(parallel.sources + parallel.references))
    if parallel.test_set:
        archive = archive or Inputs().locate(names[0].split()[0])
        sides = zip(names, wmt_lines(archive, *parallel.test_set), strict=True)
        return {name: File(f"{name.partition(' ')[2]} in {archive}", lines) for name, lines in sides}, parallel.archive
    if archive:
        return _unpack(archive, names), parallel.archive
    if parallel.hub:
        folder = fetch_dataset_files(parallel.hub, names)
        found, origin = {name: folder / name for name in names}, f"{parallel.hub.hub}@{folder.name}"
    else:
        found, origin = dict(zip(names, map(Inputs().locate, names), strict=True)), None
    return {name: File(path, split_lines(path.read_bytes(), path)) for name, path in found.items()}, origin


def tar_members(archive: Path, names: list[str]) -> dict[str, bytes]:
    """Those of the names that it has. The whole archive is read."""
    with tarfile.open(archive) as members:
        return {
            name: file.read()
            for member in members
            if (name := str(PurePosixPath(member.name))) in names and (file := members.extractfile(member))
        }


def _unpack(archive: Path, names: list[str]) -> dict[str, File]:
    try:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                contents = {name: zipped.read(name) for name in zipped.namelist() if name in names}
        else:
            contents = tar_members(archive, names)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise HalluscopeError(f"cannot unpack {archive}: {cause(error)}") from None
    if missing := [name for name in names if name not in contents]:
        raise HalluscopeError(f"{archive} has no {missing[0]}.")
    return {name: File(place := f"{name} in {archive}", split_lines(data, place)) for name, data in contents.items()}
