import os
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import toy
from studies import Study

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # More do not speed up models this small, and stall on a busy machine.


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    """A function from a name in `toy.ENTRIES` to its checkpoint, trained on first use."""
    return cache(lambda name: toy.build(name, tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return toy.build_encoder(tmp_path_factory.mktemp("encoder"))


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
