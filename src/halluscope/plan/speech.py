"""Which recordings and which recogniser a study's `speech` means."""

from collections.abc import Sequence

from halluscope.config.studies import FLEURS_ENGLISH, SpeechEntry
from halluscope.errors import HalluscopeError
from halluscope.languages import Language
from halluscope.plan.user_files import UserFiles
from halluscope.recordings import fleurs_recordings, fleurs_root, fleurs_tables, numbered_recordings
from halluscope.settings import Archive, Parallel, Speech


def speech(entry: SpeechEntry, language: Language, data: Sequence[Parallel], files: UserFiles) -> Speech:
    spoken = [parallel for parallel in data if parallel.direction.startswith(f"{language.code}-")]
    if not spoken:
        raise HalluscopeError(f"the recordings' `language` is {language.name}, and no direction translates from that.")
    if not entry.path and entry.url == FLEURS_ENGLISH and language.code != "en":
        raise HalluscopeError(f"give the `path`, or the `url` and `sha256`, of FLEURS in {language.name}.")
    return Speech(
        layout=entry.kind,
        digest=_digest(entry, spoken, files) if entry.path else None,
        archive=None if entry.path else Archive(url=entry.url, checksum=entry.sha256),
        language=language.code,
        take=entry.take,
        recogniser=files.origin(entry.model, entry.revision),
    )


def _digest(entry: SpeechEntry, spoken: Sequence[Parallel], files: UserFiles) -> str:
    folder = files.path(str(entry.path))
    if not folder.is_dir():
        raise HalluscopeError(f"{folder} is not a folder. Paths are relative to the config file.")
    if entry.kind == "fleurs":
        root = fleurs_root(folder)
        listed = [name for names in fleurs_recordings(root).values() for name in names if (root / name).is_file()]
        return files.inputs.folder(root, [*(table.name for table in fleurs_tables(root)), *listed]).digest
    if any(parallel.sources != spoken[0].sources for parallel in spoken):
        raise HalluscopeError(
            "the directions have different sources, so line numbers are ambiguous. Give each a study."
        )
    numbered, lines = numbered_recordings(folder), sum(spoken[0].lines)
    if max(numbered) > lines:
        raise HalluscopeError(
            f"{folder / numbered[max(numbered)]} names a line that the dataset lacks: it has {lines}."
        )
    return files.inputs.folder(folder, list(numbered.values())).digest
