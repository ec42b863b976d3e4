"""How the workflow copes with size: planning 10 models × 200 directions, and growth with sentences and directions."""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path

import psutil
from tabulate import tabulate

from halluscope import paths
from halluscope.checkpoint import Checkpoint
from halluscope.files import write_json, write_text
from halluscope.languages import Languages
from halluscope.plan import load_plan
from halluscope.plan.history import note_finished
from halluscope.plan.jobs import Jobs
from million import blank_provenance

sys.path.insert(0, str(paths.ROOT / "tests"))
import toy

LANGUAGES = [language for language in Languages.built_in() if language.code != "en"]
HALLUSCOPE = "import sys; from halluscope.cli.main import main; sys.executable = sys.argv.pop(1); main()"
PLACEHOLDER_WRITER = """#!/bin/bash
mapfile -t options
set -- "$4.py"
outputs='(--output|lexical.py--(bleu|chrf|tng))$'
[[ $1 == aggregate.py ]] && touch "${options[@]:3}"
[[ $1 == report.py ]] && xargs touch <report.py
for i in "${!options[@]}"; do
    [[ $1${options[i]} =~ $outputs ]] || continue
    if [[ -e $1 ]]; then cp "$1" "${options[i + 1]}"; else : >"${options[i + 1]}"; fi
done
"""


def measure(*words, python=sys.executable):
    """Seconds, the most megabytes that any one process was seen to hold, and the output."""
    started, most, command = time.perf_counter(), 0, [sys.executable, "-c", HALLUSCOPE, python, *words]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=log, stderr=log, process_group=0) as process,
    ):
        while process.poll() is None:
            for pid in psutil.pids():
                with suppress(ProcessLookupError, psutil.Error):  # Workers are in the group, but are not children.
                    most = max(most, psutil.Process(pid).memory_info().rss if os.getpgid(pid) == process.pid else 0)
            time.sleep(0.1)
        seconds, _, said = time.perf_counter() - started, log.seek(0), log.read()
    assert process.returncode == 0, said
    return seconds, most / 1e6, said


def save_config(folder, models, dataset, directions, **more):
    study = {"kind": "natural", "dataset": "data", "directions": directions, "models": list(models)}
    calibration = {"dataset": "data", "directions": directions[:3], "quantile": 0.01}
    config = {"models": models, "datasets": {"data": dataset}, "studies": {"main": study}, "calibration": calibration}
    write_text(folder / "config.yaml", json.dumps(config | more))
    return "run", folder / "config.yaml", "--dir", folder


def planning(folder):
    codes = [language.code for language in LANGUAGES if language.flores101 and language.nllb][:100]
    models = {f"m{i}": {"kind": "ctranslate2", "source": f"org/model-{i}", "family": "nllb"} for i in range(10)}
    directions = [pair for code in codes for pair in (f"en-{code}", f"{code}-en")]
    run = save_config(folder, models, {"kind": "flores101"}, directions)
    rows = [["dry run, all to do", *measure(*run, "--", "--dry-run")[:2]]]
    rows.append(["run, with jobs that only write placeholders", *measure(*run, python=placeholder_writer(folder))[:2]])
    for name, options in ("dry run, nothing to do", ["--dry-run"]), ("run, nothing to do", []):
        *cost, said = measure(*run, "--", *options)
        assert "Nothing to be done" in said, said
        rows.append([name, *cost])
    print(f"\n{len(models)} models × {len(directions)} directions")
    print(tabulate(rows, ["command", "seconds", "MB"], floatfmt=("", ".1f", ".0f")), flush=True)


def placeholder_writer(folder):
    """A stand-in for the jobs' Python. It leaves each output empty, but those that planning reads."""
    with chdir(folder):
        plan = load_plan([folder / "config.yaml"], {})
        checkpoint, files = (
            Checkpoint(digest="0", parameters=1),
            dict.fromkeys(Jobs(plan).all_evidence(), "0" * 64),
        )
        provenance = blank_provenance(plan, encoder_checkpoint=checkpoint, files=files)
        write_json(Path("fetch_checkpoint.py"), checkpoint)
        write_json(Path("provenance.py"), provenance)
        note_finished(Path("provenance.py"))
        write_text(Path("report.py"), "\n".join([paths.REPORT, *Jobs(plan).printed()]))
    (folder / "python").write_text(PLACEHOLDER_WRITER)
    (folder / "python").chmod(0o755)
    return folder / "python"


def growth(folder):
    """A tiny trained M2M model and a tiny encoder, so that the workflow's own costs show."""
    models = {"m": toy.build("m2m100", folder / "model").entry}
    metrics = {"bleu_tokenizer": "13a", "labse": str(toy.build_encoder(folder / "encoder"))}
    codes = ["de", *(language.code for language in LANGUAGES if language.m2m100 and language.code != "de")]
    rows = []
    for sentences, count in (2_000, 1), (20_000, 1), (500, 4), (500, 40):
        study, numbers = folder / f"{sentences}-{count}", random.Random(0).sample(range(8**6), sentences)
        for code in "en", *codes[:count]:
            words = toy.NUMBERS.get(code, toy.NUMBERS["de"])
            write_text(
                study / f"{code}.txt", "".join(" ".join(words[int(d)] for d in f"{n:06o}") + "\n" for n in numbers)
            )
        directions = [f"en-{code}" for code in codes[:count]]
        run = save_config(study, models, {"kind": "text", "path": "{lang}.txt"}, directions, metrics=metrics)
        rows.append([sentences, count, *measure(*run)[:2], *measure("verify", study)[:2]])
    headers = ["sentences", "directions", "run, seconds", "run, MB", "verify, seconds", "verify, MB"]
    print("\n" + tabulate(rows, headers, floatfmt=("", "", ".1f", ".0f", ".1f", ".0f")))


def main():
    parts = {"planning": planning, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name in [only] if only else parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
