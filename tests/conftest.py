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

import toy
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
        self.send_response(404 if found is None else 200)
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


class Hub:
    """A model hub with one model, org/model. `env` points a command at it."""

    def __init__(self, server, cache):
        self.pages = server.pages
        self.env = {"HF_ENDPOINT": server.url, "HF_HOME": str(cache), "HF_HUB_CACHE": str(cache)}
        self.env |= {"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_TOKEN": ""}

    def publish(self, commit, files):
        info = json.dumps({"id": "org/model", "sha": commit, "siblings": [{"rfilename": name} for name in files]})
        tree = [{"type": "file", "path": name, "size": len(body), "oid": "0" * 40} for name, body in files.items()]
        for revision in "main", commit:
            self.pages[f"/api/models/org/model/revision/{revision}"] = info.encode()
            self.pages[f"/api/models/org/model/tree/{revision}"] = json.dumps(tree).encode()
        for name, body in files.items():
            headers = {"X-Repo-Commit": commit, "ETag": f'"{sha256(body).hexdigest()}"'}
            self.pages[f"/org/model/resolve/{commit}/{name}"] = body, headers

    def publish_folder(self, commit, folder):
        self.publish(commit, {path.name: path.read_bytes() for path in folder.iterdir()})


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
