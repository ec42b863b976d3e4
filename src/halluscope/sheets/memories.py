"""TMX and XLIFF, the XML formats of translation tools."""

import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from lxml import etree

from halluscope.errors import HalluscopeError
from halluscope.languages import Direction, Language
from halluscope.sheets.header import Row
from halluscope.tags import language_of

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# These hold the markup of the original document. Only a `sub` inside them is text.
CODES = {"bpt", "ept", "it", "ph", "ut"}
GAPS = {"ph", "x", "sub"}


def read_tmx(path: Path, direction: Direction) -> Iterator[Row]:
    codes: set[str] = set()
    pairs = lacking = 0
    for unit in _elements(path, "tu"):
        variants = [(own.get(XML_LANG) or own.get("lang") or "", own) for own in unit.iterchildren("{*}tuv")]
        codes.update(code for code, _ in variants)
        sources, targets = (_variants_in(own, variants, f"{path}, line {unit.sourceline}") for own in direction)
        lacking += not (sources and targets)
        for source, target in ((source, target) for source in sources for target in targets):
            pairs += 1
            yield _row(unit, unit.get("tuid"), source.find("{*}seg"), target.find("{*}seg"))
    if not pairs:
        raise HalluscopeError(
            f"{path} has no unit in both {direction.source.name} and {direction.target.name}. "
            f"Its languages are: {', '.join(sorted(codes)) or 'none'}."
        )
    if lacking:
        print(f"{path}: {lacking:,} units lack one of the two languages, and are left out.", file=sys.stderr)


def read_xliff(path: Path, direction: Direction) -> Iterator[Row]:
    """Versions 1 and 2. A unit with no target has an empty translation, unless it is not to be translated."""
    require_languages = cache(_language_check(path, direction))
    for unit in _elements(path, "trans-unit", "unit"):
        above = {name: value for own in (*reversed([*unit.iterancestors()]), unit) for name, value in own.items()}
        require_languages(*(above.get(old, above.get(new)) for old, new in LANGUAGE_ATTRIBUTES))
        for segment in unit.findall("{*}segment") or [unit]:
            source, target = segment.find("{*}source"), segment.find("{*}target")
            if source is None:
                raise HalluscopeError(f"{path}, line {segment.sourceline}: this unit has no source.")
            if above.get("translate") != "no":
                yield _row(segment, unit.get("id"), source, target)


LANGUAGE_ATTRIBUTES = [("source-language", "srcLang"), ("target-language", "trgLang")]


def _language_check(path: Path, direction: Direction) -> Callable[..., None]:
    def check(*codes: str | None) -> None:
        for code, asked, option in zip(codes, direction, ("--src-lang", "--tgt-lang"), strict=True):
            if code and (stated := language_of(code)) and not _is_same(stated, asked):
                raise HalluscopeError(f"{path} says that it has {code} where {option} says {asked.code}.")

    return check


def _is_same(one: Language, other: Language) -> bool:
    return one.base.partition("_")[0] == other.base.partition("_")[0]


def _variants_in(language: Language, variants: list[tuple[str, Any]], place: str) -> list[Any]:
    """Those in just that variety, or else in the unit's one variety of the language."""
    known = [(code, found, own) for code, own in variants if (found := language_of(code)) and _is_same(found, language)]
    known = [variant for variant in known if variant[1] == language] or known
    if len(codes := {code.lower(): code for code, _, _ in known}) > 1:
        raise HalluscopeError(f"{place}: this unit has {' and '.join(codes.values())}. Give one as the language.")
    return [own for _, _, own in known]


def _elements(path: Path, *names: str) -> Iterator[Any]:
    """Each is dropped once it is read. Only entities that the file itself spells out are expanded."""
    with path.open("rb") as file:
        try:
            for _, element in etree.iterparse(
                file, tag=[f"{{*}}{name}" for name in names], resolve_entities="internal", no_network=True
            ):
                yield element
                for done in element, *list(element.iterancestors())[:-1]:
                    while done.getprevious() is not None:
                        del done.getparent()[0]
        except etree.XMLSyntaxError as error:
            raise HalluscopeError(f"{path} is not well-formed XML: {' '.join(error.msg.split())}.") from None


def _row(unit: Any, name: str | None, source: Any, target: Any) -> Row:
    return Row(unit.sourceline, {"id": name, "source": _text(source), "translation": _text(target)})


def _text(segment: Any) -> str:
    """A placeholder, which may be a line break, parts the words on its two sides."""
    text, gap = "", False
    for part in _parts(segment) if segment is not None else ():
        if part:
            text += " " * (gap and text[-1:].isalnum() and part[0].isalnum()) + part
        gap = part is None or (gap and not part)
    return text


def _parts(element: Any) -> Iterator[str | None]:
    """Runs of text, and None for a gap."""
    if not isinstance(element.tag, str):  # A comment
        return
    name = etree.QName(element).localname
    yield from [None] * (name in GAPS)
    yield "" if name in CODES else element.text or ""
    for child in element:
        yield from _parts(child)
        yield "" if name in CODES else child.tail or ""
    yield from [None] * (name in GAPS)
