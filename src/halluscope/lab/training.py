"""Trains a model with `transformers`' Trainer, from its last whole checkpoint if it has one."""

import shutil
import time
from importlib.metadata import version
from math import ceil, isfinite
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl
import torch
from filelock import FileLock
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments, logging

from halluscope import paths
from halluscope.chance import Chance
from halluscope.config.training import GnmtRecipe, TransformerRecipe
from halluscope.errors import HalluscopeError
from halluscope.files import atomic, is_whole, write_json, write_text
from halluscope.hardware import Hardware
from halluscope.lab.corpus import read_pairs
from halluscope.lab.examples import Batches, encoded, training_examples
from halluscope.lab.objective import Objective
from halluscope.lab.pieces import Pieces
from halluscope.lab.trained import CURVE, RECORD
from halluscope.pretrained import torch_device
from halluscope.resident import release
from halluscope.settings import Training
from halluscope.tables import write_tsv

# A curve has so many points or more. Each is a checkpoint.
POINTS, MOST_STEPS_APART = 10, 1000
SCHEDULES = {"inverse_sqrt": "inverse_sqrt", "linear": "linear", "constant": "constant_with_warmup"}
SECOND_BETA = {"transformer": 0.98, "gnmt": 0.999}
LATEST = "latest"


def train(training: Training, label: str, hardware: Hardware) -> None:
    folder = paths.trained(training.key)
    work = folder.with_suffix(".training")
    work.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):  # Runs that share a cache may want the same model.
        if not is_whole(folder):
            shutil.rmtree(folder, ignore_errors=True)
            _train(training, label, hardware, work, folder)
        shutil.rmtree(work, ignore_errors=True)


def _train(training: Training, label: str, hardware: Hardware, work: Path, folder: Path) -> None:
    release()
    recipe, pieces, device = training.recipe, Pieces(training), torch_device(hardware)
    batches = Batches(training_examples(training, pieces), recipe.batch_tokens, recipe.seed)
    batches.steps = recipe.steps or (recipe.epochs or recipe.EPOCHS) * batches.an_epoch
    validation = encoded(read_pairs(training.corpus, training.direction, "validation"), pieces)
    trainer = make_trainer(recipe, pieces.size, batches, Batches(validation, recipe.batch_tokens, 0), work, device)
    trainer.add_callback(Progress(label, work))
    latest = work / (work / LATEST).read_text() if (work / LATEST).exists() else None
    print(f"train {label}: {batches.steps:,} steps on {batches.pairs:,} pairs{', resumed' * bool(latest)}", flush=True)
    trainer.train(resume_from_checkpoint=latest and str(latest))
    network = trainer.model.network.cpu()
    with atomic(folder) as partial:
        network.save_pretrained(partial)
        pieces.save_tokenizer(partial)
        write_tsv(_curve(trainer.state.log_history, batches.an_epoch), partial / CURVE)
        sizes = {"pairs": batches.pairs, "steps": batches.steps, "pieces": pieces.size}
        sizes["parameters"] = sum(weights.numel() for weights in network.parameters() if weights.requires_grad)
        versions = {name: version(name) for name in ("halluscope", "torch", "transformers", "sentencepiece")}
        write_json(
            partial / RECORD,
            {"direction": training.direction, "recipe": recipe, **sizes, "device": device, "versions": versions},
        )


class OneDevice(TrainingArguments):  # type: ignore[misc]
    """The Trainer would give a batch to each GPU that it finds, and so change the recipe."""

    @property
    def n_gpu(self) -> int:
        return min(1, int(super().n_gpu))


def make_trainer(
    recipe: TransformerRecipe | GnmtRecipe,
    vocabulary: int,
    batches: Batches,
    validation: Batches,
    work: Path,
    device: str,
) -> Any:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.manual_seed(recipe.seed)
    apart = min(MOST_STEPS_APART, ceil(batches.steps / POINTS))
    arguments = OneDevice(
        str(work),
        use_cpu=device == "cpu",
        seed=recipe.seed,
        max_steps=batches.steps,
        learning_rate=recipe.rate,
        lr_scheduler_type=SCHEDULES[recipe.schedule],
        warmup_steps=recipe.warmup,
        adam_beta2=SECOND_BETA[recipe.kind],
        weight_decay=recipe.weight_decay,
        max_grad_norm=recipe.clip,
        # Each item of the datasets is a whole batch, and they are in order.
        per_device_train_batch_size=1,
        per_device_eval_batch_size=1,
        train_sampling_strategy="sequential",
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        eval_strategy="steps",
        prediction_loss_only=True,
        logging_steps=apart,
        save_steps=apart,
        save_total_limit=2,
        logging_nan_inf_filter=False,
        disable_tqdm=True,
        report_to="none",
    )
    objective = Objective(recipe, batches.counts(vocabulary))
    trainer = Trainer(objective, arguments, itemgetter(0), batches, validation, callbacks=[Reseed])
    trainer.remove_callback(PrinterCallback)
    return trainer


class Reseed(TrainerCallback):  # type: ignore[misc]
    """A step's dropout depends on its number alone, and not on what has drawn from the generator since a restart."""

    def on_step_begin(self, args: Any, state: Any, *_: object, **__: object) -> None:
        torch.manual_seed(Chance(args.seed, "dropout").below(2**32, state.global_step))


class Progress(TrainerCallback):  # type: ignore[misc]
    def __init__(self, label: str, work: Path) -> None:
        self._label, self._work, self._started = label, work, time.monotonic()

    def on_step_end(self, _: object, state: Any, control: Any, **__: object) -> None:
        if state.global_step == state.max_steps:
            control.should_log = control.should_evaluate = True

    def on_evaluate(self, _: object, state: Any, *__: object, metrics: dict[str, float], **___: object) -> None:
        if not isfinite(loss := metrics["eval_loss"]):
            raise HalluscopeError(f"it diverged by step {state.global_step}. Lower its `rate`.")
        done = f"step {state.global_step:,} of {state.max_steps:,} in {time.monotonic() - self._started:.0f} s"
        print(f"train {self._label}: {done}, validation loss {loss:.3f}", flush=True)

    def on_save(self, _: object, state: Any, *__: object, **___: object) -> None:
        """The Trainer writes a checkpoint file by file, so its newest may not be whole."""
        write_text(self._work / LATEST, f"checkpoint-{state.global_step}")


def _curve(history: list[dict[str, float]], an_epoch: int) -> pl.DataFrame:
    trained = {entry["step"]: entry for entry in history if "loss" in entry}
    return pl.DataFrame(
        {
            "step": (step := entry["step"]),
            "epoch": round(step / an_epoch, 3),
            "rate": trained[step]["learning_rate"],
            "training_loss": round(trained[step]["loss"], 4),
            "validation_loss": round(entry["eval_loss"], 4),
        }
        for entry in history
        if "eval_loss" in entry
    )
