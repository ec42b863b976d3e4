"""Languages, their many spellings, and directions."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from functools import cache
from typing import Literal, NamedTuple

from pydantic import BaseModel
from ruamel.yaml import YAML

from halluscope.errors import HalluscopeError
from halluscope.paths import ROOT

Resource = Literal["low", "mid", "high", "unknown"]
RESOURCE_LEVELS: tuple[Resource, ...] = ("low", "mid", "high", "unknown")
SIDES = ["xx-en", "en-xx", "xx-yy"]
REGIONAL = re.compile(r"([a-z]{2,3})_([a-z]{2})")
# A prompt names the region only where a set has two varieties of the language.
REGIONS = {
    **{"BR": "Brazil", "PT": "Portugal", "CA": "Canada", "FR": "France", "KE": "Kenya", "TZ": "Tanzania"},
    **{"EG": "Egypt", "SA": "Saudi Arabia", "ER": "Eritrea", "ET": "Ethiopia"},
}


class Language(BaseModel, frozen=True):
    code: str
    name: str
    resource: Resource = "unknown"
    m2m100: str | None = None
    nllb: str | None = None
    flores101: str | None = None
    word_length: float | None = None
    """Characters to a word, for a language written without spaces."""
    aliases: str = ""
    variant_of: str | None = None
    """For a regional variety such as pt_BR, the language whose tags, word lists and coverage it shares."""

    @property
    def base(self) -> str:
        return self.variant_of or self.code

    def entry_in(self, settings: Mapping[str, str]) -> str | None:
        """What is set for it by code. A variant has its language's, unless it has its own."""
        return settings.get(self.code) or settings.get(self.base)

    def in_region(self, region: str) -> Language:
        name = f"{self.name} ({REGIONS[region]})" if region in REGIONS else self.name
        return self.model_copy(update={"code": f"{self.code}_{region}", "name": name, "variant_of": self.code})

    @property
    def spellings(self) -> list[str]:
        if self.variant_of:
            return [self.code]
        codes = [self.code, self.m2m100, self.flores101, *self.aliases.split(), self.nllb]
        return list(dict.fromkeys(code for code in codes if code))


class Direction(NamedTuple):
    source: Language
    target: Language

    def __str__(self) -> str:
        return f"{self.source.code}-{self.target.code}"

    @property
    def side(self) -> str:
        """Into English, out of it, or neither."""
        return "xx-en" if self.target.base == "en" else "en-xx" if self.source.base == "en" else "xx-yy"

    @property
    def resource(self) -> Resource:
        """The lower level of the two languages. English is high, so it leaves the level to the other."""
        levels = self.source.resource, self.target.resource
        return "unknown" if "unknown" in levels else min(levels, key=RESOURCE_LEVELS.index)


@cache
def _language_table() -> list[Language]:
    with (ROOT / "config" / "languages.tsv").open() as table:
        rows = csv.DictReader(table, delimiter="\t")
        return [Language.model_validate({key: cell for key, cell in row.items() if cell}) for row in rows]


def covers(scorer: str, languages: Iterable[Language]) -> bool:
    """Whether it was trained on them all."""
    return all(language.base in coverage()[scorer] for language in languages)


@cache
def coverage() -> dict[str, list[str]]:
    listed = YAML(typ="safe", pure=True).load(ROOT / "config" / "coverage.yaml")
    return {scorer: codes.split() for scorer, codes in listed.items()}


class Languages:
    """Finds a language by any of its codes, in any letter case."""

    def __init__(self, languages: Iterable[Language]) -> None:
        self._by_spelling: dict[str, Language] = {}
        for language in languages:
            self.add(language)

    @classmethod
    def built_in(cls) -> Languages:
        return cls(_language_table())

    def __iter__(self) -> Iterator[Language]:
        return iter(dict.fromkeys(self._by_spelling.values()))

    def add(self, language: Language) -> None:
        self._by_spelling.update({spelling.lower(): language for spelling in language.spellings})

    def get(self, spelling: str) -> Language | None:
        key = spelling.strip().lower()
        if key not in self._by_spelling and (parts := REGIONAL.fullmatch(key)) and (base := self.get(parts[1])):
            regional = base.in_region(parts[2].upper())
            return self._by_spelling.get(regional.code.lower(), regional)
        return self._by_spelling.get(key)

    def __getitem__(self, spelling: str) -> Language:
        if language := self.get(spelling):
            return language
        raise HalluscopeError(f"{self.unknown(spelling)} To add a language, give it a name under `languages`.")

    def unknown(self, spelling: str) -> HalluscopeError:
        guesses = {known.name.lower(): known for known in self._by_spelling.values()} | self._by_spelling

        def likeness(guess: str) -> tuple[float, bool]:
            return SequenceMatcher(None, spelling.lower(), guess).ratio(), guesses[guess].resource != "unknown"

        nearest = guesses[max(guesses, key=likeness)]
        return HalluscopeError(f"unknown language '{spelling}'. Did you mean '{nearest.code}' ({nearest.name})?")

    def direction(self, spelling: str) -> Direction:
        codes = spelling.split("-")
        if len(codes) != 2:
            raise HalluscopeError(f"'{spelling}' is not a direction. Write two languages, such as en-de or en-pt_BR.")
        direction = Direction(self[codes[0]], self[codes[1]])
        if direction.source == direction.target:
            raise HalluscopeError(f"'{spelling}' has the same language on both sides.")
        return direction
