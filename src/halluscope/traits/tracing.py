"""Finds hallucinations among the targets of a training corpus, which is read block by block."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl
from xopen import xopen

from halluscope.errors import HalluscopeError, cause
from halluscope.text import require_aligned
from halluscope.words import plain

BLOCK_BYTES = 2**22
MATCHES = {"key": pl.String, "line": pl.Int64, "corpus_source": pl.String, "corpus_target": pl.String}


class Corpus(NamedTuple):
    target: Path
    source: Path | None = None
    columns: tuple[int, int] | None = None
    """If `target` holds whole pairs with tabs between: the places of the source and the target, from 1."""


class Traced(NamedTuple):
    matches: pl.DataFrame
    """Each hallucination's row with each pair that it matches, and how many `matches` it has in all."""
    lines: int


def trace(hallucinations: pl.DataFrame, corpus: Corpus, most: int) -> Traced:
    """Texts match if their letters and digits do, in any case. Each keeps its first `most` pairs."""
    keyed = hallucinations.with_columns(key=_key(pl.col("translation"))).filter(pl.col("key") != "")
    keys, lines = keyed.select("key").unique(), 0
    kept, counts = pl.DataFrame(schema=MATCHES), pl.DataFrame(schema={"key": pl.String, "matches": pl.Int64})
    for block in _blocks(corpus.target):
        lines += block.height
        pairs = _pairs(block, corpus).lazy().with_columns(key=_key(pl.col("corpus_target")))
        found = pairs.join(keys.lazy(), on="key", how="semi", maintain_order="left").select(*MATCHES).collect()
        if found.height:
            # A slice of a block's texts would keep the whole block in memory.
            first = pl.concat([kept, found]).filter(pl.int_range(pl.len()).over("key") < most)
            kept = pl.concat([kept, pl.DataFrame(first.slice(kept.height).rows(), MATCHES, orient="row")])
            counts = pl.concat([counts, found.select("key", matches=pl.lit(1, pl.Int64))]).group_by("key").sum()
            counts = pl.DataFrame(counts.rows(), counts.schema, orient="row")
    if corpus.source:
        kept = _with_sources(kept, corpus.source, corpus.target, lines)
    return Traced(keyed.join(counts, on="key").join(kept, on="key").drop("key"), lines)


def _key(text: pl.Expr) -> pl.Expr:
    return plain(text, "")


def _pairs(block: pl.DataFrame, corpus: Corpus) -> pl.DataFrame:
    if not corpus.columns:
        return block.select("line", corpus_source=pl.lit(None, pl.String), corpus_target="text")
    cells = pl.col("text").str.split("\t").list
    if (short := block.filter(cells.len() < max(corpus.columns), pl.col("text").str.contains(r"\S"))).height:
        raise HalluscopeError(f"{corpus.target}, line {short['line'][0]}: it has no column {max(corpus.columns)}.")
    source, target = (cells.get(column - 1, null_on_oob=True) for column in corpus.columns)
    return block.select("line", corpus_source=source, corpus_target=target)


def _with_sources(matches: pl.DataFrame, source: Path, target: Path, target_lines: int) -> pl.DataFrame:
    texts: dict[int, str] = {}
    lines = 0
    for block in _blocks(source):
        lines += block.height
        texts.update(block.join(matches, on="line", how="semi").rows())
    require_aligned(source, lines, target, target_lines)
    return matches.with_columns(corpus_source=pl.Series([texts[line] for line in matches["line"]], dtype=pl.String))


def _blocks(path: Path) -> Iterator[pl.DataFrame]:
    """Numbered lines, which only LF ends. A mined corpus has broken bytes, so those do not stop the search."""
    start = 1
    try:
        with xopen(path, "rb", threads=0) as file:
            while data := file.read(BLOCK_BYTES):
                rest = file.readline(BLOCK_BYTES)
                _require_lines(path, data, rest, start)
                lines = pl.Series([(data + rest).decode(errors="replace").removesuffix("\n")]).str.split("\n")[0]
                texts = lines.str.strip_chars_end("\r").str.strip_chars_start("\ufeff")
                yield pl.DataFrame({"line": pl.int_range(start, start + len(texts), eager=True), "text": texts})
                start += len(texts)
    except HalluscopeError:
        raise
    except Exception as error:  # Each compression has errors of its own.
        raise HalluscopeError(f"cannot read {path}: {getattr(error, 'strerror', None) or cause(error)}") from None


def _require_lines(path: Path, data: bytes, rest: bytes, start: int) -> None:
    if start == 1 and (b"\0" in data[:1000] or data.startswith((b"\xff\xfe", b"\xfe\xff"))):
        raise HalluscopeError(f"{path} is UTF-16, an archive or not text. Give UTF-8, plain or compressed.")
    if start == 1 and b"\r" in data.strip() and b"\n" not in data.strip():
        raise HalluscopeError(f"{path} ends its lines with CR alone. Save it with LF or CRLF line ends.")
    if len(rest) == BLOCK_BYTES:
        raise HalluscopeError(f"{path} has a line of over {BLOCK_BYTES // 2**20} MB, which is no sentence.")
