"""Which files hold a direction of a dataset."""

from pathlib import Path

from halluscope.config.schema import Flores101Dataset, TextDataset
from halluscope.errors import HalluscopeError
from halluscope.inputs import Input
from halluscope.languages import Direction, Language
from halluscope.plan.user_files import UserFiles, direction_spellings
from halluscope.settings import Parallel
from halluscope.text import require_aligned

FLORES_FOLDER = "flores101_dataset"
FLORES_LINES = {"dev": 997, "devtest": 1012}

Text = tuple[Path, Input]


def parallel(name: str, entry: Flores101Dataset | TextDataset, direction: Direction, files: UserFiles) -> Parallel:
    if isinstance(entry, TextDataset):
        parts = [_aligned(*_text_pair(entry, direction, files))]
    else:
        parts = [
            _flores_split(entry, split, direction, files) for split in FLORES_LINES if entry.split in (None, split)
        ]
    sources, references, lines = map(list, zip(*parts, strict=True))
    return Parallel(
        dataset=name, direction=str(direction), sources=sources, references=references, lines=lines, limit=entry.limit
    )


def _text_pair(entry: TextDataset, direction: Direction, files: UserFiles) -> tuple[Text, Text]:
    spellings = direction_spellings(direction)
    source = files.text(entry.path, spellings | {"lang": spellings["src"]})
    reference = files.text(entry.reference or entry.path, spellings | {"lang": spellings["tgt"]})
    files.require_one_language(source[0], direction.source)
    files.require_one_language(reference[0], direction.target)
    return source, reference


def _flores_split(entry: Flores101Dataset, split: str, direction: Direction, files: UserFiles) -> tuple[str, str, int]:
    source, reference = (f"{split}/{_flores_code(language)}.{split}" for language in direction)
    if not entry.path:
        return f"{FLORES_FOLDER}/{source}", f"{FLORES_FOLDER}/{reference}", FLORES_LINES[split]
    folder = files.path(entry.path)
    folder = folder / FLORES_FOLDER if (folder / FLORES_FOLDER).is_dir() else folder
    if not folder.is_dir():
        raise HalluscopeError(f"{folder} is not a folder. `path` names the unpacked {FLORES_FOLDER}.")
    return _aligned(*((folder / name, files.inputs.text(folder / name)) for name in (source, reference)))


def _flores_code(language: Language) -> str:
    if not language.flores101:
        raise HalluscopeError(f"FLORES-101 has no {language.name} ({language.code}).")
    return language.flores101


def _aligned(source: Text, reference: Text) -> tuple[str, str, int]:
    require_aligned(source[0], source[1].lines, reference[0], reference[1].lines)
    if not source[1].lines:
        raise HalluscopeError(f"{source[0]} is empty.")
    return source[1].digest, reference[1].digest, source[1].lines
