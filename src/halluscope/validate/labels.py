"""Reads a labelled set: one of the two public ones, or a user's own."""

from collections.abc import Callable
from math import isfinite
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile, is_zipfile

import polars as pl

from halluscope.config.validation import OwnSet
from halluscope.errors import HalluscopeError, at, cause
from halluscope.fetch.download import fetch_metric_file
from halluscope.inputs import Inputs
from halluscope.plan.plan import Plan
from halluscope.sheets.delimited import read_delimited
from halluscope.sheets.header import Cells, Reading, is_blank
from halluscope.sheets.spool import Spool, read_file
from halluscope.tables import ROW, TEXTS, Schema, conform
from halluscope.tags import direction_of

# `severity` is 0 for no hallucination, and higher for a worse one.
LABELLED: Schema = {**ROW, **TEXTS, "translation": pl.String, "severity": pl.Float64, "oscillation": pl.Boolean}
HALOMI_FILE = "halomi_core.tsv"
KINDS = ["repetitions", "strong-unsupport", "full-unsupport"]
WORDS = {"no": 0, "false": 0, "correct": 0, "incorrect": 0, "yes": 1, "true": 1, "hallucination": 1}


class Item(NamedTuple):
    direction: str
    source: str
    translation: str
    severity: float
    reference: str | None = None
    oscillation: bool | None = None


def fetch_labelled(plan: Plan, name: str) -> pl.DataFrame:
    entry, file = plan.config.labelled_sets[name], plan.labelled[name]
    if isinstance(entry, OwnSet):
        return read_own(Inputs().locate(str(file.digest)), entry)
    read = read_halomi if entry.kind == "halomi" else read_guerreiro
    return read(fetch_metric_file(file, read), name)


def read_guerreiro(path: Path, name: object) -> pl.DataFrame:
    def item(cells: Cells) -> Item:
        found = [_severity(cells[kind]) for kind in KINDS]
        return Item("de-en", cells["src"], cells["mt"], max(found), cells["ref"], found[0] > 0)

    return _items(_public(path, name, ["src", "mt", "ref", *KINDS]), name, item)


def read_halomi(path: Path, name: object) -> pl.DataFrame:
    """The release's archive, or one of its tables. Translations of perturbed sources are left out."""

    def item(cells: Cells) -> Item | None:
        direction = str(direction_of(cells["src_lang"], cells["tgt_lang"]))
        found = Item(direction, cells["src_text"], cells["mt_text"], _severity(cells["class_hall"][:1]) - 1)
        return found if cells.get("perturbation", "natural") == "natural" else None

    with TemporaryDirectory() as folder:
        table = _unpacked(path, name, folder) if is_zipfile(path) else path
        return _items(_public(table, name, ["src_lang", "tgt_lang", "src_text", "mt_text", "class_hall"]), name, item)


def read_own(path: Path, entry: OwnSet) -> pl.DataFrame:
    needed = ["source", "translation", "label", *([] if entry.direction else ["direction"])]
    columns = {role: role for role in needed} | {str(role): name for role, name in entry.columns.items()}

    def item(cells: Cells) -> Item:
        own = {role: cells[name] for role, name in columns.items()}
        if len(codes := (entry.direction or own["direction"]).split("-")) != 2:
            raise HalluscopeError("a direction is two languages, such as en-de or en-pt_BR.")
        loops = _severity(own["oscillation"]) > 0 if "oscillation" in own else None
        direction, severity = str(direction_of(*codes)), _severity(own["label"])
        return Item(direction, own["source"], own["translation"], severity, own.get("reference"), loops)

    advice = "The entry's `columns` can name others, and its `direction` can stand for that column."
    reading = Reading(dict.fromkeys(columns.values(), advice), entry.encoding, entry.sheet)
    return _items(read_file(path, reading), path, item)


def _public(path: Path, name: object, columns: list[str]) -> Spool:
    return Spool(read_delimited(path, Reading(dict.fromkeys(columns, "Is it the published file?"))), name, columns)


def _unpacked(path: Path, name: object, folder: str) -> Path:
    try:
        with ZipFile(path) as archive:
            member = next(own for own in archive.namelist() if own.rpartition("/")[2] == HALOMI_FILE)
            return Path(archive.extract(member, folder))
    except (BadZipFile, StopIteration) as error:
        raise HalluscopeError(f"cannot unpack {HALOMI_FILE} from {name}: {cause(error)}") from None


def _items(table: Spool, name: object, item: Callable[[Cells], Item | None]) -> pl.DataFrame:
    """A row's `id` is its line."""
    rows = []
    for line, cells in table:
        with at(f"{name}, line {line}"):
            if not all(map(is_blank, cells.values())) and (found := item(cells)):
                rows.append({"model": "labelled", "dataset": "set", "id": line, **found._asdict()})
    labelled = conform(pl.DataFrame(rows, LABELLED), LABELLED)
    if (labelled["severity"] > 0).n_unique() < 2:
        raise HalluscopeError(f"{name} needs both hallucinations, and translations labelled 0.")
    return labelled


def _severity(label: str) -> float:
    word = label.strip().casefold()
    try:
        if (severity := float(WORDS.get(word, word))) >= 0 and isfinite(severity):
            return severity
    except ValueError:
        pass
    raise HalluscopeError(f"the label '{label}' is neither a number from 0 up, nor one of {', '.join(WORDS)}.")
