"""Files from the model hub. A branch can move, so the first commit that it gave stays in use."""

import io
import re
import time
from functools import partial
from pathlib import Path
from typing import Any

lazy from huggingface_hub import snapshot_download, try_to_load_from_cache
lazy from huggingface_hub.errors import GatedRepoError
lazy from tqdm import tqdm

from halluscope.errors import HalluscopeError, cause
from halluscope.files import file_digest, value_digest, write_text
from halluscope.paths import STATE
from halluscope.settings import Origin

PROGRESS_SECONDS = 5


def download_snapshot(hub: str, revision: str | None, patterns: list[str], kind: str = "model") -> Path:
    """The folder of the files that match. Its name is their commit."""
    try:
        progress = _progress_lines(hub)
        return Path(
            str(snapshot_download(hub, repo_type=kind, revision=revision, allow_patterns=patterns, tqdm_class=progress))
        )
    except GatedRepoError:
        raise HalluscopeError(
            f"{hub} is gated. Accept its licence on its page of the model hub, "
            "and give that account's token in HF_TOKEN or with `hf auth login`."
        ) from None
    except Exception as error:  # The hub's client lets those of its HTTP library through.
        place = "is no folder, and " if kind == "model" else ""
        raise HalluscopeError(f"'{hub}' {place}could not be fetched from the model hub: {cause(error)}") from None


def fetch_dataset_files(origin: Origin, names: list[str]) -> Path:
    """That takes no network once they are in the hub's cache."""
    hub, pin = str(origin.hub), STATE / "revisions" / value_digest(["dataset", origin])[:24]
    revision = pin.read_text() if pin.exists() else origin.revision
    cached = [try_to_load_from_cache(hub, name, revision=revision, repo_type="dataset") for name in names]
    if pin.exists() and all(isinstance(path, str) for path in cached):
        return Path(str(cached[0]).removesuffix(names[0]))
    folder = download_snapshot(hub, revision, names, "dataset")
    for name in names:
        if not (folder / name).is_file():
            raise HalluscopeError(f"{hub} has no {name} at {folder.name}.")
        require_intact(folder / name, file_digest(folder / name), hub)
    write_text(pin, folder.name)
    return folder


def require_intact(file: Path, digest: str, hub: str) -> None:
    """The cache names a large file by the SHA-256 that the hub gave for it."""
    blob = file.parent / file.readlink() if file.is_symlink() else file
    if re.fullmatch("[0-9a-f]{64}", blob.name) and blob.name != digest:
        blob.unlink()
        file.unlink(missing_ok=True)
        raise HalluscopeError(f"{file.name} of {hub} failed its checksum and was deleted. Run again.")


def _progress_lines(hub: str) -> Any:
    """A line now and then in place of the hub's bars, which need a terminal to themselves."""
    last = time.monotonic()

    class Lines(tqdm):  # type: ignore[misc]
        def display(self, *_: object, **__: object) -> None:
            nonlocal last
            if self.unit == "B" and self.total and time.monotonic() - last > PROGRESS_SECONDS:
                last = time.monotonic()
                print(f"Fetching {hub}: {self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB", flush=True)

    return partial(Lines, file=io.StringIO())
