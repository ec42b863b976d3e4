"""Downloads, from a loopback server."""

import json
import os
import sys
from hashlib import sha256

import pytest

import toy
from halluscope.errors import HalluscopeError
from halluscope.fetch.download import download, fetch_pieces
from halluscope.paths import ROOT
from halluscope.settings import Pieces
from studies import command

BODY = b"x" * 5000


@pytest.mark.parametrize(
    ("page", "digest", "message"),
    [
        (None, None, "404"),
        ((BODY[:100], {"Content-Length": 5000}), None, "IncompleteRead"),
        (BODY[:100], sha256(BODY).hexdigest(), "does not match"),
    ],
)
def test_a_failed_download_keeps_its_cause_and_no_file(server, tmp_path, page, digest, message):
    server.pages["/file"] = page
    with pytest.raises(HalluscopeError, match=message):
        download(f"{server.url}/file", digest, tmp_path / "file")
    assert not list(tmp_path.iterdir())


def test_a_sentencepiece_model_is_kept_only_if_it_is_whole(server, tmp_path):
    toy.train_pieces(tmp_path / "original")
    whole, pieces = (tmp_path / "original").read_bytes(), Pieces(name="flores101", url=f"{server.url}/spm")
    for broken in b"", b"<html>Sign in</html>", whole[: len(whole) // 2]:
        server.pages["/spm"] = broken
        with pytest.raises(HalluscopeError, match="not a whole SentencePiece model"):
            fetch_pieces(pieces, tmp_path / "out" / "model")
        assert not list((tmp_path / "out").iterdir())
    server.pages["/spm"] = whole
    fetch_pieces(pieces, tmp_path / "out" / "model")
    assert (tmp_path / "out" / "model").read_bytes() == whole


@pytest.fixture
def hub(server, tmp_path):
    """A model hub with one model, org/model."""

    class Hub:
        def publish(self, commit, files):
            info = json.dumps({"id": "org/model", "sha": commit, "siblings": [{"rfilename": name} for name in files]})
            tree = [{"type": "file", "path": name, "size": len(body), "oid": "0" * 40} for name, body in files.items()]
            for revision in "main", commit:
                server.pages[f"/api/models/org/model/revision/{revision}"] = info.encode()
                server.pages[f"/api/models/org/model/tree/{revision}"] = json.dumps(tree).encode()
            for name, body in files.items():
                headers = {"X-Repo-Commit": commit, "ETag": f'"{sha256(body).hexdigest()}"'}
                server.pages[f"/org/model/resolve/{commit}/{name}"] = body, headers

        def fetch(self, **origin):
            script = ROOT / "workflow" / "scripts" / "fetch_checkpoint.py"
            options = "--origin", json.dumps({"hub": "org/model", **origin}), "--output", "manifest.json"
            own = {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "hf"), "HF_HUB_CACHE": str(tmp_path / "hf")}
            own |= {"HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_TOKEN": ""}
            return command(sys.executable, script, *options, cwd=tmp_path, env=os.environ | own)

        def manifest(self, **origin):
            outcome = self.fetch(**origin)
            assert outcome.status == 0, outcome.output
            return json.loads((tmp_path / "manifest.json").read_text())

    return Hub()


def test_a_hub_model_stays_at_its_revision_until_another_is_asked_for(hub):
    hub.publish("a" * 40, {"config.json": b"{}", "model.safetensors": b"1", "pytorch_model.bin": b"2", "tf.h5": b"3"})
    first = hub.manifest()
    assert (first["revision"], list(first["files"])) == ("a" * 40, ["config.json", "model.safetensors"])
    hub.publish("b" * 40, {"config.json": b"{}", "pytorch_model.bin": b"4"})
    assert hub.manifest() == first
    second = hub.manifest(revision="b" * 40)
    assert (second["revision"], list(second["files"])) == ("b" * 40, ["config.json", "pytorch_model.bin"])
    assert second["digest"] != first["digest"]


def test_a_damaged_hub_file_is_deleted(hub, server):
    hub.publish("a" * 40, {"config.json": b"{}", "model.safetensors": b"weights"})
    address = f"/org/model/resolve/{'a' * 40}/model.safetensors"
    sound = server.pages[address]
    server.pages[address] = b"damaged", sound[1]
    assert "model.safetensors of org/model failed its checksum" in hub.fetch().error
    server.pages[address] = sound
    assert hub.manifest()["files"]["model.safetensors"] == sha256(b"weights").hexdigest()


def test_a_model_that_the_hub_lacks_is_named_with_the_cause(hub):
    message = hub.fetch().error
    assert "'org/model' is no folder beside the config" in message
    assert "404" in message
