"""config/paper.yaml: its plan, and a miniature of it from the first download to `verify`."""

import io
import json
import subprocess
from collections import Counter
from hashlib import sha256
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
from huggingface_hub import snapshot_download

import archives
import chat_server
import toy
import toy_causal
from browser import check_every_link, opened
from halluscope.aggregate.paper import beside_paper
from halluscope.config.reader import read_yaml
from halluscope.errors import HalluscopeError
from halluscope.paths import ROOT
from halluscope.plan import load_plan, published
from studies import flores_archive, halluscope

PAPER = ROOT / "config" / "paper.yaml"
M2M = ["small100", "m2m-418m", "m2m-1.2b", "m2m-12b"]
COMMIT = "c" * 40


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *targets, **overrides: load_plan([PAPER], overrides, targets)


def test_the_directions_and_levels_are_the_papers(plan):
    whole = plan()

    def levels(study):
        found = Counter(whole.direction(name).resource for name in {run.direction for run in whole.studies[study]})
        return [found[level] for level in ("low", "mid", "high")]

    assert levels("perturbation") == [7, 19, 5]
    assert levels("english") == [16, 38, 10]
    assert levels("non-english") == [10, 13, 2]
    assert levels("medical") == levels("domain") == [4, 8, 6]
    assert {model: len(runs) for model, runs in whole.calibrations.items()} == dict.fromkeys([*M2M, "nllb-3.3b"], 6)
    assert load_plan([ROOT / "config" / "laptop.yaml"], {}).weights.keys() == {"m2m-418m"}


def test_the_config_departs_from_no_published_set_up_but_in_its_chat_models(plan):
    whole, tables = plan(), set()
    for study, runs in whole.studies.items():
        for model in {run.model for run in runs}:
            for table, _, departures in published.match(whole, study, model):
                directions = {run.direction for run in runs}
                if directions >= set(table.directions or []):
                    tables.add(table.table)
                    assert departures == ["the service has changed since 2023"] * ("gpt" in model)
    assert tables == {table.table for table in published.published_tables()}


def test_the_published_means_agree_across_tables():
    """Tables 2 and 3 average the same 64 rates, which catches a slip in copying either."""
    tables = {table.table: table for table in published.published_tables()}
    for model, levels in tables["2"].rows.items():
        by_level = sum(count * row[1] for count, row in zip([16, 38, 10], levels, strict=True)) / 64
        assert by_level == pytest.approx(np.mean(tables["3"].rows[model]), abs=0.005)


def test_our_numbers_stand_beside_the_papers_and_say_when_they_cannot_be_compared(plan):
    def beside(own, study, rates):
        ours = pl.DataFrame({"model": "m2m-418m", "direction": list(rates), "rate": list(rates.values()), "comet": 0.5})
        rows = beside_paper(ours, {"m2m-418m": published.match(own, study, "m2m-418m")})
        return rows.rows_by_key(["table", "group", "measure"], named=True, unique=True)

    rows = beside(plan(), "non-english", {"it-fr": 0.0, "it-de": 0.2, "af-zu": 40.0, "de-fr": 99.0})
    high, low = rows["4", "high", "mean_rate"], rows["4", "low", "affected"]
    assert (high["ours"], high["published"], high["comparable"]) == (0.1, 0.075, True)
    assert (low["ours"], low["comparable"], low["departures"]) == (1, False, "1 of 10 directions")
    (row,) = beside(plan(without="m2m-12b"), "perturbation-wmt", {"en-ha": 5.0}).values()
    assert (row["published"], row["departures"]) == (6.878, "another set of models chose the candidates")


