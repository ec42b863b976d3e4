"""COMET-22 and CometKiwi. The `unbabel-comet` package computes them, in a process of its own environment."""

import json
import os
import subprocess
import weakref
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

import polars as pl

from halluscope.checkpoint import Checkpoint, encoder_name
from halluscope.errors import HalluscopeError
from halluscope.fetch.comet_env import comet_python
from halluscope.hardware import Hardware
from halluscope.paths import ROOT
from halluscope.resident import resident
from halluscope.settings import CometMetric
from halluscope.store import Store
from halluscope.tables import SCORES, Schema, run_of

WORKER = ROOT / "workflow" / "scripts" / "comet_worker.py"
INPUTS = {
    "comet": {"src": "source", "mt": "translation", "ref": "reference"},
    "cometkiwi": {"src": "source", "mt": "translation"},
}
STORED: Schema = {"score": pl.Float64, "truncated": pl.Boolean}


class Scorer:
    """The process ends when nothing refers to its scorer."""

    def __init__(self, metric: CometMetric, checkpoint: Checkpoint, hardware: Hardware) -> None:
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        start = _start_folder(checkpoint, Path(stack.enter_context(TemporaryDirectory())))
        weights = checkpoint.folder().absolute() / "checkpoints" / "model.ckpt"
        words = list(map(str, [comet_python(), "-I", WORKER, weights, hardware.threads]))
        # Lightning would take Slurm's variables for a request to spread over tasks.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
        self._metric, pipe = metric, subprocess.PIPE
        self._log = stack.enter_context(TemporaryFile("w+", errors="replace"))  # noqa: SIM115
        self._process = stack.enter_context(
            subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=self._log, text=True, cwd=start, env=environment)
        )
        found = self._reply()
        if found["references"] and "ref" not in INPUTS[metric]:
            raise HalluscopeError(f"metrics.{metric} names a model that needs references. Give that one as `comet`.")
        self._device = hardware.device("COMET's torch", found["gpu"])
        self._versions = f"halluscope=={version('halluscope')} {found['versions']}"

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        request = {"samples": rows.select(**INPUTS[self._metric]).to_dicts(), "device": self._device}
        with suppress(BrokenPipeError):  # The missing reply then gives the cause.
            print(json.dumps(request), file=self._process.stdin, flush=True)
        return pl.DataFrame(self._reply(), STORED, orient="col").with_columns(
            device=pl.lit(self._device), precision=pl.lit("float32"), versions=pl.lit(self._versions)
        )

    def _reply(self) -> Any:
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return json.loads(line)
        status = self._process.wait()
        self._log.seek(0)
        said = self._log.read().rpartition("Traceback")[2].splitlines()[1:]
        problem = next((line for line in said if not line.startswith(" ")), f"exit status {status}")
        raise HalluscopeError(f"the model of metrics.{self._metric} failed in COMET: {problem[:400]}")


def _start_folder(checkpoint: Checkpoint, place: Path) -> Path:
    """The checkpoint names its encoder, and `transformers` prefers a folder of that name to the hub's latest."""
    assert checkpoint.tokenizer
    name = Path(encoder_name(checkpoint.folder()))
    start = Path(place, *["in"] * name.parts.count(".."))
    start.mkdir(parents=True, exist_ok=True)
    if not name.is_absolute():
        link = Path(os.path.normpath(start / name))
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(checkpoint.tokenizer.folder().absolute())
    return start


def check_comet(metric: CometMetric, checkpoint: Checkpoint) -> None:
    """It must load and score before any costly work starts."""
    sample = pl.DataFrame({column: ["Halluscope"] for column in INPUTS[metric].values()})
    Scorer(metric, checkpoint, Hardware(1, "cpu")).score(sample)


def score_comet(metric: CometMetric, rows: pl.DataFrame, checkpoint: Checkpoint, hardware: Hardware) -> pl.DataFrame:
    """The model is loaded only if the store lacks a row."""
    if rows.is_empty():
        return pl.DataFrame(schema=SCORES[metric])
    assert checkpoint.tokenizer
    run, key = run_of(rows), list(INPUTS[metric].values())
    scorer = metric, checkpoint, hardware
    scored = Store(metric, checkpoint.digest, checkpoint.tokenizer.digest, run.direction, STORED).complete(
        rows,
        key=key,
        length=pl.sum_horizontal(pl.col(key).str.len_chars()),
        compute=lambda chunk: resident(scorer, lambda: Scorer(*scorer)).score(chunk),
        label=f"{metric} {run}",
    )
    return scored.rename({"score": metric, "truncated": f"{metric}_truncated"})
