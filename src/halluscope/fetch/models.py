"""Brings a model from the hub, and records exactly what came."""

from pathlib import Path

lazy from huggingface_hub import constants

from halluscope.checkpoint import (
    FILES,
    Checkpoint,
    Kind,
    checkpoint_files,
    count_parameters,
    encoder_name,
    is_hub_name,
    matching_files,
)
from halluscope.errors import HalluscopeError
from halluscope.fetch.hub import download_snapshot, require_intact
from halluscope.files import value_digest, write_json
from halluscope.inputs import Inputs, folder_digests
from halluscope.job import read_record
from halluscope.paths import STATE
from halluscope.settings import Comet, Origin


def fetch_checkpoint(origin: Origin, kind: Kind = "model") -> Checkpoint:
    if not origin.hub:
        parameters = count_parameters(Inputs().locate(str(origin.digest)), kind)
        return Checkpoint(kind=kind, digest=str(origin.digest), parameters=parameters)
    # A branch can move. The first commit that it gave stays in use, even if this job runs again.
    pin = STATE / "revisions" / f"{value_digest(origin if kind == 'model' else [origin, kind])[:24]}.json"
    return _pinned(pin, origin.hub, origin.revision, kind)


def _pinned(pin: Path, hub: str, revision: str | None, kind: Kind) -> Checkpoint:
    if pin.exists():
        return restore(read_record(Checkpoint, pin))
    checkpoint = _fetch(hub, revision, kind)
    write_json(pin, checkpoint)
    return checkpoint


def encoder_folder(source: str) -> Path:
    """Outside a run: the user's folder, or a hub model. One that is in the cache takes no network."""
    if (folder := Path(source).expanduser()).exists() or not is_hub_name(source):
        checkpoint_files(folder)
        return folder.resolve()
    pin = Path(constants.HF_HOME, "halluscope", f"{value_digest(source)[:24]}.json")
    return _pinned(pin, source, None, "model").folder()


def fetch_comet(comet: Comet) -> Checkpoint:
    """COMET takes its tokenizer and its encoder's config from a second repository."""
    checkpoint = fetch_checkpoint(comet.weights, "comet")
    tokenizer = fetch_checkpoint(comet.tokenizer or Origin(hub=encoder_name(checkpoint.folder())), "tokenizer")
    return checkpoint.model_copy(update={"tokenizer": tokenizer})


def restore(checkpoint: Checkpoint) -> Checkpoint:
    """Put a hub model back in the cache, as it was recorded. That takes no network if it is still there."""
    if checkpoint.hub and not checkpoint.cached():
        found = _fetch(checkpoint.hub, checkpoint.revision, checkpoint.kind)
        if found.digest != checkpoint.digest:
            raise HalluscopeError(f"{checkpoint.hub} at {checkpoint.revision} has other files than those recorded.")
    if checkpoint.tokenizer:
        restore(checkpoint.tokenizer)
    return checkpoint


def _fetch(hub: str, revision: str | None, kind: Kind) -> Checkpoint:
    """Only one format of the weights is brought."""
    print(f"Fetching {hub}", flush=True)
    for weights in FILES[kind].weights:
        folder = download_snapshot(hub, revision, FILES[kind].settings + weights)
        revision = folder.name
        if matching_files(folder, weights):
            break
    files = folder_digests(folder, checkpoint_files(folder, kind))
    for name, digest in files.items():
        require_intact(folder / name, digest, hub)
    parameters = count_parameters(folder, kind)
    return Checkpoint(
        kind=kind, digest=value_digest(files), hub=hub, revision=revision, files=files, parameters=parameters
    )
