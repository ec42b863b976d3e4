"""Mistakes that a user can fix."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches


class HalluscopeError(ValueError):
    """Shown as one message, with no traceback. It names the file or key, the cause and the fix."""


def unknown(what: str, name: str, known: Iterable[str]) -> HalluscopeError:
    """The error for a name that is not among the known ones, with the nearest of those."""
    choices = sorted(known)
    if nearest := get_close_matches(name, choices, n=1, cutoff=0.5):
        return HalluscopeError(f"unknown {what} '{name}'. Did you mean '{nearest[0]}'?")
    return HalluscopeError(f"unknown {what} '{name}'. Known: {', '.join(choices) or 'none'}.")


def named[T](what: str, name: str, entries: Mapping[str, T]) -> T:
    if name not in entries:
        raise unknown(what, name, entries)
    return entries[name]


def cause(error: BaseException) -> str:
    """Another library's error, on one line."""
    return without_secrets(" ".join(str(error).split())) or type(error).__name__


def without_secrets(text: str) -> str:
    """Takes out what can hold a token: an address's user, password and query, and an authorisation header."""
    return re.sub(r"(?<=://)[^/\s]*@|(?<=\S)\?[^\s'\"]+|(?<=Bearer )\S+", "...", text)


@contextmanager
def at(place: object) -> Iterator[None]:
    """Say which key, model or file a mistake inside the block belongs to."""
    try:
        yield
    except HalluscopeError as error:
        raise HalluscopeError(f"{place}: {error}") from None
