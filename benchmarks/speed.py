"""Halluscope beside the paper's stack, on M2M-418M's shape with random weights, in float32.

docs/performance.md says how to set it up.
"""

import argparse
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import polars as pl
from tabulate import tabulate

from halluscope.config.schema import Metrics
from halluscope.hardware import Hardware
from halluscope.pretrained import load_model, torch_device
from halluscope.score.alti.sentences import token_scores
from halluscope.store import CHUNK_ROWS
from steps import paper_stack, print_agreement, time_steps
from workload import TARGETS, Workload

LOOPS, LOOP_TOKENS = 16, 200


def time_study(workload, count, rounds, hardware, peer_python):
    """From nothing but the downloaded weights. The peers score the translations that we made."""
    for _ in range(rounds):
        folder, started = workload.scratch / "study", time.perf_counter()
        workload.run(folder, count, "--cores", str(hardware.threads))
        ours, files = time.perf_counter() - started, sorted(folder.glob("results/translations/*/*/*.parquet"))
        pairs = [pl.read_parquet(path).select("source_ids", "output_ids").rows() for path in files]
        work, started = workload.for_peers(pairs, *hardware), time.perf_counter()
        for step in "translate", "alti":
            with paper_stack(peer_python, work) as ask:
                ask(step, count)
        subprocess.run(
            [sys.executable, Path(__file__).with_name("labse_peer.py"), workload.encoder, *files], check=True
        )
        theirs, sentences = time.perf_counter() - started, count * len(TARGETS)
        shutil.rmtree(folder)
        yield "The whole study", "the three in turn", theirs / sentences, ours / sentences


def peak_memory(weights, sources, outputs, threads):
    """In GB: the most that the process held, and the weights."""
    model = load_model(weights, "float32").to(torch_device(Hardware(threads, "cpu")))
    token_scores(model, sources, outputs)
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e9, sum(weight.nbytes for weight in model.parameters()) / 1e9


def print_memory(workload, threads):
    """For one chunk of a job, in a process with the setting that job.sh gives."""
    codec, count = workload.codec, CHUNK_ROWS
    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
    sources, outputs = codec.source_ids(workload.texts("en", count)), codec.output_ids(workload.texts("de", count))
    outputs[:LOOPS] = [(output[:-1] * LOOP_TOKENS)[:LOOP_TOKENS] for output in outputs[:LOOPS]]
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        peak, weights = fresh.submit(peak_memory, workload.weights, sources, outputs, threads).result()
    print(
        f"ALTI+ on {threads} CPU threads with {LOOP_TOKENS}-token loops peaks at the weights + {peak - weights:.2f} GB."
    )


def print_ratios(timings):
    found = defaultdict(list)
    with redirect_stdout(io.StringIO()):  # The jobs' progress
        for work, peer, theirs, ours in timings:
            found[work, peer].append((1000 * theirs, 1000 * ours, theirs / ours))
            print(f"{work}: {1000 * theirs:.4g} and {1000 * ours:.4g} ms, {theirs / ours:.2f}×", file=sys.stderr)
    rows = []
    for names, rounds in found.items():
        *_, ratios = columns = list(zip(*rounds, strict=True))
        rows.append([*names, *map(median, columns), f"{min(ratios):.2f} to {max(ratios):.2f}"])
    headers = ["work", "peer", "its ms a sentence", "ours", "median ratio", "range"]
    print("\n" + tabulate(rows, headers, floatfmt=("", "", ".4g", ".4g", ".2f")))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", type=lambda path: Path(path).absolute(), help="one with fairseq and stopes")
    parser.add_argument("--data", type=Path, default=os.getenv("HALLUSCOPE_DATA"), help="default: $HALLUSCOPE_DATA")
    parser.add_argument("--gpu", action="store_true", help="run both sides on the GPU")
    parser.add_argument("--labse", default=Metrics().labse, help="a hub name, or an absolute path")
    parser.add_argument("--only", choices=["steps", "study", "memory", "agreement"])
    parser.add_argument("--sentences", type=int, help="for a step; default: 64, or 1,012 on a GPU")
    parser.add_argument("--study-sentences", type=int, default=32, help="for each direction of the study")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    options.sentences = options.sentences or (1012 if options.gpu else 64)
    if options.only == "agreement" and not options.gpu:
        parser.error("the agreement needs --gpu")
    if not options.data:
        parser.error("give --data, or set HALLUSCOPE_DATA")
    if options.only == "study" and not options.peer_python:
        parser.error("the study needs --peer-python")
    return options


def main():
    options = parse_options()
    os.environ.pop("HALLUSCOPE_CACHE", None)  # The steps empty their store, and the study must start with none.
    if not options.gpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    hardware = Hardware(len(os.sched_getaffinity(0)), "cuda" if options.gpu else "cpu")
    torch_device(hardware)
    possible = {"steps": True, "study": options.peer_python, "memory": not options.gpu, "agreement": options.gpu}
    parts = [options.only] if options.only else [part for part in possible if possible[part]]
    with tempfile.TemporaryDirectory() as scratch:
        workload = Workload(options.data, Path(scratch), options.labse)
        how = options.rounds, hardware, options.peer_python
        timings = {
            "steps": time_steps(workload, options.sentences, *how),
            "study": time_study(workload, options.study_sentences, *how),
        }
        print_ratios(chain(*(timings[part] for part in parts if part in timings)))
        if "memory" in parts:
            print_memory(workload, hardware.threads)
        if "agreement" in parts:
            print_agreement(workload, options.sentences, hardware.threads)


if __name__ == "__main__":
    main()
