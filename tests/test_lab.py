"""The lab through the real workflow."""

import ast
import json
import re
import shutil
from functools import partial

import polars as pl
import pytest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import miniature
from browser import check_every_link, opened
from halluscope.errors import HalluscopeError
from halluscope.paths import PACKAGE, ROOT
from halluscope.plan import load_plan
from miniature import LSTM, SEARCH, TRANSFORMER
from studies import Background, halluscope, wait_for


@pytest.fixture(scope="module")
def ran(once, encoder):
    return once("lab", partial(miniature.run_every_experiment, encoder))


@pytest.fixture
def lab(tmp_path, encoder):
    return miniature.lab(tmp_path / "a lab's folder", encoder)


def trained(output):
    return sorted(re.findall(r"^train (\S+): [\d,]+ steps on", output, re.MULTILINE))


def test_the_models_translate_and_are_ordinary_entries(ran):
    assert len(trained(ran.said)) == 9  # Greedy and beam share their weights, as do all uses of a seed.
    rows = {row["model"]: row for row in ran.table("by_direction").to_dicts()}
    assert min(row["bleu"] for row in rows.values()) > 60
    assert (rows["tiny"]["rate"] is None, rows["lstm"]["rate"], rows["lstm"]["oscillatory"]) == (False, None, 0)
    for model in rows:
        curve = ran.read(f"curves/{model}.tsv")
        assert curve["step"].to_list() == list(range(12, 121, 12))
        assert curve["validation_loss"][-1] < curve["validation_loss"][0] / 3

    folder, row = ran.folder / "results" / "models" / "tiny", ran.sentences(model="tiny").row(0, named=True)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    found = AutoModelForSeq2SeqLM.from_pretrained(folder).generate(**tokenizer([row["source"]], return_tensors="pt"))
    assert tokenizer.decode(found[0], skip_special_tokens=True) == row["translation"]


def test_the_variants_count_every_insertion(ran):
    for row in ran.table("by_variant", "lee").to_dicts():
        tried = ran.read(f"trials/lee/{row['variant']}+seed1/en-de.parquet").drop_nulls("pool")
        assert (row["insertions"], row["total"]) == (tried.height, tried["id"].n_unique())
    rows = ran.read("sentences/lee.parquet").filter("hallucination", variant="lstm")
    found = ran.table("by_variant", "lee", variant="lstm")
    assert 0 < rows.height == found["total_hallucinations"] < found["insertions"]
    assert rows["id"].n_unique() == found["hallucinations"]


def test_a_model_recites_the_invalid_pairs_that_it_saw_over_and_over(ran):
    noisy, clean = (ran.table("bleu", "noise", variant=name, direction="en-de") for name in ("R-R", "none"))
    assert noisy["irs"] > 90 > 50 > clean["irs"] and clean["vrs"] > noisy["vrs"]
    assert (
        ran.table("by_pattern", "noise", variant="R-R", direction="en-de", set="irs", measure="recited")["rate"] == 100
    )
    made = ran.read("sentences/made.parquet").filter(variant="R-R")
    assert dict(made["method"].value_counts().rows()) == {"original": 194, "distillation": 194, "back_translation": 38}
    assert made.filter(pl.col("id") < 0, method="distillation")["source"].n_unique() == 3


def test_memorisation_values_come_from_the_subsets_translations(ran):
    trials = pl.concat(ran.read(f"trials/memory/memory+subset{n}/en-de.parquet") for n in (1, 2, 3))
    assert trials.group_by("model").agg(pl.col("trained_on").sum())["trained_on"].to_list() == [60] * 3
    record = json.loads((ran.folder / "results" / "models" / "memory+subset1" / "training.json").read_text())
    assert record["pairs"] == 60
    values = ran.table("values", "memory")
    assert values["value"].mean() > 0
    searched = ran.read("sentences/memory.parquet").filter(pl.col("bins").list.contains("top"))
    assert sorted(searched.unique("id")["value"]) == sorted(values["value"])[-5:]


def test_the_report_has_each_experiment_and_its_numbers_open_their_rows(ran):
    with opened(ran.folder / "results" / "report.html") as page:
        assert check_every_link(page) >= {"lee", "noise", "made", "memory"}
        assert all(page.locator(f"#study-{name} figure svg").count() for name in ran.config["studies"])


def test_verify_covers_the_lab(ran, tmp_path):
    ran.verify("--rescore", "2", "--weights", ran.config["metrics"]["labse"])
    shutil.copytree(ran.folder / "results", tmp_path / "results")
    altered = {"tables/noise/by_pattern.tsv": "100.0", "tables/memory/values.tsv": "\t2\n", "curves/lstm.tsv": "120"}
    for name, text in altered.items():
        path = tmp_path / "results" / name
        path.write_text(path.read_text().replace(text, text.replace("2", "3").replace("100", "90"), 1))
    outcome = halluscope("verify", tmp_path)
    assert outcome.status == 1
    assert [name for name in altered if name not in outcome.output] == []


