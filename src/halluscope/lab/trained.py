"""Brings a finished training from the cache into the results, under a model's name."""

import shutil
from pathlib import Path

from halluscope import paths
from halluscope.checkpoint import Checkpoint, count_parameters, folder_digest
from halluscope.files import atomic, write_bytes

CURVE, RECORD = "curve.tsv", "training.json"


def publish(model: str, key: str) -> Checkpoint:
    source, folder = paths.trained(key), Path(paths.MODEL.format(model=model))
    shutil.rmtree(folder, ignore_errors=True)
    with atomic(folder) as partial:
        shutil.copytree(source, partial)
    write_bytes(Path(paths.CURVE.format(model=model)), (folder / CURVE).read_bytes())
    return Checkpoint(digest=folder_digest(folder), parameters=count_parameters(folder), training=key, path=str(folder))
