"""Reads the files of a corpus, as its makers lay them out."""

import gzip
import html
import re
import tarfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from halluscope.errors import HalluscopeError, cause
from halluscope.fetch.download import fetch_metric_file
from halluscope.fetch.segments import tar_members
from halluscope.settings import Bitext, MetricFile
from halluscope.text import require_aligned, split_lines

SPLITS = ["train", "validation", "test"]
IWSLT_TESTS = ["TED.dev2010", "TEDX.dev2012", "TED.tst2010", "TED.tst2011", "TED.tst2012"]
# For each split, its archives, and in each the files of German and English
ARCHIVED = {
    "iwslt14": {
        "train": [("de-en.tgz", "de-en/train.tags.de-en.{lang}")],
        "test": [("de-en.tgz", f"de-en/IWSLT14.{name}.de-en.{{lang}}.xml") for name in IWSLT_TESTS],
    },
    "wmt16": {
        "train": [
            ("de-en.tgz", "europarl-v7.de-en.{lang}"),
            ("training-parallel-commoncrawl.tgz", "commoncrawl.de-en.{lang}"),
            ("training-parallel-nc-v11.tgz", "training-parallel-nc-v11/news-commentary-v11.de-en.{lang}"),
        ],
        "validation": [("dev.tgz", "dev/newstest2015-deen-{side}.{lang}.sgm")],
        "test": [("test.tgz", "test/newstest2016-deen-{side}.{lang}.sgm")],
    },
}
SIDES = {"de": "src", "en": "ref"}
SEGMENT = re.compile(r"<seg\b[^>]*>(.*)</seg>")
TALK_FACT, TALK_TEXT = re.compile(r"<(url|talkid|keywords)>"), re.compile(r"</?(title|description)>")

Sides = tuple[list[str], list[str]]


def read_splits(corpus: Bitext) -> dict[str, Sides]:
    """In the order of its languages. IWSLT has no validation set yet."""
    if corpus.kind in ARCHIVED:
        return {split: _archived(corpus, parts) for split, parts in ARCHIVED[corpus.kind].items()}
    return {
        split: _aligned({(own := corpus.files[f"{split}.{code}"]).name: _plain(own) for code in corpus.languages})
        for split in SPLITS
    }


def _plain(file: MetricFile) -> list[str]:
    def lines(path: Path, place: object) -> list[str]:
        try:
            return split_lines(
                gzip.decompress(path.read_bytes()) if file.name.endswith(".gz") else path.read_bytes(), place
            )
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise HalluscopeError(f"cannot unpack {place}: {cause(error)}") from None

    return lines(fetch_metric_file(file, lines), file.name)


def _archived(corpus: Bitext, parts: list[tuple[str, str]]) -> Sides:
    german, english = [], []
    for archive, pattern in parts:
        names = [pattern.format(lang=code, side=SIDES[code]) for code in corpus.languages]
        path = fetch_metric_file(corpus.files[archive], lambda path, place: _members(path, [], place))
        found = _members(path, names, corpus.files[archive].url or path)
        first, second = _aligned({name: list(_texts(name, split_lines(found[name], name))) for name in names})
        german += first
        english += second
    return german, english


def _members(path: Path, names: list[str], place: object) -> dict[str, bytes]:
    try:
        found = tar_members(path, names)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise HalluscopeError(f"cannot unpack {place}: {cause(error)}") from None
    if missing := [name for name in names if name not in found]:
        raise HalluscopeError(f"{place} has no {missing[0]}.")
    return found


def _texts(name: str, lines: list[str]) -> Iterable[str]:
    if name.endswith((".xml", ".sgm")):  # Neither is well-formed.
        return (html.unescape(found[1]) for line in lines if (found := SEGMENT.search(line)))
    if ".tags." in name:
        return (TALK_TEXT.sub("", line) for line in lines if not TALK_FACT.search(line))
    return lines


def _aligned(files: dict[str, list[str]]) -> Sides:
    (one, first), (other, second) = files.items()
    require_aligned(one, len(first), other, len(second))
    return first, second
