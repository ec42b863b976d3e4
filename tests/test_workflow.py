"""Whole runs through the real command, with toy models."""

import json
import shutil
import sys
from hashlib import sha256
from pathlib import Path

import pytest

import toy
from halluscope.paths import ROOT
from studies import command, flores_archive, halluscope
from toy import LOOP

SNAKEMAKE = Path(sys.executable).with_name("snakemake")


def test_a_run_prints_its_tables_and_a_failed_check_costs_the_other_models_nothing(finished, tmp_path):
    study = finished.copy(tmp_path / "study")
    outcome = study.run()
    assert "Nothing to be done" in outcome.output
    assert (study.folder / "results" / "summary.txt").read_text() in outcome.output
    assert str(study.folder / "results") in outcome.output

    times = study.times()
    second = study.add("second", study.config["models"]["b"] | {"max_length": 3})
    for _ in range(2):
        assert "longer than the output limit" in study.attempt().error
    second["max_length"] = toy.MAX_LENGTH + 1
    study.config["detector"] = {"tng_n": 1}  # A changed setting is seen even in a run that has new work to check.
    outcome = study.run()
    assert outcome.computed == {"translate second toy en-de": 20}  # The same ids need no second ALTI+.
    assert "converting" not in outcome.output
    assert {name for name in study.changed_since(times) if "/b/" in name} == {
        f"scores/{metric}/b/toy/en-de.parquet" for metric in ("bleu", "chrf", "tng")
    }
    assert study.table("thresholds")["tng_n"].to_list() == [1, 1, 1, 1]

    assert halluscope("forget", "--dir", study.folder, "--model", "a", "--stage", "alti").status == 0
    assert study.run().computed == {"alti a toy en-de": 20, "alti a toy en-fr": 20}


def test_files_alone_get_half_a_detector_and_no_full_rate(study):
    study.add_files("007", [LOOP, "", *study.texts["de"][2:]])
    del study.config["calibration"]
    outcome = study.run()
    rows = study.sentences()
    assert rows["status"].to_list() == ["ok", "empty", *["ok"] * 18]
    assert rows["oscillatory"].to_list() == [True, *[False] * 19]
    assert rows["hallucination"].to_list() == [True, *[None] * 19]
    assert rows["detached"].null_count() == rows["alti"].null_count() == 20
    assert rows["bleu"][1] == 0
    (row,) = study.table("by_direction").to_dicts()
    assert (row["total"], row["oscillatory"], row["oscillatory_rate"]) == (20, 1, 5)
    assert [row[key] for key in ("hallucinations", "rate", "ci_low", "ci_high", "detached")] == [None] * 5
    assert "Only oscillations are measured for 007" in outcome.output
    study.verify("--explain", "main", "007", "en-de")
    study.verify()


def test_files_that_a_model_scores_get_what_its_own_translations_get(study, toys):
    study.add("weights", toys("nllb").entry)
    endless = "eins " * (toy.POSITIONS + 5)
    study.add_files("copy", [endless, *study.texts["de"][1:]], scored_by="weights")
    study.add_files("fixed", study.texts["de"], scored_by="weights", thresholds={"alti": 1.0})
    outcome = study.run()
    own, copy = study.sentences(model="weights"), study.sentences(model="copy")
    assert copy.drop("model")[1:].equals(own.drop("model")[1:])
    assert copy["alti_truncated"].to_list() == [True, *[False] * 19]
    assert copy["alti"][0] is not None
    assert study.table("by_direction")["scored_by"].to_list() == [None, "weights", "weights"]
    assert study.table("thresholds")["calibrated_on"].to_list() == ["weights", "weights", "fixed"]
    assert study.table("by_direction", model="fixed")["detached"] == 20
    assert "copy (scored by weights)" in outcome.output
    study.verify("--rescore", 20, "--weights", toys("nllb").folder, "--weights", study.config["metrics"]["labse"])

    assert halluscope("forget", "--dir", study.folder, "--model", "weights", "--stage", "alti").status == 0
    assert not list((study.folder / "results" / "scores" / "alti").rglob("*.parquet"))


def test_a_study_that_skips_directions_averages_over_the_shared_ones(study):
    study.add_files("german", study.texts["de"], directions=["en-de"])
    study.add_files("both", study.texts["de"])
    study.write("both/en-fr.txt", [LOOP] * 20)
    study.main.update(directions=["en-de", "en-fr"], skip_unsupported=True)
    outcome = study.run()
    assert study.table("by_direction")["oscillatory_rate"].to_list() == [0, 0, 100]
    assert study.table("by_resource").select("model", "directions", "oscillatory_mean_rate").rows() == [
        ("german", 1, 0),
        ("both", 1, 0),
    ]
    assert "Left out as unsupported: german en-fr" in outcome.output


