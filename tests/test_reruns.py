"""What each kind of change to a finished study computes again, and which results it rewrites."""

import os
import shutil
import time

import numpy as np
import polars as pl
import pytest
from safetensors.torch import load_file, save_file

from halluscope.paths import ROOT
from halluscope.plan.studies import FIGURES, LATEX, TABLES

RUNS = [("a", "en-de"), ("a", "en-fr"), ("b", "en-de"), ("ours", "en-de")]
METRICS = ["bleu", "chrf", "tng", "labse", "alti"]


def tables(study="main"):
    names = {f"tables/{study}/{name}.tsv" for name in TABLES["natural"]}
    for own in "main", study:  # The report covers every study.
        names |= {f"figures/{own}/{name}.{suffix}" for name in FIGURES["natural"] for suffix in ("svg", "pdf")}
        names |= {f"tables/{own}/{name}.tex" for name in LATEX["natural"]}
    return names | {f"sentences/{study}.parquet", "summary.txt", "provenance.json", "report.html"}


def scores(metrics, runs):
    pairs = [(metric, *run) for metric in metrics for run in runs if (metric, run[0]) != ("alti", "ours")]
    return {f"scores/{metric}/{model}/toy/{direction}.parquet" for metric, model, direction in pairs}


def work_of(*runs):
    translations = {f"translations/{model}/toy/{direction}.parquet" for model, direction in runs}
    return translations | scores(METRICS, runs) | {f"traits/main/{model}.parquet" for model, _ in runs}


def thresholds(*models):
    return {f"thresholds/{model}.json" for model in models}


@pytest.fixture
def study(finished, tmp_path):
    return finished.copy(tmp_path / "study")


def rerun(study, because=None):
    """The sentences that each job computed, and the results that were rewritten. A dry run must foresee them."""
    times = study.times()
    foreseen = study.run("--dry-run").output
    assert because in foreseen.partition("Changed since the last")[2] if because else "Nothing to be done" in foreseen
    assert not study.changed_since(times)
    computed, changed = study.run().computed, study.changed_since(times)
    outputs = {
        name for line in foreseen.splitlines() if line.startswith("    output: ") for name in line[12:].split(", ")
    }
    assert {name.removeprefix("results/") for name in outputs if name.startswith("results/")} == changed
    return computed, changed