def test_a_new_seed_or_variant_trains_only_that_model(ran, tmp_path):
    study = ran.copy(tmp_path / "copy")
    study.config["models"]["augmented"] = LSTM | {"augmentation": {"pool_size": 2}}
    study.config["studies"]["lee"] |= {"models": ["lstm", "beam", "augmented"], "seeds": [1, 2]}
    before, outcome = study.times(), study.run()
    assert len(trained(outcome.output)) == 3
    assert "augmented+seed2: 120 steps on 400 pairs" in outcome.output
    assert {name.split("/")[1] for name in study.changed_since(before) if name.startswith("models/")} == {
        *["lstm+seed2", "beam+seed2", "augmented+seed1", "augmented+seed2"]
    }
    assert not [job for job in outcome.computed if "seed2" not in job and "augmented" not in job]
    assert study.table("by_variant", "lee", variant="beam")["seeds"] == 2


def test_no_model_is_trained_again_for_a_purged_cache_or_another_test_set(ran, tmp_path, chat):
    study = ran.copy(tmp_path / "copy")
    shutil.rmtree(study.folder / "cache")
    study.write("corpus/test.de", ["eins", *(study.folder / "corpus" / "test.de").read_text().splitlines()[1:]])
    study.config["models"]["gpt"] = chat.entry
    study.config["studies"]["main"]["models"] += ["gpt"]
    said = study.run("--dry-run", "--quiet", "rules").output
    assert re.findall(r"^(train|trials) +\d+$", said, re.MULTILINE)[:1] == ["trials"]
    assert "gpt: up to 20 requests" in said
    assert len(list(study.folder.glob("cache/trained/*/model.safetensors"))) == 9

    assert halluscope("forget", "--dir", study.folder, "--stage", "labse").status == 0
    assert {path.parts[-3] for path in study.folder.glob("results/trials/*/*/*")} == {"lee", "noise", "memory"}


def test_a_killed_training_resumes_to_the_same_result(lab, tmp_path):
    lab.config["models"] = {"tiny": TRANSFORMER | {"dropout": 0.1, "steps": 200}, "lstm": LSTM | {"dropout": 0.1}}
    lab.config["studies"] = {"lee": {"kind": "variants", "models": ["tiny", "lstm"], "sample": 1, **SEARCH}}
    goals = [f"results/curves/{model}+seed1.tsv" for model in lab.config["models"]]
    whole = lab.copy(tmp_path / "whole")
    whole.run(*goals)

    with Background(tmp_path / "log", *lab.words(*goals)):
        wait_for(lambda: len(list(lab.folder.glob("cache/trained/*/latest"))) == 2)
    for work in lab.folder.glob("cache/trained/*.training"):  # As if it had been killed while saving
        (work / "checkpoint-1000").mkdir()
    assert lab.run(*goals, "--nolock").output.count("pairs, resumed") == 2
    for name in *goals, *(f"results/models/{model}+seed1/model.safetensors" for model in lab.config["models"]):
        assert (lab.folder / name).read_bytes() == (whole.folder / name).read_bytes(), name


@pytest.mark.parametrize(("config", "models"), [("lab", 50), ("lab-paper", 191)])
def test_the_shipped_configs_plan_with_no_network(config, models, tmp_path, server, monkeypatch):
    for name in "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "HF_ENDPOINT":
        monkeypatch.setenv(name, server.url)
    outcome = halluscope(
        "run", ROOT / "config" / f"{config}.yaml", "--dir", tmp_path, "--", "--dry-run", "--quiet", "rules"
    )
    assert outcome.status == 0, outcome.output
    assert re.search(rf"^train +{models}$", outcome.output, re.MULTILINE)
    assert not server.requests


@pytest.mark.parametrize(
    ("entry", "study", "message"),
    [
        ({"corpus": "toy"}, {}, "toy has no training set"),
        ({"direction": "en-fr"}, {}, "train.fr does not exist"),
        ({"epochs": 2}, {}, "`epochs` or `steps`, not both"),
        ({"size": 30}, {}, "multiple of twice the `heads`"),
        ({"cell": "cfn"}, {}, "unknown key 'cell'"),
        ({"l2": {"weights": "recurrent"}}, {}, "no recurrent weights"),
        ({}, {"kind": "noise", "model": "tiny", "unrelated": "numbers"}, "the model's own corpus"),
        ({}, {"kind": "amplification", "study": "s"}, "needs a noise study"),
        ({"subset": 0.5}, {"kind": "memorisation", "model": "tiny"}, "must train on the whole corpus"),
        ({"direction": "de-en"}, {"kind": "variants", "models": ["tiny", "lstm"]}, "one `corpus` and `direction`"),
        ({}, {"kind": "variants", "models": ["ours"]}, "ours is files"),
        ({}, {"kind": "natural", "dataset": "toy", "directions": "de-en", "models": "lstm"}, "trained for en-de"),
    ],
)
def test_mistakes_are_found_before_any_training(lab, entry, study, message, monkeypatch):
    monkeypatch.chdir(lab.folder)
    lab.config["datasets"]["toy"] = {"kind": "text", "path": "data/{lang}.txt"}
    lab.config["models"] = {"tiny": TRANSFORMER | entry, "lstm": LSTM, "ours": {"kind": "files", "path": "x"}}
    lab.config["studies"] = {"s": study or {"kind": "variants", "models": ["tiny"]}}
    with pytest.raises(HalluscopeError, match=re.escape(message)):
        load_plan([lab.save()], {})


def test_the_rest_of_the_library_does_not_import_the_lab():
    files = [path for path in PACKAGE.rglob("*.py") if not path.is_relative_to(PACKAGE / "lab")]
    nodes = (node for path in files for node in ast.walk(ast.parse(path.read_text())))
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert len(imports) > 500
    assert [line for line in imports if re.search(r"\blab\b", line)] == []
