"""Readers for the files of public test sets. Each gives one side's texts, by their ids in the file."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree

lazy import sacrebleu

from halluscope.errors import HalluscopeError, cause
from halluscope.text import LINE_END, split_lines

Texts = dict[object, str | None]
"""None stands for a row that the set's makers leave out."""
Reader = Callable[[list[str], bool], Texts]
"""It gets a file's lines, and whether English is the side that is wanted."""

CSV_QUOTED = re.compile(r'"((?:[^"]*"")+[^"]*)"')


def plain(lines: list[str], english: bool) -> Texts:
    return dict(enumerate(lines))


def tico19(lines: list[str], english: bool) -> Texts:
    """A quotation mark is text, unless a cell is quoted with marks doubled inside it, or every cell is quoted."""
    kept, name = [line for line in lines if line.strip()], "sourceString" if english else "targetString"
    all_quoted = bool(kept) and kept[0].startswith('"')
    header, *rows = csv.reader(kept or [""], delimiter="\t", quoting=csv.QUOTE_ALL if all_quoted else csv.QUOTE_NONE)
    if name.lower() not in (names := [cell.strip().lower() for cell in header]):
        raise ValueError(f"its first line needs the column {name}, with tabs between the columns")
    column, texts = names.index(name.lower()), []
    for number, row in enumerate(rows, 2):
        if len(row) <= column or any(cell.strip() for cell in row[len(header) :]):
            raise ValueError(f"row {number} has {len(row)} cells, and the first has {len(header)}")
        quoted = None if all_quoted else CSV_QUOTED.fullmatch(row[column].strip())
        texts.append(quoted[1].replace('""', '"') if quoted else row[column].strip())
    return dict(enumerate(texts))


def tmx(lines: list[str], english: bool) -> Texts:
    def text(unit: ElementTree.Element) -> str:
        sides = {"en" in side.attrib.values(): "".join(side.itertext()) for side in unit.iter("tuv")}
        return _one_line(sides[english])

    return dict(enumerate(map(text, ElementTree.fromstring("\n".join(lines)).iter("tu"))))


def flores_plus(lines: list[str], english: bool) -> Texts:
    texts: Texts = {}
    for row in sorted(_records(lines), key=lambda row: int(row["id"])):
        if int(row["id"]) in texts:
            raise ValueError(f"the id {row['id']} is there twice")
        texts[int(row["id"])] = _one_line(row["text"])
    return texts


def wmt24pp(lines: list[str], english: bool) -> Texts:
    side = "source" if english else "target"
    return {i: None if row["is_bad_source"] else _one_line(row[side]) for i, row in enumerate(_records(lines))}


READERS: dict[str, Reader] = {reader.__name__: reader for reader in (plain, tico19, tmx, flores_plus, wmt24pp)}


def read_texts(layout: str, lines: list[str], english: bool, name: object) -> Texts:
    try:
        return READERS[layout](lines, english)
    except (LookupError, ValueError, TypeError, csv.Error, ElementTree.ParseError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else cause(error)
        raise HalluscopeError(f"{name} is not in the layout of {layout}: {problem}.") from None


def wmt_lines(archive: Path, name: str, pair: str) -> list[list[str]]:
    """A pair's source and first reference, as sacrebleu reads them. Its own cache is left alone."""
    known: Any = sacrebleu.DATASETS[name]
    sacrebleu.utils.sacrelogger.setLevel("ERROR")
    with TemporaryDirectory() as folder:
        # It unpacks by the suffix, and takes an absolute name as the place to work in.
        (link := Path(folder, known.data[0].rpartition("/")[2])).symlink_to(archive.absolute())
        ours = type(known)(f"{folder}/set", [link.as_uri()], langpairs={pair: known.langpairs[pair]}, **known.kwargs)
        try:
            files = [ours.get_source_file(pair), ours.get_reference_files(pair)[0]]
        except Exception as error:  # sacrebleu lets through those of tarfile and of its XML parser.
            problem = cause(error).replace(f"{folder}/set/raw/", "")
            raise HalluscopeError(f"{archive} is not the archive of {name}, with {pair}: {problem}") from None
        return [split_lines(Path(file).read_bytes(), f"{pair} in {archive}") for file in files]


def _records(lines: list[str]) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(lines, 1):
        try:
            yield from [json.loads(line)] if line.strip() else []
        except json.JSONDecodeError:
            raise ValueError(f"line {number} is not JSON") from None


def _one_line(text: str) -> str:
    return re.sub(LINE_END, " ", text).strip()
