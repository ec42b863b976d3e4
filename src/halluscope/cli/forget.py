"""`halluscope forget`: delete rows of the store, and the result files that hold them. Never a server's replies."""

import os
from pathlib import Path

import polars as pl

from halluscope import paths, store
from halluscope.checkpoint import Checkpoint
from halluscope.errors import HalluscopeError, unknown
from halluscope.job import read_record
from halluscope.tables import read_tsv


def forget(folder: Path, model: str | None, stage: str | None) -> None:
    if not (model or stage):
        raise HalluscopeError("say what to forget, with --model, --stage or both.")
    if model and stage not in (None, "translate", "alti"):
        raise HalluscopeError(f"all models share the rows of {stage}. Leave out --model to forget them.")
    if not (folder / paths.STATE).is_dir():
        raise HalluscopeError(f"{folder.absolute()} holds no run. Give the run's folder with --dir.")
    if not (cache := folder / paths.cache()).is_dir():
        raise HalluscopeError(f"{cache.absolute()} does not exist. Set {paths.CACHE_VARIABLE} as for the run.")
    os.chdir(folder)
    digest, entries = _weights_of(model) if model else (None, ["*"])
    for name in [stage] if stage else ["translate", "alti"]:
        store.forget(name, digest)
        users = entries + _scored_by(entries) if name == "alti" else entries
        for entry in users:
            patterns = (
                pattern.format(model=entry, study="*", dataset="*", direction="*") for pattern in paths.STORED[name]
            )
            for path in [path for pattern in patterns for path in Path().glob(pattern)]:
                path.unlink()
        for path in Path().glob(paths.TRIALS.format(study="*", model="*", direction="*")):
            if name in pl.read_parquet_schema(path):  # The lab's trials hold their own scores.
                path.unlink()
        print(f"Forgot {name} for {', '.join(users) if model else 'all models'}. The next run computes it again.")


def _weights_of(model: str) -> tuple[str, list[str]]:
    """The digest of an entry's weights, and all the entries that have them."""
    manifests = sorted(Path().glob(paths.CHECKPOINT.format(model="*")))
    digests = {path.stem: read_record(Checkpoint, path).digest for path in manifests}
    if model not in digests:
        raise unknown("model with weights", model, digests)
    return digests[model], [name for name, digest in digests.items() if digest == digests[model]]


def _scored_by(entries: list[str]) -> list[str]:
    tables = Path().glob(paths.TABLE.format(study="*", table="by_direction"))
    rows = (row for table in tables for row in read_tsv(table).to_dicts())
    return sorted({row["model"] for row in rows if row.get("scored_by") in entries})
