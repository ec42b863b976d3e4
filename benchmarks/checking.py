"""`halluscope check` beside plain LaBSE on the same pairs, and its memory as the file grows. Start-up is included."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import polars as pl
from tabulate import tabulate

from halluscope.config.schema import Metrics
from halluscope.paths import ROOT
from halluscope.text import split_lines

sys.path.insert(0, str(ROOT / "tests"))
import toy


def measure(*words):
    """Seconds, and the most megabytes held."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1000


def check(folder, pairs, count, *options):
    """Pairs that come round again are numbered, so that no text recurs."""
    rows = (
        f"{n // len(pairs) or ''} {a}\t{n // len(pairs) or ''} {b}\n"
        for n, (a, b) in enumerate(islice(cycle(pairs), count))
    )
    with (folder / "in.tsv").open("w") as file:
        file.write("source\ttranslation\n")
        file.writelines(rows)
    words = "check", folder / "in.tsv", "--src-lang", "en", "--tgt-lang", "de", "--out", folder / "out.parquet"
    return measure("-m", "halluscope", *words, *options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", choices=["labse", "tiny"])
    options, rows = parser.parse_args(), []
    files = (options.data / "multi30k" / f"train.{code}" for code in ("en", "de"))
    texts = ([line.replace("\t", " ") for line in split_lines(path.read_bytes(), path)] for path in files)
    pairs = list(zip(*texts, strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for count in (2_000, 20_000) if options.only != "tiny" else ():
            rows.append(["LaBSE", count, *check(folder, pairs, count)])
            pl.read_parquet(folder / "out.parquet").select("source", "translation").write_parquet(folder / "pairs")
            seconds, _ = measure(Path(__file__).with_name("labse_peer.py"), Metrics().labse, folder / "pairs")
            rows[-1] += [seconds, rows[-1][2] / seconds]
        encoder = toy.build_encoder(folder)
        for count in (20_000, 1_000_000) if options.only != "labse" else ():
            rows.append(["tiny", count, *check(folder, pairs, count, "--encoder", encoder)])
    headers = ["encoder", "rows", "seconds", "MB", "plain LaBSE, seconds", "ratio"]
    print(tabulate(rows, headers, floatfmt=("", "", ".0f", ".0f", ".0f", ".2f")))


if __name__ == "__main__":
    main()
