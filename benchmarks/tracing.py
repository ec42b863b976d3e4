"""Traces planted pairs in corpora of one and ten million lines, and reports the speed and the memory."""

import argparse
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl
from tabulate import tabulate
from xopen import xopen

from halluscope.traits.tracing import Corpus, trace

HALLUCINATIONS, PLANTED = 10_000, 100


def write_corpus(folder, suffix, lines, sides, planted):
    """FLORES's sentences over and over, each with its line number so that no two are alike."""
    paths = [folder / f"{side}{suffix}" for side in ("source", "target")]
    for path, texts, replaced in zip(paths, sides, ({}, planted), strict=True):
        with xopen(path, "w", compresslevel=1, encoding="utf-8") as file:
            file.writelines(f"{replaced.get(i) or f'{texts[i % len(texts)]} {i}'}\n" for i in range(1, lines + 1))
    return Corpus(paths[1], paths[0])


def timed(wanted, corpus):
    started = time.perf_counter()
    matches, _ = trace(pl.DataFrame({"translation": wanted}), corpus, most=100)
    seconds = time.perf_counter() - started
    return (
        dict(matches.select("line", "translation").rows()),
        seconds,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    flores, rows = parser.parse_args().data / "flores101_dataset" / "devtest", []
    sides = [(flores / f"{code}.devtest").read_text().split("\n")[:-1] for code in ("eng", "deu")]
    wanted = [f"Erfunden {i}: {sides[1][i % len(sides[1])]}" for i in range(HALLUCINATIONS)]
    for lines, suffix in (10**6, ".gz"), (10**7, ".gz"), (10**7, ".txt"):
        planted = dict(zip([1, lines, *random.Random(0).sample(range(2, lines), PLANTED - 2)], wanted, strict=False))
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            corpus = write_corpus(Path(folder), suffix, lines, sides, planted)
            found, seconds, kilobytes = fresh.submit(timed, wanted, corpus).result()
        assert found == planted
        rows.append([lines, suffix, len(found), seconds, lines / seconds, kilobytes / 1000])
    print(tabulate(rows, ["lines", "files", "found", "seconds", "lines a second", "MB"], floatfmt=",.0f", intfmt=","))


if __name__ == "__main__":
    main()
