"""What a person sees at the start and end of a run, through `halluscope run` or `snakemake`."""

import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unicodedata import category

from halluscope.errors import HalluscopeError
from halluscope.paths import SUMMARY

USER_ERROR = 2
MOST_CHARACTERS = 300


@contextmanager
def stopping_on_mistakes() -> Iterator[None]:
    """End with one message, and no traceback, on a mistake that the user can fix."""
    try:
        yield
    except (HalluscopeError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        sys.exit(USER_ERROR)


def wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 100, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)


def for_terminal(text: str) -> str:
    """The start of a user's text. A character that would steer the terminal is spelled out."""
    start = text[:MOST_CHARACTERS]
    shown = "".join(repr(character)[1:-1] if category(character) == "Cc" else character for character in start)
    return shown + "..." * (start != text)


def print_summary(written_since: float = 0) -> bool:
    """Print the tables, unless they are older than a run that did not aim at them."""
    summary = Path(SUMMARY)
    if not summary.exists() or summary.stat().st_mtime < written_since:
        return False
    print(f"\n{summary.read_text()}")
    print(f"Results are in {summary.parent.absolute()}: open report.html, or read tables/ and sentences/.", flush=True)
    return True
