"""What a model entry can translate, and how it is asked."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from string import Formatter
from typing import Any

from pydantic import BaseModel, ValidationError

from halluscope.config.models import CTranslate2Model, FilesModel, LanguageModel
from halluscope.config.reader import read_yaml
from halluscope.config.training import TrainedModel
from halluscope.errors import HalluscopeError
from halluscope.families import FAMILIES
from halluscope.languages import Direction, Language, Languages
from halluscope.paths import ROOT
from halluscope.plan.user_files import UserFiles, placeholders
from halluscope.settings import SOURCE, Layout, Origin, Prompt


class MarianLanguages(BaseModel):
    """As in a Marian checkpoint's tokenizer_config.json."""

    source_lang: str | None = None
    target_lang: str | None = None


class Weights:
    """An encoder-decoder model."""

    def __init__(self, entry: CTranslate2Model, origin: Origin, languages: Languages, files: UserFiles) -> None:
        self.entry = entry
        self.origin = origin
        self._family = FAMILIES[entry.family]
        self._tags = {languages[code].code: tag for code, tag in entry.tags.items()}
        known = _known_model(self.origin.hub)
        if known.get("family", entry.family) != entry.family:
            raise HalluscopeError(f"{entry.source} is of the family {known['family']}, not {entry.family}.")
        self._prefix = known.get("prefix", self._family.prefix) if entry.prefix is None else entry.prefix
        placeholders(self._prefix, ["src", "tgt", "src_name", "tgt_name"])
        self._directions = _listed(entry.directions or known.get("directions"), languages)
        self._only = (None, None) if self._directions else self._marian_languages(languages, files)

    def obstacle(self, direction: Direction) -> str | None:
        """Why this model cannot translate a direction, or None if it can."""
        if unlisted := _unlisted(direction, self._directions):
            return unlisted
        for language, only, side in zip(direction, self._only, ("from", "into"), strict=True):
            if only and only.code not in (language.code, language.base):
                return f"it translates only {side} {only.name} (`directions` in its entry overrides that)"
            if self._family.codes and not self._code(language):
                return f"it has no tag for {language.name} (`tags` in its entry can give one)"
        return None

    def layout(self, direction: Direction) -> Layout:
        source, target = direction
        prefix = self._prefix.format(
            src=self._code(source), tgt=self._code(target), src_name=source.name, tgt_name=target.name
        )
        side = self._family.encoder_tag
        return Layout(
            family=self.entry.family,
            encoder_tags=self._spelled_tags(getattr(direction, side)) if side else [],
            forced_tag=self._spelled_tags(target)[0] if self._family.forces_tag else None,
            prefix=prefix.strip(),
            max_positions=self.entry.max_positions,
        )

    def _code(self, language: Language) -> str | None:
        return language.entry_in(self._tags) or getattr(language, self._family.codes or "base")

    def _spelled_tags(self, language: Language) -> list[str]:
        if self._family.codes or language.entry_in(self._tags):
            return [self._family.tag(str(self._code(language)))]
        # Marian's tags vary by model. The longest is the most exact, as >>cmn_Hans<< is beside >>cmn<<.
        spellings = dict.fromkeys([*sorted(language.spellings, key=len, reverse=True), language.base])
        return list(map(self._family.tag, spellings))

    def _marian_languages(self, languages: Languages, files: UserFiles) -> tuple[Language | None, Language | None]:
        """A bilingual model takes any text without complaint, so its name or tokenizer must tell its pair."""
        if self.entry.family != "marian":
            return None, None
        declared = MarianLanguages()
        settings = files.path(self.entry.source) / "tokenizer_config.json"
        if pair := re.search(r"/opus-mt-(?:tc-(?:bible-)?(?:big|base)-)?(\w+)-(\w+)$", self.origin.hub or ""):
            declared = MarianLanguages(source_lang=pair[1], target_lang=pair[2])
        elif settings.is_file():
            with suppress(ValidationError):  # The preflight reports a tokenizer that does not load.
                declared = MarianLanguages.model_validate_json(settings.read_bytes())
        return languages.get(declared.source_lang or ""), languages.get(declared.target_lang or "")


class Trained:
    """A model that the run trains."""

    def __init__(self, entry: TrainedModel, direction: Direction) -> None:
        self._entry, self._direction = entry, direction

    def obstacle(self, direction: Direction) -> str | None:
        return None if direction == self._direction else f"it is trained for {self._direction}"

    def layout(self, direction: Direction) -> Layout:
        return Layout(family=self._entry.family, encoder_tags=[], forced_tag=None, prefix="", max_positions=None)


class Prompted:
    """A chat or causal model. It can be asked for any language."""

    def __init__(self, entry: LanguageModel, languages: Languages) -> None:
        self._directions = _listed(entry.directions, languages)
        for message in entry.prompt:
            placeholders(message.content, ["source", "src", "tgt", "src_name", "tgt_name"])
        fields = [field for message in entry.prompt for _, field, *_ in Formatter().parse(message.content)]
        if fields.count("source") != 1:
            raise HalluscopeError("`prompt` needs {source} once, where the sentence goes.")

    def obstacle(self, direction: Direction) -> str | None:
        return _unlisted(direction, self._directions)


def prompt(entry: LanguageModel, direction: Direction) -> Prompt:
    source, target = direction
    names = {"source": SOURCE, "src": source.code, "tgt": target.code, "src_name": source.name, "tgt_name": target.name}
    messages = [{"role": message.role, "content": message.content.format_map(names)} for message in entry.prompt]
    return Prompt(messages=messages, target_name=target.name)


class Outputs:
    """Translations made elsewhere."""

    def __init__(self, entry: FilesModel, languages: Languages, scorer: Weights | Trained | None) -> None:
        self.entry = entry
        self._scorer = scorer
        self._directions = _listed(entry.directions, languages)

    def obstacle(self, direction: Direction) -> str | None:
        if self._scorer and (obstacle := self._scorer.obstacle(direction)):
            return f"it is scored by {self.entry.scored_by}, and {obstacle}"
        return _unlisted(direction, self._directions)


@cache
def _known_models() -> dict[str, dict[str, Any]]:
    return read_yaml(ROOT / "config" / "models.yaml")


def _known_model(hub: str | None) -> dict[str, Any]:
    return next((facts for name, facts in _known_models().items() if fnmatchcase(hub or "", name)), {})


def _listed(directions: list[str] | None, languages: Languages) -> list[str]:
    return [str(languages.direction(direction)) for direction in directions or []]


def _unlisted(direction: Direction, listed: list[str]) -> str | None:
    if listed and not {str(direction), "-".join(language.base for language in direction)} & set(listed):
        return f"its `directions` are {', '.join(listed)}"
    return None
