"""Languages as translation tools name them, such as pt-BR or zh-Hant, and those that the language table lacks."""

from functools import cache

import langcodes

from halluscope.errors import HalluscopeError
from halluscope.languages import Direction, Language, Languages


@cache
def language_of(tag: str) -> Language | None:
    """None if it is no code of a language."""
    known, tag = Languages.built_in(), tag.strip()
    if found := known.get(tag.replace("-", "_")):
        return found
    if not langcodes.tag_is_valid(tag):
        return None
    parts = langcodes.Language.get(tag)
    code = parts.language or "und"
    spellings = [f"{code}_{part}" for part in (parts.script, parts.territory) if part] + [code]
    return next(filter(None, map(known.get, spellings)), Language(code=code, name=code))


def direction_of(source: str, target: str) -> Direction:
    direction = Direction(_required(source), _required(target))
    if direction.source == direction.target:
        raise HalluscopeError(f"'{source}' and '{target}' are the same language.")
    return direction


def _required(tag: str) -> Language:
    if language := language_of(tag):
        return language
    raise Languages.built_in().unknown(tag)
