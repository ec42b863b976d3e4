"""`halluscope check`: the suspect lines of a file of translations."""

import sys
import time
from argparse import Namespace
from collections import Counter, deque
from collections.abc import Callable, Iterator
from datetime import timedelta
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple

from halluscope.aggregate import display, rates
from halluscope.console import for_terminal, wrapped
from halluscope.errors import HalluscopeError
from halluscope.files import atomic
from halluscope.languages import Direction, covers
from halluscope.risk.checker import TEXTS, Checker
from halluscope.risk.verdicts import CHECKED
from halluscope.sheets.header import Cells, Reading, is_blank, unused
from halluscope.sheets.lines import read_aligned
from halluscope.sheets.spool import Spool, read_file
from halluscope.sheets.writing import require_writable, write_file
from halluscope.tags import direction_of
from halluscope.traits.language import identifies
lazy from halluscope.report.checked import CheckedPage

TOO_MANY = 1
PROGRESS_SECONDS = 10
PAGE = ".html"


class Suspect(NamedTuple):
    risk: float
    line: int
    reason: str | None
    source: str
    translation: str


class Tally:
    def __init__(self, show: int) -> None:
        self.total = self.flagged = 0
        self.reasons: Counter[str] = Counter()
        self.worst: list[Suspect] = []
        self._show = show

    def add(self, line: int, source: str, translation: str, found: Cells) -> None:
        self.total, self.flagged = self.total + 1, self.flagged + bool(found["hallucination"])
        self.reasons.update(found["reason"].split(", ") if found["reason"] else [])
        suspect = Suspect(found["risk"], line, found["reason"], source, found["marked"] or translation)
        self.worst = nlargest(self._show, [*self.worst, suspect], key=lambda own: own.risk)


def check(options: Namespace) -> int:
    direction, inputs = direction_of(options.src_lang, options.tgt_lang), _inputs(options)
    require_writable(options.out, inputs, also=[PAGE])
    table, texts = _read(options, direction)
    require_writable(options.out, inputs, table.height, [PAGE])
    checker, tally = Checker(direction, options.encoder, options.toxicity), Tally(options.show)
    names = {name: unused(f"input_{name}", list(table.schema)) if name in CHECKED else name for name in table.schema}
    page = CheckedPage(direction, checker.lists) if options.out.suffix.lower() == PAGE else None

    def checked() -> Iterator[list[Cells]]:
        progress = _progress(table.height)
        for chunk in table.chunks():
            pairs = [(row.cells[texts[0]], row.cells[texts[1]]) for row in chunk]
            rows = checker.check(pairs).to_dicts()
            for (line, cells), pair, found in zip(chunk, pairs, rows, strict=True):
                if not all(map(is_blank, pair)):  # Such a row is in no rate.
                    for reader in filter(None, [tally, page]):
                        reader.add(line, *pair, found)
                found.update({own: cells.get(name) for name, own in names.items()})
            progress(len(rows))
            yield rows

    if page:
        with atomic(options.out) as partial:
            partial.touch()  # Fail before the first chunk is computed.
            deque(checked(), 0)
            name = " with ".join(path.name for path in inputs)
            partial.write_text(page.text(name, [_summary(tally), *_notes(direction, options)]), errors="replace")
    else:
        write_file(options.out, {names[name]: dtype for name, dtype in table.schema.items()} | CHECKED, checked())
    too_many = options.fail_above is not None and 100 * tally.flagged > options.fail_above * tally.total
    notes = [*_notes(direction, options), f"Open {options.out}." if page else f"Every row is in {options.out}."]
    if too_many:
        notes.append(f"The rate is over the {options.fail_above:g}% that --fail-above allows.")
    print(*_worst(tally), *map(wrapped, [_summary(tally), *notes]), sep="\n\n")
    return TOO_MANY if too_many else 0


def _inputs(options: Namespace) -> list[Path]:
    given = [path for path in (options.file, options.source, options.translation) if path]
    if len(given) != (1 if options.file else 2):
        raise HalluscopeError(
            "give either a table, or two text files as --source and --translation. "
            "A table's columns are named with --source-column and --translation-column."
        )
    return given


def _read(options: Namespace, direction: Direction) -> tuple[Spool, list[str]]:
    if not options.file:
        rows = read_aligned(options.source, options.translation, options.encoding)
        return Spool(rows, f"{options.source} with {options.translation}", TEXTS), list(TEXTS)
    columns = {getattr(options, f"{side}_column"): f"Name the {side}s' with --{side}-column." for side in TEXTS}
    if len(columns) == 1:
        raise HalluscopeError("--source-column and --translation-column name the same column.")
    return read_file(options.file, Reading(columns, options.encoding, options.sheet), direction), list(columns)


def _progress(total: int) -> Callable[[int], None]:
    started, last, done = time.monotonic(), time.monotonic(), 0
    print(f"Checking {total:,} rows", file=sys.stderr, flush=True)

    def advance(rows: int) -> None:
        nonlocal last, done
        done, now = done + rows, time.monotonic()
        if now - last > PROGRESS_SECONDS:
            last, elapsed = now, timedelta(seconds=round(now - started))
            print(f"{done:,} of {total:,} in {elapsed}", file=sys.stderr, flush=True)

    return advance


def _worst(tally: Tally) -> Iterator[str]:
    if tally.worst:
        yield "The rows at most risk. [[ ]] marks words with no support in the source."
    for risk, line, reason, source, translation in tally.worst:
        yield (
            f"line {line}, risk {risk:.2f}: {reason or 'not flagged'}\n"
            f"  source:      {for_terminal(source)}\n  translation: {for_terminal(translation)}"
        )


def _summary(tally: Tally) -> str:
    rate = display.rate(rates.share(tally.flagged, tally.total))
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in tally.reasons.most_common())
    found = f"Flagged: {tally.flagged:,} of {tally.total:,} rows, or {rate} per cent with a 95% interval."
    return f"{found} Reasons: {reasons}." if reasons else found


def _notes(direction: Direction, options: Namespace) -> Iterator[str]:
    if outside := [language.name for language in direction if not covers("labse", [language])]:
        yield (
            f"LaBSE does not cover {' or '.join(outside)}, so no row is judged detached, and the rate is too low. "
            "`risk` is only a rough guide."
        )
    if not identifies(direction.target):
        yield f"The language identifier does not know {direction.target.name}, so only copies count as off-target."
    if options.encoder:
        yield "The threshold was set for LaBSE, and means nothing for an encoder with other weights."
