"""Brings a finished training from the cache into the results, under a model's name."""

import shutil
from pathlib import Path

from halluscope import paths
from halluscope.checkpoint import Checkpoint, checkpoint_files, count_parameters
from halluscope.files import CONTENTS, value_digest, write_bytes
from halluscope.inputs import folder_digests

CURVE, RECORD = "curve.tsv", "training.json"


def publish(model: str, key: str) -> Checkpoint:
    source, folder = paths.trained(key), Path(paths.MODEL.format(model=model))
    shutil.rmtree(folder, ignore_errors=True)
    for file in source.iterdir():
        if file.name != CONTENTS:
            place = Path(paths.CURVE.format(model=model)) if file.name == CURVE else folder / file.name
            write_bytes(place, file.read_bytes())
    files = folder_digests(folder, checkpoint_files(folder))
    return Checkpoint(digest=value_digest(files), parameters=count_parameters(folder), training=key, path=str(folder))