def nudge_weights(folder):
    """Other weights of the same size and file time, which translate as before."""
    path = folder / "model.safetensors"
    before, weights = path.stat(), load_file(path)
    weights["model.decoder.layer_norm.bias"] = weights["model.decoder.layer_norm.bias"] + 1e-4
    save_file(weights, folder / "new", {"format": "pt"})
    (folder / "new").replace(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def check_out(study, folder):
    """Run the study from a new copy of the product."""
    for name in "src", "workflow", "config", "envs":
        shutil.copytree(ROOT / name, folder / name, copy_function=shutil.copy)
    shutil.copy(ROOT / "Snakefile", folder)
    study.env["PYTHONPATH"] = str(folder / "src")


def test_no_change(study):
    assert rerun(study) == ({}, set())


def test_files_touched(study):
    """Each is made newer than all that was made from it. One result is past Snakemake's usual limit for checksums."""
    study.write("ours/en-de.txt", [np.random.default_rng(0).bytes(1_200_000).hex(), *study.texts["de"][1:]])
    study.config["metrics"]["bleu_tokenizer"] = "none"
    study.run()
    assert (study.folder / "results/translations/ours/toy/en-de.parquet").stat().st_size > 1_000_000
    files = sorted((path for path in study.folder.rglob("*") if path.is_file()), key=lambda path: -path.stat().st_mtime)
    start = time.time() - len(files) / 1000
    for number, path in enumerate(files):
        os.utime(path, (start + number / 1000,) * 2)
    assert rerun(study) == ({}, set())


def test_a_fresh_checkout(study, tmp_path):
    check_out(study, tmp_path / "checkout")
    assert str(tmp_path / "checkout") in study.run("--dry-run").output
    assert rerun(study) == ({}, set())


def test_config_keys_reordered(study):
    def turned(value):
        return {key: turned(value[key]) for key in reversed(value)} if isinstance(value, dict) else value

    study.config = turned(study.config)
    assert rerun(study) == ({}, set())


def test_other_threads_and_memory(study):
    times = study.times()
    options = "--cores", "1", "--set-threads", "translate=7", "--set-resources", "alti:mem_mb=9", "translate:runtime=9"
    assert "Nothing to be done" in study.run(*options).output
    assert not study.changed_since(times)


def test_the_folder_and_its_cache_moved(study, tmp_path):
    study.folder = study.folder.rename(tmp_path / "somewhere else")
    study.env["HALLUSCOPE_CACHE"] = str((study.folder / "cache").rename(tmp_path / "scratch"))
    assert rerun(study) == ({}, set())
    shutil.rmtree(study.folder / "results")
    assert not study.run().computed


def test_a_model_added(study, toys):
    study.add("c", toys("marian").entry | {"directions": ["en-de"]})
    assert rerun(study, "models.c: added") == (
        {"translate c toy en-de": 20, "alti c toy en-de": 20},  # LaBSE has seen the same translations.
        work_of(("c", "en-de")) | thresholds("c") | {"checkpoints/c.json"} | tables(),
    )


def test_a_direction_added(study):
    study.config["models"]["b"]["directions"].append("en-fr")
    assert rerun(study, "models.b.directions: +en-fr") == (
        {"translate b toy en-fr": 20, "alti b toy en-fr": 20},
        work_of(("b", "en-fr")) | tables(),
    )


def test_a_study_added(study):
    """Its sentences are the same as the first study's, but for one."""
    for code, line in ("en", "one two three four five six seven"), ("de", "eins zwei drei vier fuenf sechs sieben"):
        study.write(f"more/{code}.txt", [*study.texts[code], line])
    study.config["datasets"]["more"] = {"kind": "text", "path": "more/{lang}.txt"}
    study.config["studies"]["other"] = {"kind": "natural", "dataset": "more", "directions": "en-de", "models": "b"}
    own = {name.replace("/toy/", "/more/").replace("/main/", "/other/") for name in work_of(("b", "en-de"))}
    assert rerun(study, "studies.other: added") == (
        {"labse sources in en": 1} | {f"{stage} b more en-de": 1 for stage in ("translate", "alti", "labse")},
        own | {"segments/more/en-de.parquet"} | tables("other"),
    )


def test_a_model_removed(study):
    study.main["models"].remove("b")
    assert rerun(study, "studies.main.models: -b") == ({}, tables())
    for rows in study.sentences(), *(study.table(name) for name in ("by_direction", "by_resource", "thresholds")):
        assert set(rows["model"]) == {"a", "ours"}
    assert list(study.provenance()["checkpoints"]) == ["a"]


def test_a_threshold(study):
    study.config["detector"] = {"tng_threshold": 9}
    assert rerun(study, "detector.tng_threshold: was 2, now 9") == ({}, tables())
    assert study.table("by_direction", model="ours")["oscillatory"] == 0


def test_a_quantile(study):
    study.config["calibration"]["quantile"] = 0.25
    assert rerun(study, "calibration.quantile: was 0.1, now 0.25") == ({}, thresholds("a", "b") | tables())
    used, rows = study.table("thresholds", model="b"), study.sentences(model="b")
    assert used["alti_threshold"] == pytest.approx(np.quantile(rows["alti"], 0.25))
    assert used["labse_veto"] == pytest.approx(np.quantile(rows["labse"], 0.9))
    assert (used["quantile"], used["calibration_sentences"], used["tng_n"]) == (0.25, 20, 4)


@pytest.mark.parametrize(("key", "value"), [("beam", 2), ("precision", "int8")])
def test_a_models_decoding(study, key, value):
    before = study.sentences(model="b")["translation"]
    study.config["models"]["b"][key] = value
    computed, changed = rerun(study, f"models.b.{key}: was")
    different = (study.sentences(model="b")["translation"] != before).sum()
    scored = {"alti b toy en-de": different, "labse b toy en-de": different} if different else {}
    assert computed == {"translate b toy en-de": 20} | scored
    assert changed == work_of(("b", "en-de")) | thresholds("b") | tables()


NEW_WEIGHTS = (
    {"translate b toy en-de": 20, "alti b toy en-de": 20},
    work_of(("b", "en-de")) | thresholds("b") | {"checkpoints/b.json"} | tables(),
)


def test_new_weights_in_the_same_folder(study):
    nudge_weights(study.folder / "weights" / "b")
    assert rerun(study, "the weights of b: other content") == NEW_WEIGHTS


@pytest.mark.slow
def test_another_revision(study, hub):
    study.env, folder = hub.env, study.folder / "weights" / "b"
    hub.publish_folder("a" * 40, folder)
    study.config["models"]["b"]["source"] = "org/model"
    assert not study.run().computed  # The same weights, wherever they come from
    nudge_weights(folder)
    hub.publish_folder("b" * 40, folder)
    assert rerun(study) == ({}, set())
    study.config["models"]["b"]["revision"] = "b" * 40
    assert rerun(study, "models.b.revision: was None") == NEW_WEIGHTS


def test_one_source_line_edited_with_an_older_file_time(study):
    chunks = set(study.folder.glob("cache/store/translate/**/*.parquet"))
    study.write("data/en.txt", [*study.texts["en"][:-1], "one two three four five six seven"])
    os.utime(study.folder / "data" / "en.txt", (0, 0))
    computed, changed = rerun(study, "the sources of toy en-de: other content")
    new = pl.read_parquet(list(set(study.folder.glob("cache/store/translate/**/*.parquet")) - chunks))
    assert sorted(new["translation"]) == sorted(study.sentences(id=20).filter(pl.col("model") != "ours")["translation"])
    assert {job: rows for job, rows in computed.items() if not job.startswith("labse")} == {
        f"{stage} {model} toy {direction}": 1 for stage in ("translate", "alti") for model, direction in RUNS[:3]
    }
    assert set(computed.values()) == {1}
    segments = {"segments/toy/en-de.parquet", "segments/toy/en-fr.parquet"}
    assert changed == segments | work_of(*RUNS) | thresholds("a", "b") | tables()


def test_one_reference_line_edited(study):
    study.write("data/fr.txt", [*study.texts["fr"][:-1], "huit"])
    assert rerun(study, "the references of toy en-fr: other content") == (
        {},
        {"segments/toy/en-fr.parquet"} | work_of(("a", "en-fr")) | tables(),
    )


@pytest.mark.parametrize(
    ("stage", "computed", "changed"),
    [
        ("lexical", None, scores(["bleu", "chrf", "tng"], RUNS)),
        ("alti", "alti", scores(["alti"], RUNS) | thresholds("a", "b")),
        ("convert", "translate", work_of(*RUNS[:3]) | thresholds("a", "b")),
    ],
)
def test_a_stages_version(study, tmp_path, stage, computed, changed):
    check_out(study, tmp_path / "checkout")
    with (tmp_path / "checkout" / "src" / "halluscope" / "versions.py").open("a") as file:
        file.write(f"STAGE_VERSIONS['{stage}'] += 1\n")
    assert rerun(study, f"the version of the stage {stage}: was") == (
        {f"{computed} {model} toy {direction}": 20 for model, direction in RUNS[:3] if computed},
        changed | tables(),
    )


def test_an_unfinished_run_whose_files_were_touched_keeps_no_old_score(study):
    study.write("ours/en-de.txt", study.texts["de"])
    study.run("--until", "import_translations")
    for path in study.folder.rglob("*"):
        os.utime(path, (time.time() // 1 - 5,) * 2)
    assert rerun(study, "the translations of ours toy en-de") == (
        {},
        scores(METRICS, RUNS[3:]) | {"traits/main/ours.parquet"} | tables(),
    )
    assert study.table("by_direction", model="ours")["oscillatory"] == 0


def test_results_that_were_put_back_or_lost_their_records_are_not_trusted(study, tmp_path):
    study.main["models"] = ["b"]
    entry = study.config["models"]["b"]
    entry["thresholds"] = {"alti": 0.0}
    study.run()
    shutil.copytree(study.folder / "results", tmp_path / "backup")

    shutil.rmtree(study.folder / ".snakemake")
    entry.update(thresholds={"alti": 1.0}, skip_tag_row=True)
    assert not study.run().computed
    assert study.table("by_direction", model="b")["detached"] == 20

    shutil.copytree(tmp_path / "backup", study.folder / "results", dirs_exist_ok=True)
    study.run("--dry-run")
    for path in study.folder.rglob("*"):
        os.utime(path, (time.time() // 1 - 5,) * 2)
    assert not study.run().computed
    assert study.table("by_direction", model="b")["detached"] == 20

    name = "scores/alti/b/toy/en-de.parquet"
    shutil.copy(tmp_path / "backup" / name, study.folder / "results" / name)
    assert f"{name} was made with other settings" in study.attempt().error


def test_a_converted_model_that_a_purge_has_thinned_is_converted_again(study):
    for path in study.folder.glob("cache/converted/*/*vocabulary.json"):
        path.unlink()
    study.config["models"]["b"]["max_length"] += 1
    assert study.run().computed == {"translate b toy en-de": 20}
