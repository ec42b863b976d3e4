"""`halluscope forget`: delete rows of the store, and the result files that hold them."""

import os
from glob import escape
from pathlib import Path

from halluscope import paths, store
from halluscope.checkpoint import Checkpoint
from halluscope.errors import HalluscopeError, unknown
from halluscope.job import read_record

RESULTS = {
    "translate": paths.TRANSLATIONS,
    "alti": paths.SCORES.replace("{metric}", "alti"),
    "labse": paths.SCORES.replace("{metric}", "labse"),
}


def forget(folder: Path, model: str | None, stage: str | None) -> None:
    if not (model or stage):
        raise HalluscopeError("say what to forget, with --model, --stage or both.")
    if model and stage == "labse":
        raise HalluscopeError("all models share LaBSE's rows. Leave out --model to forget them.")
    if not (folder / paths.STORE).is_dir():
        raise HalluscopeError(f"{folder.absolute()} has no {paths.STORE}. Give the run's folder with --dir.")
    os.chdir(folder)
    digest = _digest(model) if model else None
    for name in [stage] if stage else ["translate", "alti"]:
        store.forget(name, digest)
        results = list(
            Path().glob(RESULTS[name].format(model=escape(model) if model else "*", dataset="*", direction="*"))
        )
        for path in results:
            path.unlink()
        print(f"Forgot {name} for {model or 'all models'}. The next run makes {len(results)} result files again.")


def _digest(model: str) -> str:
    manifests = {path.stem: path for path in Path().glob(paths.CHECKPOINT.format(model="*"))}
    if model not in manifests:
        raise unknown("model with weights", model, manifests)
    return read_record(Checkpoint, manifests[model]).digest
