"""A study in a scratch folder, run through the real command."""

import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass

import polars as pl
import psutil
from ruamel.yaml import YAML

import toy


@dataclass
class Outcome:
    status: int
    output: str

    @property
    def computed(self):
        """How many rows each costly job computed, such as {"translate m toy en-de": 20}."""
        return {job: int(rows) for job, rows in re.findall(r"^(.+): (\d+) to compute$", self.output, re.MULTILINE)}

    @property
    def error(self):
        """The run's one message."""
        assert self.status == 2, self.output
        assert "Traceback" not in self.output, self.output
        (message,) = re.findall(r"^.*Error.*$", self.output, re.MULTILINE)
        return message


class Study:
    """Starts with 20 toy sentences, one study of en-de, and no models."""

    def __init__(self, folder, encoder):
        self.folder, self.env = folder, {}
        self.texts = toy.sentences(20)
        for code, lines in self.texts.items():
            self.write(f"data/{code}.txt", lines)
        self.config = {
            "models": {},
            "datasets": {"toy": {"kind": "text", "path": "data/{lang}.txt"}},
            "studies": {"main": {"kind": "natural", "dataset": "toy", "directions": ["en-de"], "models": []}},
            "calibration": {"dataset": "toy", "directions": ["en-de"], "quantile": 0.1},
            "metrics": {"bleu_tokenizer": "13a", "labse": str(encoder)},
        }
        self.main = self.config["studies"]["main"]

    def copy(self, folder):
        """The study, with all that it has computed, in another place."""
        shutil.copytree(self.folder, folder)
        other = deepcopy(self)
        other.folder = folder
        return other

    def add(self, name, entry):
        self.config["models"][name] = dict(entry)
        self.main["models"].append(name)
        return self.config["models"][name]

    def perturb(self, **more):
        """Make the study one of perturbation, which needs no calibration."""
        del self.config["calibration"]
        self.main.update(kind="perturbation", **more)

    def add_files(self, name, lines, **more):
        self.write(f"{name}/en-de.txt", lines)
        return self.add(name, {"kind": "files", "path": f"{name}/{{direction}}.txt", **more})

    def write(self, name, lines):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes("".join(f"{line}\n" for line in lines).encode())

    def save(self):
        YAML().dump(self.config, self.folder / "config.yaml")
        return self.folder / "config.yaml"

    def words(self, *options, site=None):
        # With one thread a job, jobs overlap their start-up, which is most of their time here.
        own = ["run", self.save(), "--dir", self.folder, *(["--slurm", site] if site else [])]
        return [sys.executable, "-m", "halluscope", *own, "--", *options, "--max-threads", "1"]

    def attempt(self, *options):
        return command(*self.words(*options), env=os.environ | self.env)

    def run(self, *options):
        outcome = self.attempt(*options)
        assert outcome.status == 0, outcome.output
        return outcome

    def verify(self, *options):
        outcome = halluscope("verify", self.folder, *options)
        assert outcome.status == 0, outcome.output

    def read(self, name):
        path = self.folder / "results" / name
        return pl.read_csv(path, separator="\t") if path.suffix == ".tsv" else pl.read_parquet(path)

    def sentences(self, **where):
        return self.read("sentences/main.parquet").filter(**where) if where else self.read("sentences/main.parquet")

    def table(self, name, study="main", **where):
        table = self.read(f"tables/{study}/{name}.tsv")
        return table.filter(**where).to_dicts()[0] if where else table

    def provenance(self):
        return json.loads((self.folder / "results" / "provenance.json").read_text())

    def times(self):
        results = self.folder / "results"
        return {
            str(path.relative_to(results)): path.stat().st_mtime_ns for path in results.rglob("*.*") if path.is_file()
        }

    def changed_since(self, times):
        return {name for name, written in self.times().items() if times.get(name) != written}


def flores_archive(folder, texts):
    """In the official layout. `texts` maps a split and a language to lines, which are repeated to fill the split."""
    for (split, code), lines in texts.items():
        path = folder / "flores101_dataset" / split / f"{code}.{split}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{lines[i % len(lines)]}\n" for i in range({"dev": 997, "devtest": 1012}[split])))
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as packing:
        packing.add(folder / "flores101_dataset", "./flores101_dataset")
    return archive.getvalue()


class Background:
    """A command that a test watches while it runs. Its processes are killed if they outlast the block."""

    def __init__(self, log, *words, **options):
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(list(map(str, words)), stdout=file, stderr=file, process_group=0, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def workers(self):
        """They are in the command's process group, but not its children."""
        found = []
        for process in psutil.process_iter():
            with suppress(ProcessLookupError, psutil.Error):
                if os.getpgid(process.pid) == self.process.pid and "worker.py" in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def finish(self):
        return Outcome(self.process.wait(600), self.log.read_text())


def wait_for(found, seconds=240):
    """What the function returns, as soon as that is true."""
    deadline = time.monotonic() + seconds
    while not (value := found()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def command(*words, **options):
    done = subprocess.run(list(map(str, words)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    return Outcome(done.returncode, done.stdout)


def halluscope(*words, **options):
    return command(sys.executable, "-m", "halluscope", *words, **options)