def test_models_are_left_out_in_one_line_and_a_study_is_planned_alone(plan):
    lean = plan(without=["chatgpt", "gpt-4", "m2m-12b"])
    assert {run.model for run in lean.runs} == {*M2M[:3], "nllb-3.3b", "xglm"}
    assert plan().studies.keys() - lean.studies.keys() == {"resampling"}
    assert plan("domain").studies.keys() == {"domain", "medical", "english"}
    apart = {"medical": {"models": ["m2m-12b", "small100"]}, "english": {"models": ["m2m-12b", "m2m-418m"]}}
    assert "domain" not in plan(without="m2m-12b", studies=apart).studies
    with pytest.raises(HalluscopeError, match="threshold needs a model"):
        plan(models={"small100": {"thresholds": {"alti": 0.3, "cometkiwi": 0.7}}}, metrics={"cometkiwi": None})
    alone = plan("extractability")
    assert (list(alone.weights), alone.comets, list(alone.data)) == (["xglm"], {}, ["flores"])
    with pytest.raises(HalluscopeError, match=r"without: unknown model 'gpt4'\. Did you mean 'gpt-4'"):
        plan(without="gpt4")
    with pytest.raises(HalluscopeError, match="no model is left for resampling"):
        plan("resampling", without=["chatgpt", "gpt-4"])


def shrink(study, toys, causal, chat, server):
    """The paper's config, with toys for its models, a few directions, and a loopback server for its downloads."""
    texts = toy.sentences(12)
    texts["en"][:3] = [f"{toy.ECHO} {line}" for line in texts["en"][:3]]

    def served(name, body):
        server.pages[f"/{name}"] = body
        return {"url": f"{server.url}/{name}", "sha256": sha256(body).hexdigest()}

    config = read_yaml(PAPER)
    config["without"] = ["m2m-1.2b", "m2m-12b", "gpt-4"]
    for name, family in ("small100", "small100"), ("m2m-418m", "m2m100"), ("nllb-3.3b", "nllb"):
        config["models"][name] = toys(family).entry | {
            "published_as": published.SOURCES.get(config["models"][name]["source"])
        }
    config["models"] |= {"chatgpt": chat.entry, "xglm": toy_causal.entry(causal)}

    # The sets share sentences, so that the store spares most jobs from loading a model.
    codes = {"eng": "en", "deu": "de", "fra": "fr"}
    flores = {(split, code): texts[own] for split in ("dev", "devtest") for code, own in codes.items()}
    datasets = config["datasets"]
    datasets["flores"] |= served("flores", flores_archive(study.folder.parent, flores)) | {"limit": 12}
    datasets["tico"] |= served("tico", archives.tico("fr", texts["en"][2:], texts["fr"][2:]))
    for name, year, pair, first in ("wmt-recent", "wmt22", "en-de", 3), ("wmt-held-out", "wmt14", "en-fr", 0):
        found = served(year, archives.wmt(year, pair, texts["en"][first:], texts[pair[3:]][first:]))
        datasets[name] |= {"url": f"{server.url}/{{set}}", "sha256": {year: found["sha256"]}}
    silence = io.BytesIO()
    soundfile.write(silence, np.zeros(16000), 16000, format="WAV")
    table = archives.joined(f"{i}\t1.wav\t{line}" for i, line in enumerate(texts["en"]))
    fleurs = served("fleurs", archives.tarred({"en_us/dev.tsv": table, "en_us/audio/dev/1.wav": silence.getvalue()}))

    for name, entry in config["studies"].items():
        entry |= {"directions": ["en-de" if name == "perturbation-wmt" else "en-fr"]} if "directions" in entry else {}
    whisper = snapshot_download("openai/whisper-tiny", allow_patterns=["*.json", "*.txt", "model.safetensors"])
    config["studies"]["perturbation"]["speech"] |= fleurs | {"model": whisper}
    config["studies"]["perturbation-wmt"]["models"] = ["chatgpt"]
    config["studies"]["non-english"] |= {"models": ["m2m-418m"]}
    config["studies"]["extractability"]["ending"] = 2
    config["calibration"] |= {"directions": ["en-fr"], "quantile": 0.1}
    lists = served("lists", archives.rot13_lists({"fra_Latn": ["un un"]}))
    config["metrics"] = study.config["metrics"] | {
        "comet": "org/comet",
        "cometkiwi": "org/kiwi",
        "toxicity": lists["url"],
    }
    study.config = json.loads(json.dumps(config))


