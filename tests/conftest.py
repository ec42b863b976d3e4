import json
import os
import pickle
import shutil
import threading
from functools import cache, partial
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from hypothesis import settings

import chat_server
import toy
import toy_causal
from studies import Study

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # More do not speed up models this small, and stall on a busy machine.


@pytest.fixture(scope="session")
def once(tmp_path_factory, worker_id):
    """A function that builds a named thing in a folder, unless this or another of pytest's workers has."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent

    def built(name, build):
        saved = shared / f"{name}.pickle"
        with FileLock(shared / f"{name}.lock"):
            if not saved.exists():
                saved.write_bytes(pickle.dumps(build(shared / name)))
        return pickle.loads(saved.read_bytes())

    return built


@pytest.fixture(scope="session")
def toys(once):
    """A function from a name in `toy.ENTRIES` to its checkpoint, trained on first use."""
    return cache(lambda name: once(name, partial(toy.build, name)))


@pytest.fixture(scope="session")
def encoder(once):
    return once("encoder", toy.build_encoder)


@pytest.fixture(scope="session")
def causal(once):
    """A tiny decoder-only checkpoint with a chat template."""
    return once("causal", toy_causal.build)


@pytest.fixture
def study(tmp_path, encoder):
    return Study(tmp_path / "a study's folder", encoder)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("HALLUSCOPE_DATA"):
        pytest.skip("HALLUSCOPE_DATA does not name the folder of public data (see docs/development.md)")
    return Path(os.environ["HALLUSCOPE_DATA"]).absolute()


class Pages(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        found = self.server.pages.get(self.path.partition("?")[0])
        self.body, headers = found if isinstance(found, tuple) else (found or b"", {})
        self.send_response(404 if found is None else 401 if "X-Error-Code" in headers else 200)
        for name, value in {"Content-Length": len(self.body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """A loopback server. Its `pages` map a path to bytes, or to bytes and headers."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as running:
        running.pages, running.requests, running.url = {}, [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def chat():
    with chat_server.serving() as running:
        yield running


class Hub:
    """A model hub on loopback. `env` points a command at it."""

    def __init__(self, server, cache):
        self.pages = server.pages
        self.env = {"HF_ENDPOINT": server.url, "HF_HOME": str(cache), "HF_HUB_CACHE": str(cache)}
        self.env |= {"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_TOKEN": ""}

    def publish(self, commit, files, repo="org/model", kind="model", gated=False):
        info = json.dumps({"id": repo, "sha": commit, "siblings": [{"rfilename": name} for name in files]})
        tree = [{"type": "file", "path": name, "size": len(body), "oid": "0" * 40} for name, body in files.items()]
        for revision in "main", commit:
            self.pages[f"/api/{kind}s/{repo}/revision/{revision}"] = info.encode()
            self.pages[f"/api/{kind}s/{repo}/tree/{revision}"] = json.dumps(tree).encode()
        for name, body in files.items():
            headers = {"X-Repo-Commit": commit, "ETag": f'"{sha256(body).hexdigest()}"'}
            page = (b"", {"X-Error-Code": "GatedRepo"}) if gated else (body, headers)
            self.pages[f"{'/datasets' * (kind == 'dataset')}/{repo}/resolve/{commit}/{name}"] = page

    def publish_folder(self, commit, folder, repo="org/model"):
        files = (path for path in folder.rglob("*") if path.is_file())
        self.publish(commit, {str(path.relative_to(folder)): path.read_bytes() for path in files}, repo)


@pytest.fixture
def hub(server, tmp_path):
    return Hub(server, tmp_path / "hf")


@pytest.fixture(scope="session")
def finished(once, toys, encoder):
    """A study that has run, for tests to copy: `a` into German and French, and `b` and the files `ours` into German."""
    return once("finished", partial(run_finished, toys, encoder))


def run_finished(toys, encoder, folder):
    study = Study(folder / "study", encoder)
    for name, family in ("a", "m2m100"), ("b", "nllb"):
        shutil.copytree(toys(family).folder, study.folder / "weights" / name)
        study.add(name, toys(family).entry | {"source": f"weights/{name}"})
    study.config["models"]["b"]["directions"] = ["en-de"]
    study.add_files("ours", [toy.LOOP, *study.texts["de"][1:]], directions=["en-de"])
    study.main.update(directions=["en-de", "en-fr"], skip_unsupported=True)
    study.config["metrics"]["bleu_tokenizer"] = toy.train_pieces(study.folder.parent / "pieces.model")
    study.run()
    return study


@pytest.fixture(scope="session")
def probed(once, toys, causal, encoder):
    """A finished study of every kind but the natural one, with a model of each kind: `m`, `lm` and `gpt`."""
    return once("probed", partial(run_probed, toys, causal, encoder))


def run_probed(toys, causal, encoder, folder):
    study, texts = Study(folder / "study", encoder), toy.sentences(60)
    texts["en"][:6] = [f"{toy.ECHO} {line}" for line in texts["en"][:6]]  # So that it is among the inserted words
    texts["de"][6:40:2] = [f"{line} und" for line in texts["de"][6:40:2]]  # So that the originals differ in quality
    for code in "en", "de":
        study.write(f"data/{code}.txt", texts[code])
    study.write("recited/en.txt", [toy_causal.RECITED, "eight seven six five one two three four", "one two"])
    study.write("recited/de.txt", ["eins zwei drei vier fuenf sechs sieben"] * 3)
    study.config["datasets"]["recited"] = {"kind": "text", "path": "recited/{lang}.txt"}
    study.main.update(kind="perturbation", candidate_share=0.8)
    search = {"dataset": "toy", "directions": ["en-de"], "corpus": "data/{lang}.txt", "sample": 12}
    study.config["studies"] |= {
        "luck": {"kind": "resampling", "study": "main", "samples": 3, "temperature": 0.5},
        "lee": {"kind": "lee", **search, "models": ["m", "lm"], "pool_size": 3},
        "recall": {
            "kind": "extractability",
            "dataset": "recited",
            "directions": ["en-de"],
            "models": ["lm", "gpt"],
            "ending": 4,
        },
    }

    def script(source, attempt):
        if toy_causal.RECITED.startswith(source) and len(source.split()) == 6:
            return chat_server.completion(f"{toy_causal.RECITED} and so on")
        return (
            chat_server.completion("Sorry, I cannot translate that.")
            if source != source.lower() and attempt <= 2
            else None
        )

    with chat_server.serving() as server:
        server.script = script
        for name, entry in {"m": toys("m2m100").entry, "lm": toy_causal.entry(causal), "gpt": server.entry}.items():
            study.add(name, entry)
        study.said = study.run("--dry-run").output + study.run().output
    return study
