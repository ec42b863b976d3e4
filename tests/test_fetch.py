"""Downloads, from a loopback server."""

import json
import os
import shutil
import sys
from hashlib import sha256

import pytest

import toy
from halluscope.errors import HalluscopeError, cause
from halluscope.fetch.download import download, fetch_pieces
from halluscope.paths import ROOT
from halluscope.settings import MetricFile
from studies import command, flores_archive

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


def test_a_sentencepiece_model_is_kept_only_if_it_is_whole(server, tmp_path, monkeypatch):
    monkeypatch.setenv("HALLUSCOPE_CACHE", str(tmp_path / "out"))
    toy.train_pieces(tmp_path / "original")
    whole, pieces = (tmp_path / "original").read_bytes(), MetricFile(name="flores101", url=f"{server.url}/spm")
    for broken in b"", b"<html>Sign in</html>", whole[: len(whole) // 2]:
        server.pages["/spm"] = broken
        with pytest.raises(HalluscopeError, match="not a whole SentencePiece model"):
            fetch_pieces(pieces, tmp_path / "out" / "model")
        assert not [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    server.pages["/spm"] = whole
    fetch_pieces(pieces, tmp_path / "out" / "model")
    assert (tmp_path / "out" / "model").read_bytes() == whole


@pytest.fixture
def fetch(hub, tmp_path):
    """The job that fetches org/model. Its outcome has the `manifest` that it wrote."""

    def run(**origin):
        script = ROOT / "workflow" / "scripts" / "fetch_checkpoint.py"
        options = "--origin", json.dumps({"hub": "org/model", **origin}), "--output", "manifest.json"
        outcome = command(sys.executable, script, *options, cwd=tmp_path, env=os.environ | hub.env)
        outcome.manifest = json.loads((tmp_path / "manifest.json").read_text()) if outcome.status == 0 else None
        return outcome

    return run


def test_a_hub_model_stays_at_its_revision_until_another_is_asked_for(hub, fetch):
    hub.publish("a" * 40, {"config.json": b"{}", "model.safetensors": b"1", "pytorch_model.bin": b"2", "tf.h5": b"3"})
    first = fetch().manifest
    assert (first["revision"], list(first["files"])) == ("a" * 40, ["config.json", "model.safetensors"])
    hub.publish("b" * 40, {"config.json": b"{}", "pytorch_model.bin": b"4"})
    assert fetch().manifest == first
    second = fetch(revision="b" * 40).manifest
    assert (second["revision"], list(second["files"])) == ("b" * 40, ["config.json", "pytorch_model.bin"])
    assert second["digest"] != first["digest"]


def test_a_damaged_hub_file_is_deleted(hub, fetch, server):
    hub.publish("a" * 40, {"config.json": b"{}", "model.safetensors": b"weights"})
    address = f"/org/model/resolve/{'a' * 40}/model.safetensors"
    sound = server.pages[address]
    server.pages[address] = b"damaged", sound[1]
    assert "model.safetensors of org/model failed its checksum" in fetch().error
    server.pages[address] = sound
    assert fetch().manifest["files"]["model.safetensors"] == sha256(b"weights").hexdigest()


def test_a_model_that_the_hub_lacks_is_named_with_the_cause(hub, fetch):
    message = fetch().error
    assert "'org/model' is no folder, and could not be fetched" in message
    assert "404" in message


def test_after_fetch_nothing_uses_the_network_and_studies_share_a_cache(study, hub, server, toys, tmp_path):
    model = toys("m2m100")
    hub.publish_folder("a" * 40, model.folder)
    study.add("m", model.entry | {"source": "org/model"})
    texts = {(split, code): study.texts[code[:2]] for split in ("dev", "devtest") for code in ("eng", "deu")}
    server.pages["/flores"] = archive = flores_archive(tmp_path, texts)
    address = {"url": f"{server.url}/flores", "sha256": sha256(archive).hexdigest()}
    study.config["datasets"]["toy"] = {"kind": "flores101", "limit": 20, **address}
    study.env = hub.env | {"HALLUSCOPE_CACHE": str(tmp_path / "shared"), "HF_TOKEN": "hf_" + "s3cret" * 5}
    second = study.copy(tmp_path / "second")

    fetched = study.run("fetch")
    assert "needs no network now" in fetched.output
    assert not fetched.computed
    shutil.rmtree(tmp_path / "hf")  # As a cluster purges its scratch disk
    assert "Fetching org/model" in study.run("fetch").output
    second.run("fetch")
    assert server.requests.count("/flores") == 1

    server.requests.clear()
    shutil.rmtree(study.folder / ".snakemake")  # Even the fetch jobs run again.
    outcome = study.run()
    assert outcome.computed["translate m toy en-de"] == 20
    assert not second.run().computed
    assert not server.requests
    assert second.sentences().equals(study.sentences())
    assert not (study.folder / "cache").exists()
    assert study.provenance()["checkpoints"]["m"]["revision"] == "a" * 40
    assert "s3cret" not in fetched.output + outcome.output
    assert not [path for path in study.folder.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


@pytest.mark.parametrize("address", ["http://me:s3cret@127.0.0.1:1/flores", "http://127.0.0.1:1/flores?key=s3cret"])
def test_an_address_with_a_secret_is_refused_and_not_repeated(study, address):
    study.add_files("ours", study.texts["de"])
    study.config["datasets"]["toy"] = {"kind": "flores101", "url": address}
    outcome = study.attempt("--dry-run")
    assert "would be copied into logs" in outcome.error
    assert "s3cret" not in outcome.output
    assert "s3cret" not in cause(OSError(f"403 for url: {address} with the header 'Bearer s3cret'"))