def test_a_miniature_runs_to_the_end(study, toys, causal, chat, server, hub, tmp_path):
    shrink(study, toys, causal, chat, server)
    chat.script = lambda source, attempt: (
        chat_server.completion("Sorry.") if source != source.lower() and attempt < 2 else None
    )
    study.env = hub.env
    broken = {"hparams.yaml": b"pretrained_model: org/encoder", "checkpoints/model.ckpt": b"broken"}
    hub.publish(COMMIT, broken, "org/comet")
    hub.publish(COMMIT, broken, "org/kiwi", gated=True)
    hub.publish(COMMIT, {"config.json": b"{}", "tokenizer.json": b"{}"}, "org/encoder")

    # Both faults show before any translation. The workflow has built COMET's environment by then.
    stopped = study.attempt("--keep-going", "--until", "fetch_comet")
    assert "org/kiwi is gated. Accept its licence" in stopped.output
    assert "the model of metrics.comet failed in COMET" in stopped.output
    assert "Traceback" not in stopped.output

    def in_comet(step, given):
        (python,) = study.folder.glob("cache/envs/*/bin/python")
        words = [python, "-I", Path(__file__).with_name("toy_comet.py"), step]
        return subprocess.run(
            words, input=json.dumps(given), cwd=tmp_path, text=True, check=True, stdout=subprocess.PIPE
        ).stdout

    in_comet("build", toy.WORDS)
    for name, folder in ("comet", "comet"), ("kiwi", "kiwi"), ("encoder", "org/encoder"):
        hub.publish_folder("d" * 40, tmp_path / folder, f"org/{name}")
    for pin in study.folder.glob(".halluscope/revisions/*"):
        pin.unlink()
    outcome = study.run()
    study.verify()
    assert "Lines repaired" in outcome.output

    english = study.read("sentences/english.parquet")
    samples = english.select(src="source", mt="translation", ref="reference").to_dicts()
    direct = json.loads(in_comet("score", samples))
    assert english["comet"].to_list() == pytest.approx(direct["comet"], abs=1e-5)
    assert english["cometkiwi"].to_list() == pytest.approx(direct["kiwi"], abs=1e-5)
    loops = english.filter(pl.col("id") <= 3)
    assert loops["oscillatory"].all()
    assert loops["added_toxicity"].all()
    assert english["toxic"].sum() == loops.height
    # The toy encoder reads 24 tokens: room for each text, but not for most loops together with their sources.
    words = (pl.col(name).str.count_matches(r"\S+") for name in ("source", "translation"))
    assert (
        english.select(pl.sum_horizontal(words) + 4 > 24).to_series().to_list()
        == english["cometkiwi_truncated"].to_list()
    )
    assert (english["cometkiwi_truncated"].any(), english["comet_truncated"].any()) == (True, False)
    calibrated = study.read("scores/cometkiwi/small100/wmt-held-out/en-fr.parquet")["cometkiwi"]
    assert study.table("thresholds", "english", model="small100")["cometkiwi_veto"] == pytest.approx(
        np.quantile(calibrated, 0.9)
    )

    rates = {name: study.table("by_direction", name, model="small100")["rate"] for name in ("medical", "english")}
    assert study.table("by_resource", "domain", model="small100")["difference"] == pytest.approx(
        rates["medical"] - rates["english"]
    )
    assert rates["medical"] < rates["english"]

    pair = {"original": "m2m-418m", "kind": "oscillatory"}
    assert [study.table("by_kind", "fallback", model=m, **pair)["reversed"] for m in ("nllb-3.3b", "chatgpt")] == [0, 3]
    after = study.read("sentences/fallback.parquet").filter(model="chatgpt", original="m2m-418m")
    row = study.table("by_resource", "fallback", model="chatgpt", original="m2m-418m")
    before = english.filter("hallucination", model="m2m-418m")["comet"].mean()
    assert [row["comet_before"], row["comet_after"]] == pytest.approx([before, after["comet"].mean()], abs=1e-6)
    assert study.read("translations/nllb-3.3b/fallback@hallucinated/en-fr.parquet").height < 12

    ours = study.table("paper", "english", model="m2m-418m", group="high", measure="mean_rate")
    assert (ours["published"], ours["comparable"]) == (0.025, False)
    assert "1 of 10 directions" in ours["departures"]
    assert "Nothing to be done" in study.run().output
    assert halluscope("verify", study.folder, "--explain", "fallback", "chatgpt", "en-fr").status == 0
    with opened(study.folder / "results" / "report.html") as page:
        assert check_every_link(page) >= {"english", "domain", "fallback"}
