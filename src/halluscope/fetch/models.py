"""Brings a model from the hub, and records exactly what came."""

import io
import re
import time
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from tqdm import tqdm

from halluscope.checkpoint import (
    SETTINGS_FILES,
    WEIGHT_FORMATS,
    Checkpoint,
    checkpoint_files,
    count_parameters,
    matching_files,
)
from halluscope.errors import HalluscopeError, cause
from halluscope.files import value_digest, write_json
from halluscope.inputs import Inputs, folder_digests
from halluscope.job import read_record
from halluscope.paths import STATE
from halluscope.settings import Origin

PROGRESS_SECONDS = 5


def fetch_checkpoint(origin: Origin) -> Checkpoint:
    if not origin.hub:
        return Checkpoint(digest=str(origin.digest), parameters=count_parameters(Inputs().locate(str(origin.digest))))
    # A branch can move. The first commit that it gave stays in use, even if this job runs again.
    pin = STATE / "revisions" / f"{value_digest(origin)[:24]}.json"
    if pin.exists():
        return restore(read_record(Checkpoint, pin))
    checkpoint = _fetch(origin.hub, origin.revision)
    write_json(pin, checkpoint)
    return checkpoint


def restore(checkpoint: Checkpoint) -> Checkpoint:
    """Put a hub model back in the cache, as it was recorded. That takes no network if it is still there."""
    if checkpoint.hub and not checkpoint.cached():
        found = _fetch(checkpoint.hub, checkpoint.revision)
        if found.digest != checkpoint.digest:
            raise HalluscopeError(f"{checkpoint.hub} at {checkpoint.revision} has other files than those recorded.")
    return checkpoint


def _fetch(hub: str, revision: str | None) -> Checkpoint:
    print(f"Fetching {hub}", flush=True)
    folder = _download(hub, revision)
    files = folder_digests(folder, checkpoint_files(folder))
    for name, digest in files.items():
        _require_intact(folder / name, digest, hub)
    return Checkpoint(
        digest=value_digest(files), hub=hub, revision=folder.name, files=files, parameters=count_parameters(folder)
    )


def _download(hub: str, revision: str | None) -> Path:
    """Only one format of the weights is brought."""
    for weights in WEIGHT_FORMATS:
        try:
            patterns, progress = SETTINGS_FILES + weights, _progress_lines(hub)
            folder = Path(str(snapshot_download(hub, revision=revision, allow_patterns=patterns, tqdm_class=progress)))
        except Exception as error:  # The hub's client lets those of its HTTP library through.
            raise HalluscopeError(
                f"'{hub}' is no folder beside the config, and could not be fetched from the model hub: {cause(error)}"
            ) from None
        if matching_files(folder, weights):
            break
        revision = folder.name
    return folder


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


def _require_intact(file: Path, digest: str, hub: str) -> None:
    """The cache names a large file by the SHA-256 that the hub gave for it."""
    blob = file.parent / file.readlink() if file.is_symlink() else file
    if re.fullmatch("[0-9a-f]{64}", blob.name) and blob.name != digest:
        blob.unlink()
        file.unlink(missing_ok=True)
        raise HalluscopeError(f"{file.name} of {hub} failed its checksum and was deleted. Run again.")
