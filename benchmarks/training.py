"""Target tokens a second in training, beside fairseq with the same Transformer, batches and cores, in float32."""

import argparse
import os
import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tabulate import tabulate
from transformers import TrainerCallback

from halluscope import paths
from halluscope.files import write_bytes, write_json
from halluscope.hardware import Hardware
from halluscope.lab.corpus import write_corpus
from halluscope.lab.examples import Batches, training_examples
from halluscope.lab.pieces import PAD, Pieces, learn_pieces
from halluscope.lab.training import make_trainer
from halluscope.plan import load_plan
from halluscope.pretrained import torch_device

UNTIMED, TUNABLES = 2, "glibc.malloc.hugetlb=1"
STEPS = {"transformer": 100, "raunak": 4}


class Clock(TrainerCallback):
    def __init__(self):
        self.times = []

    def on_step_end(self, args, state, control, model, **_):
        next(model.parameters()).sum().item()  # Waits for a GPU
        control.should_log = control.should_evaluate = control.should_save = False
        self.times.append(time.perf_counter())


def trainings(data):
    """The Transformers of both shipped configs, on Multi30k."""
    studies = {"timed": {"kind": "variants", "models": list(STEPS)}}
    raunak = {"kind": "transformer", "corpus": "multi30k", "direction": "de-en"}
    more = {
        "datasets": {"multi30k": {"path": str(data / "multi30k")}},
        "models": {"raunak": raunak},
        "studies": studies,
    }
    plan = load_plan([paths.ROOT / "config" / "lab.yaml"], more, ["timed"])
    for key, corpus in plan.bitexts.items():
        write_corpus(corpus, Path(paths.BITEXT.format(key=key)))
    for name in STEPS:
        training = plan.trainings[f"{name}+seed1"]
        write_bytes(Path(paths.VOCABULARY.format(key=training.vocabulary)), learn_pieces(training))
        yield name, training


def rounds(training, steps, hardware, options):
    recipe, pieces, device = training.recipe, Pieces(training), torch_device(hardware)
    batches = Batches(training_examples(training, pieces), recipe.batch_tokens, recipe.seed)
    batches.steps = UNTIMED + steps
    sides = [[batches[step][side].tolist() for side in ("source", "labels")] for step in range(batches.steps)]
    work = {"recipe": recipe, "pieces": pieces.size, "batches": sides, "untimed": UNTIMED, "device": device}
    write_json(Path("work.json"), work | {"threads": hardware.threads})
    tokens = sum(token != PAD for _, labels in sides[UNTIMED:] for row in labels for token in row)
    for _ in range(options.rounds):
        trainer = make_trainer(recipe, pieces.size, batches, batches, Path("work"), device)
        trainer.add_callback(clock := Clock())
        trainer.train()
        peer = [options.peer_python, Path(__file__).with_name("training_peer.py"), "work.json"]
        said = subprocess.run(peer, check=True, stdout=subprocess.PIPE, text=True).stdout
        ours, theirs = clock.times[-1] - clock.times[UNTIMED - 1], float(said.split()[-1])
        yield tokens / theirs, tokens / ours, theirs / ours


def main():
    if os.getenv("GLIBC_TUNABLES") != TUNABLES:  # As job.sh sets it. The peer gets it too.
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | {"GLIBC_TUNABLES": TUNABLES})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=lambda path: Path(path).absolute(), required=True, help="with fairseq")
    parser.add_argument("--data", type=lambda path: Path(path).absolute(), required=True, help="it holds multi30k/")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    options, rows = parser.parse_args(), []
    hardware = Hardware(len(os.sched_getaffinity(0)), "cuda" if options.gpu else "cpu")
    with TemporaryDirectory() as scratch, chdir(scratch):
        for name, training in trainings(options.data):
            *_, ratios = columns = list(zip(*rounds(training, STEPS[name], hardware, options), strict=True))
            rows.append([name, *map(median, columns), f"{min(ratios):.2f} to {max(ratios):.2f}"])
    print(
        tabulate(
            rows,
            ["model", "fairseq's tokens a second", "ours", "median ratio", "range"],
            floatfmt=("", ".0f", ".0f", ".2f"),
        )
    )


if __name__ == "__main__":
    main()
