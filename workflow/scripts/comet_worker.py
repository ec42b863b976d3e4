"""Runs in COMET's environment, where Halluscope is not installed. See `halluscope.score.comet`.

It reads and writes lines of JSON: first how it is set up, and then the scores of each batch of samples.
"""

import json
import logging
import os
import sys
import warnings
from importlib.metadata import version
from typing import Any

BATCH_SIZE = 16


def load(checkpoint: str) -> Any:
    from comet import load_from_checkpoint

    logging.disable(logging.WARNING)
    # COMET would leave the missing weights at random.
    warnings.filterwarnings("error", "Found keys that are in the model state dict but not in the checkpoint")
    return load_from_checkpoint(checkpoint, local_files_only=True)


def is_cut(model: Any, sample: dict[str, str]) -> bool:
    """Each text has a limit, and the texts share one where they are joined, as in CometKiwi."""
    lengths = [len(ids) for ids in model.encoder.tokenizer(list(sample.values()), verbose=False).input_ids]
    joined, limit = model.hparams.class_identifier in ("unified_metric", "xcomet_metric"), model.encoder.max_positions
    return bool(max(lengths) > limit - 2 or (joined and sum(lengths) > limit))


def main(checkpoint: str, threads: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a library prints goes to the log.
    warnings.simplefilter("ignore")
    import torch

    torch.set_num_threads(int(threads))
    model = load(checkpoint)
    versions = " ".join(f"{name}=={version(name)}" for name in ("unbabel-comet", "torch", "transformers"))
    found = {"gpu": torch.cuda.is_available(), "references": model.requires_references(), "versions": versions}
    print(json.dumps(found), file=replies, flush=True)
    for request in map(json.loads, sys.stdin):
        samples, gpus = request["samples"], int(request["device"] == "cuda")
        scores = model.predict(samples, BATCH_SIZE, gpus, num_workers=0, progress_bar=False).scores
        print(json.dumps([scores, [is_cut(model, sample) for sample in samples]]), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
