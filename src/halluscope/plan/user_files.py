"""Finds the files and folders that a config names."""

import os
from itertools import product
from pathlib import Path
from string import Formatter

from halluscope.checkpoint import Kind, checkpoint_files, is_hub_name
from halluscope.errors import HalluscopeError, unknown
from halluscope.inputs import Input, Inputs
from halluscope.languages import Direction, Language
from halluscope.settings import Origin


class UserFiles:
    def __init__(self, base: Path, inputs: Inputs) -> None:
        self._base = base
        self.inputs = inputs
        self._languages: dict[Path, Language] = {}

    def path(self, written: str) -> Path:
        return Path(os.path.realpath(self._base / os.path.expanduser(written)))  # noqa: PTH111 (it never raises)

    def text(self, pattern: str, spellings: dict[str, list[str]]) -> tuple[Path, Input]:
        """The one text that a pattern names, under any spelling of its placeholders."""
        fields = placeholders(pattern, list(spellings))
        choices = product(*([(field, value) for value in spellings[field]] for field in fields))
        candidates = [self.path(pattern.format_map(dict(choice))) for choice in choices]
        found = {path: self.inputs.text(path) for path in candidates if path.exists()}
        if not found:
            raise HalluscopeError(f"{candidates[0]} does not exist. Paths are relative to the config file.")
        if len({text.digest for text in found.values()}) > 1:
            raise HalluscopeError(f"{' and '.join(map(str, found))} differ, and both match '{pattern}'. Keep one.")
        return next(iter(found.items()))

    def require_one_language(self, path: Path, language: Language) -> None:
        first = self._languages.setdefault(path, language)
        if first != language:
            raise HalluscopeError(
                f"{path} cannot be both {first.name} and {language.name}. "
                "Put {lang} in `path`, or give each direction a dataset with its `path` and `reference`."
            )

    def origin(self, source: str, revision: str | None, kind: Kind = "model") -> Origin:
        """A source is a folder if there is one of that name, and otherwise a model on the hub."""
        folder = self.path(source)
        if folder.exists():
            if revision:
                raise HalluscopeError(f"{folder} is a folder, so it has no revisions. Remove the revision.")
            return Origin(digest=self.inputs.folder(folder, checkpoint_files(folder, kind)).digest)
        if not is_hub_name(source):
            raise HalluscopeError(f"the folder {folder} does not exist. Paths are relative to the config file.")
        return Origin(hub=source, revision=revision)


def placeholders(pattern: str, known: list[str]) -> list[str]:
    try:
        parts = [part[1:] for part in Formatter().parse(pattern) if part[1] is not None]
    except ValueError:
        raise HalluscopeError(f"'{pattern}' has an unmatched brace. Double a brace to mean it.") from None
    fields = [
        f"{field}{'!' + conversion if conversion else ''}{spec and ':' + spec}" for field, spec, conversion in parts
    ]
    for field in fields:
        if field not in known:
            raise unknown("placeholder", field, known)
    return list(dict.fromkeys(fields))


def direction_spellings(direction: Direction) -> dict[str, list[str]]:
    source, target = direction.source.spellings, direction.target.spellings
    return {"src": source, "tgt": target, "direction": ["-".join(pair) for pair in product(source, target)]}
