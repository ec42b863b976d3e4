"""Users' own files and model folders, known to jobs by digest so that their place does not matter."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from halluscope.errors import HalluscopeError
from halluscope.files import file_digest, lines_digest, value_digest, write_json
from halluscope.paths import STATE
from halluscope.text import split_lines

INDEX = STATE / "inputs.json"


class Input(NamedTuple):
    digest: str
    lines: int
    stamps: dict[str, list[int]]
    """The size and times of each file when it was hashed."""


class Inputs:
    """Hashes an input only when its size or times differ from those in the index."""

    def __init__(self) -> None:
        saved = json.loads(INDEX.read_text()) if INDEX.exists() else {}
        self._saved = {path: Input(*fields) for path, fields in saved.items()}
        self._known = dict(self._saved)

    def text(self, path: Path) -> Input:
        def read() -> tuple[str, int]:
            lines = split_lines(path.read_bytes(), path)
            return lines_digest(lines), len(lines)

        return self._look_up(path, [path], read)

    def binary(self, path: Path) -> Input:
        return self._look_up(path, [path], lambda: (file_digest(path), 0))

    def folder(self, path: Path, names: Sequence[str]) -> Input:
        files = [path / name for name in names]
        return self._look_up(path, files, lambda: (value_digest(folder_digests(path, names)), 0))

    def save(self) -> None:
        if self._known != self._saved:
            write_json(INDEX, self._known)

    def locate(self, digest: str) -> Path:
        """Where this content is now. An input that was edited after the run started is refused."""
        paths = [path for path, known in self._known.items() if known.digest == digest]
        for path in paths:
            stamps = self._known[path].stamps
            if all(Path(file).exists() and _stamp(Path(file)) == stamp for file, stamp in stamps.items()):
                return Path(path)
        raise HalluscopeError(f"{paths[-1] if paths else 'an input'} changed during the run. Run again.")

    def lines(self, digest: str) -> list[str]:
        path = self.locate(digest)
        return split_lines(path.read_bytes(), path)

    def _look_up(self, path: Path, files: list[Path], read: Callable[[], tuple[str, int]]) -> Input:
        try:
            stamps = {str(file): _stamp(file) for file in files}
            known = self._known.get(str(path))
            if not known or known.stamps != stamps:
                known = self._known[str(path)] = Input(*read(), stamps)
        except OSError as error:
            raise HalluscopeError(f"cannot read {error.filename}: {error.strerror}.") from None
        return known


def folder_digests(folder: Path, names: Sequence[str]) -> dict[str, str]:
    return {name: file_digest(folder / name) for name in names}


def _stamp(file: Path) -> list[int]:
    """The change time catches an edit that restores the modification time."""
    status = file.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