def test_a_direction_with_only_skipped_sentences_has_no_rate(study, toys):
    study.add("weights", toys("t5").entry | {"thresholds": {"alti": 0.5}})
    study.write("data/en.txt", ["one " * toy.POSITIONS] * 20)
    study.run()
    row = study.table("by_direction", model="weights")
    assert (row["total"], row["skipped"], row["rate"], row["bleu"]) == (0, 20, None, None)
    study.verify("--rescore", 2, "--weights", toys("t5").folder, "--weights", study.config["metrics"]["labse"])


def test_the_way_files_were_saved_changes_nothing(study):
    lines = ["one\u2028two\x85three", "", *study.texts["en"][2:]]
    study.write("data/en.txt", lines)
    study.add_files("ours", study.texts["de"])
    study.run()
    assert study.sentences()["source"].to_list() == lines
    for path in study.folder.glob("*/*.txt"):
        if path.parent.name != "results":
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").removesuffix(b"\r\n"))
    assert "Nothing to be done" in study.run().output


@pytest.mark.slow
def test_settings_longer_than_a_command_line_reach_their_job(study):
    study.add_files("ours", study.texts["de"])
    study.config["note"] = "word " * 40_000
    assert study.run().output.count("word") == 40_000


def test_flores_is_fetched_checked_and_joined(study, server, tmp_path):
    texts = {
        (split, code): [f"{code} {split} {number}" for number in range(count)]
        for split, count in (("dev", 997), ("devtest", 1012))
        for code in ("eng", "deu")
    }
    whole = flores_archive(study.folder, texts)
    fetched = {"kind": "flores101", "url": f"{server.url}/flores.tar.gz", "sha256": sha256(whole).hexdigest()}
    study.config["datasets"] = {"toy": fetched}
    study.add_files("ours", texts["dev", "deu"] + texts["devtest", "deu"])

    assert study.attempt("--dry-run").status == 0
    assert not server.requests
    server.pages["/flores.tar.gz"] = whole[:-100] + bytes(100)
    assert "does not match" in study.attempt().error
    assert not [path for path in (study.folder / "cache").rglob("*") if path.is_file()]

    server.pages["/flores.tar.gz"] = whole
    study.run()
    study.verify()
    joined = study.sentences()
    assert joined["source"].to_list() == texts["dev", "eng"] + texts["devtest", "eng"]
    assert joined["reference"].to_list() == joined["translation"].to_list()

    study.config["datasets"]["toy"] = {"kind": "flores101", "path": "flores101_dataset", "split": "devtest", "limit": 5}
    study.write("ours/en-de.txt", texts["devtest", "deu"])
    study.run()
    assert study.sentences()["source"].to_list() == texts["devtest", "eng"][:5]
    study.verify()


def test_snakemake_runs_a_config_on_its_own_and_with_a_sentencepiece_file(study, tmp_path):
    study.add_files("ours", study.texts["de"])
    study.config["metrics"]["bleu_tokenizer"] = toy.train_pieces(study.folder / "pieces.model")
    words = SNAKEMAKE, "--configfile", study.save(), "--directory", tmp_path / "elsewhere", "--cores", 2
    outcome = command(*words, cwd=ROOT)
    assert outcome.status == 0, outcome.output
    assert "hallucinations by direction" in outcome.output
    assert "quick" not in outcome.output  # Nothing comes from the quick study's file.
    results = tmp_path / "elsewhere" / "results"
    assert (results / "metrics" / "bleu_tokenizer.model").read_bytes() == (study.folder / "pieces.model").read_bytes()

    study.main["models"] = ["our"]
    study.save()
    assert "Did you mean 'ours'?" in command(*words, cwd=ROOT).error


def test_a_wheel_holds_the_whole_workflow(tmp_path):
    assert command(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", tmp_path, ROOT).status == 0
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    script = "import halluscope.paths; from halluscope.cli.main import main; print(halluscope.paths.ROOT); main()"
    outcome = command(sys.executable, "-c", script, "run", "--dir", tmp_path / "out", "--", "-n", cwd=tmp_path / "site")
    assert outcome.status == 0, outcome.output
    assert str(tmp_path / "site" / "halluscope" / "bundle") in outcome.output
    assert "results/translations/flan-t5-small/sample/en-ro.parquet" in outcome.output
    inputs = json.loads((tmp_path / "out" / ".halluscope" / "inputs.json").read_text())
    assert {path.startswith(str(tmp_path / "site")) for path in inputs} == {True}
