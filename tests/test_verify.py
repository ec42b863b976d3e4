"""`halluscope verify`, on a copy of results/ alone, and the provenance that it starts from."""

import json
import os
import re
import shutil
import sys
from functools import reduce
from hashlib import sha256
from importlib.metadata import version
from operator import getitem

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from halluscope.verify.compare import differences
from studies import command, halluscope

TRANSLATIONS = "translations/a/toy/en-fr.parquet"
BY_DIRECTION = "tables/main/by_direction.tsv"


@pytest.fixture
def results(finished, tmp_path):
    return shutil.copytree(finished.folder / "results", tmp_path / "sent by [mail]")


def verify(folder, *options):
    return halluscope("verify", folder, *options, env=os.environ | {"HF_HUB_OFFLINE": "1"})


def disagreements(folder, *options):
    outcome = verify(folder, *options)
    assert outcome.status == 1, outcome.output
    assert "Traceback" not in outcome.output
    return outcome.output


def rewrite(path, change):
    change(pl.read_parquet(path, glob=False)).write_parquet(path, metadata={"halluscope_format": "1"})


def set_cell(path, column, value, **where):
    rewrite(path, lambda rows: rows.with_columns(pl.when(**where).then(pl.lit(value)).otherwise(column).alias(column)))


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def seal(results):
    """What a forger would do last: record the digests of the altered files."""
    provenance = json.loads((results / "provenance.json").read_text())
    provenance["files"] = {name: sha256((results / name).read_bytes()).hexdigest() for name in provenance["files"]}
    (results / "provenance.json").write_text(json.dumps(provenance))


def test_a_clean_copy_passes_without_a_model_library(results, finished):
    script = (
        "import atexit, sys; from halluscope.cli.main import main;"
        "atexit.register(lambda: print({'torch', 'ctranslate2', 'huggingface_hub', 'snakemake'} & set(sys.modules)));"
        "main()"
    )
    outcome = command(sys.executable, "-c", script, "verify", results)
    assert outcome.status == 0, outcome.output
    assert "None of the 80 translations is missing" in outcome.output
    assert outcome.output.endswith("set()\n")
    assert verify(finished.folder).status == 0


def test_tables_saved_on_windows_or_by_a_spreadsheet_pass(results):
    for path in *results.rglob("*.tsv"), results / "summary.txt", results / "provenance.json":
        text = path.read_text().replace(".0\t", "\t") if path.suffix == ".tsv" else path.read_text()
        path.write_text(text + "\n", encoding="utf-8-sig", newline="\r\n")
    outcome = verify(results)
    assert outcome.status == 0, outcome.output


def test_an_edited_translation_is_named(results):
    set_cell(results / TRANSLATIONS, "translation", "un \x1b[2J", id=7)
    found = disagreements(results)
    assert f"{TRANSLATIONS}: the file has changed" in found
    assert "scores/bleu/a/toy/en-fr.parquet: sentence 7: bleu is " in found
    assert "sentences/main.parquet: a toy en-fr sentence 7: translation is " in found
    assert "\x1b" not in found


@pytest.mark.parametrize(("metric", "value"), [("bleu", 1.5), ("chrf", 1.5), ("tng", 5), ("alti", 0.9), ("labse", 0.1)])
def test_an_edited_score_is_named(results, metric, value):
    set_cell(results / f"scores/{metric}/a/toy/en-fr.parquet", metric, value, id=3)
    found = disagreements(results)
    assert f"scores/{metric}/a/toy/en-fr.parquet: " in found
    assert f"sentences/main.parquet: a toy en-fr sentence 3: {metric} is " in found
    assert "en-de" not in found


def test_an_edited_verdict_is_named(results):
    set_cell(results / "sentences/main.parquet", "oscillatory", False, model="ours", id=1)
    assert "ours toy en-de sentence 1: oscillatory is False, and should be True" in disagreements(results)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (BY_DIRECTION, "en-fr\thigh\t20", "en-fr\thigh\t21", "a en-fr: total is '21', and should be 20"),
        (
            BY_DIRECTION,
            "ours\ten-de\thigh\t20\t0\t",
            "ours\ten-de\thigh\t20\t0\t0",
            "ours en-de: hallucinations is '0'",
        ),
        (BY_DIRECTION, "en-fr\thigh\t20", "en-fr\thigh\tnan", "a en-fr: total is 'nan'"),
        ("tables/main/by_resource.tsv", "b\thigh", "b\tlow", "b high is missing"),
        ("tables/main/thresholds.tsv", "\t0.1\t", "\t0.2\t", "a: quantile is '0.2', and should be 0.1"),
        ("thresholds/b.json", '"alti": 0.', '"alti": 0.0', "b: alti is "),
        ("summary.txt", "- of 20", "0 of 20", "line 8 is "),
        ("provenance.json", '"device": "cpu"', '"device": "cuda"', "computed_with is "),
    ],
)
def test_an_edited_cell_is_named(results, name, old, new, message):
    replace_text(results / name, old, new)
    assert f"{name}: {message}" in disagreements(results)


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        ("config models a precision", "int8", "the precision of a is 'int8', and should be 'float32'"),
        ("weights a digest", "0" * 64, "the weights of a are not those"),
        ("config studies main directions", ["en-de", "en-fr", "en-sw"], "the study main lacks a toy en-sw"),
        ("config calibration", {"dataset": "toy", "directions": "en-fr", "quantile": 0.1}, "of a has a toy en-de"),
        ("data toy en-fr references", ["0" * 64], "en-fr.parquet: the column reference is not the text"),
    ],
)
def test_a_provenance_that_contradicts_itself_is_named(results, keys, value, message):
    provenance = json.loads((results / "provenance.json").read_text())
    *parents, last = keys.split()
    reduce(getitem, parents, provenance)[last] = value
    (results / "provenance.json").write_text(json.dumps(provenance))
    assert message in disagreements(results)


def test_a_deleted_flagged_row_is_named_however_many_files_lose_it(results):
    def without_it(rows):
        return rows.remove(model="ours", id=1)

    rewrite(results / "sentences/main.parquet", without_it)
    assert "sentences/main.parquet: ours toy en-de sentence 1 is missing" in disagreements(results)
    for path in results.rglob("ours/toy/en-de.parquet"):
        rewrite(path, without_it)
    seal(results)
    assert "translations/ours/toy/en-de.parquet: sentence 1 is missing" in disagreements(results)


def test_missing_damaged_and_leftover_files(results):
    shutil.copytree(results / "tables" / "main", results / "tables" / "old")
    outcome = verify(results)
    assert outcome.status == 0
    assert "Not checked, because no study in provenance.json uses them:\n  tables/old/" in outcome.output
    (results / TRANSLATIONS).write_bytes(b"PAR1")
    assert f"{TRANSLATIONS}: cannot be checked" in disagreements(results)
    (results / "metrics" / "bleu_tokenizer.model").unlink()
    assert "metrics/bleu_tokenizer.model: the file is missing" in disagreements(results)
    replace_text(results / "provenance.json", '"ours": {', '"theirs": {')
    assert "provenance.json is damaged" in verify(results).error
    (results / "provenance.json").write_text("{")
    assert "provenance.json is damaged" in verify(results).error
    (results / "provenance.json").unlink()
    assert "has no provenance.json" in verify(results).error


def test_results_of_a_newer_format_are_refused_and_left_alone(finished, tmp_path):
    study = finished.copy(tmp_path / "study")
    (study.folder / "results" / "provenance.json").write_text('{"format": 2, "all": "is different"}')
    times = study.times()
    for outcome in verify(study.folder), study.attempt():
        assert "has format 2, and this Halluscope reads up to 1" in outcome.error
    assert not study.changed_since(times)


def test_a_cell_is_explained(results, finished):
    flagged = finished.sentences(model="b", detached=True)["id"].to_list()
    assert flagged
    for where in "eng-deu", "high":
        outcome = verify(results, "--explain", "main", "b", where)
        assert outcome.status == 0, outcome.output
        assert f"en-de detached: {', '.join(map(str, flagged))}\n" in outcome.output
        assert f"alti_threshold={finished.table('thresholds', model='b')['alti_threshold']}" in outcome.output
    assert "not every model has a rate there: en-fr" in verify(results, "--explain", "main", "a", "high").output
    assert "no row for b and en-fr" in verify(results, "--explain", "main", "b", "en-fr").error
    assert "Did you mean 'main'?" in verify(results, "--explain", "mian", "b", "en-de").error
    set_cell(results / "scores/alti/a/toy/en-de.parquet", "alti", 0.0, id=1)  # It sets the threshold for French too.
    assert "thresholds/a.json: a: alti is" in disagreements(results, "--explain", "main", "a", "en-fr")


def test_only_the_models_show_that_consistent_scores_are_false(results, finished, encoder):
    folders = [finished.folder / "weights" / "a", finished.folder / "weights" / "b", encoder]
    options = ["--rescore", 40, *(word for folder in folders for word in ("--weights", folder))]
    outcome = verify(results, *options)
    assert outcome.status == 0, outcome.output
    assert "a sample of 80 translations" in outcome.output

    where = {"model": "a", "direction": "en-fr", "id": 2}
    row = finished.sentences(**where).row(0, named=True)
    for metric, column, value in ("labse", "labse", row["labse"] + 0.002), ("alti", "logprob", -9.0):
        for name in "sentences/main.parquet", f"scores/{metric}/a/toy/en-fr.parquet":
            set_cell(results / name, column, value, **where)
    set_cell(results / TRANSLATIONS, "source_ids", [5, 2], id=4)
    seal(results)
    assert verify(results).status == 0
    found = disagreements(results, *options)
    assert "scores/labse/a/toy/en-fr.parquet: sentence 2: labse is" in found
    assert "scores/alti/a/toy/en-fr.parquet: sentence 2: logprob is -9.0" in found
    assert f"{TRANSLATIONS}: sentence 4: source_ids is [5, 2]" in found
    assert "No folder given with --weights has the same files" in verify(results, *options[:4]).error


def test_provenance_holds_what_made_the_results(finished):
    provenance = finished.provenance()
    assert (provenance["format"], provenance["halluscope"]) == (1, version("halluscope"))
    assert provenance["packages"]["ctranslate2"] == version("ctranslate2")
    assert provenance["config"]["models"]["a"]["precision"] == "float32"  # Defaults are spelled out.
    assert provenance["config"]["seed"] == 0
    english = sha256((finished.folder / "data" / "en.txt").read_bytes()).hexdigest()
    assert provenance["data"]["toy"]["en-fr"]["sources"] == [english]
    assert provenance["checkpoints"]["a"]["digest"] != provenance["checkpoints"]["b"]["digest"]
    assert provenance["thresholds"]["a"]["alti"] == finished.table("thresholds", model="a")["alti_threshold"]
    (signature,) = provenance["signatures"]["sentence_bleu"]
    assert "eff:yes|tok:spm-" in signature
    used = {(row["stage"], row["model"]): (row["precision"], row["sentences"]) for row in provenance["computed_with"]}
    assert used["translate", "a"] == used["alti", "a"] == ("float32", 40)
    assert ("translate", "ours") not in used


def test_snakemakes_report_holds_the_tables(finished, tmp_path):
    study = finished.copy(tmp_path / "study")
    study.run("--report", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert all(name in report for name in ("by_direction.tsv", "provenance.json", "95% interval"))


ROWS = st.dictionaries(st.integers(1, 6), st.none() | st.integers(0, 3))


@given(ROWS, ROWS)
def test_two_tables_differ_in_exactly_the_rows_that_are_named(stored, expected):
    frames = (
        pl.DataFrame(list(rows.items()), {"id": pl.Int64, "x": pl.Int64}, orient="row") for rows in (stored, expected)
    )
    named = [int(line.split()[1].rstrip(":")) for line in differences(*frames, ["id"])]
    assert sorted(named) == [key for key in range(1, 7) if stored.get(key, "absent") != expected.get(key, "absent")]


def test_every_kind_of_study_passes_and_can_be_explained(probed):
    assert verify(probed.folder).status == 0
    flagged = probed.sentences(model="m", hallucination=True)["id"].unique().sort()
    said = " ".join(verify(probed.folder, "--explain", "main", "m", "en-de").output.split())
    assert f"en-de hallucination: {', '.join(map(str, flagged))} This row agrees" in said


def test_an_edit_in_any_kind_of_study_is_named(probed, tmp_path):
    results = shutil.copytree(probed.folder / "results", tmp_path / "results")
    rewrite(results / "segments/main@candidates/en-de.parquet", lambda rows: rows[1:])
    set_cell(results / "segments/main@perturbed/en-de.parquet", "source", "one", id=50)
    set_cell(results / "translations/gpt/toy/en-de.parquet", "reply", "Something else", id=9)
    rewrite(results / "trials/luck/gpt/en-de.parquet", lambda rows: rows[:-1])
    rewrite(results / "trials/lee/m/en-de.parquet", lambda rows: rows[:-1])
    set_cell(results / "trials/recall/lm/en-de.parquet", "continuation", " two", language="en", id=1)
    set_cell(results / "sentences/main.parquet", "kind", "detached", kind="oscillatory")
    set_cell(results / "sentences/lee.parquet", "hallucination", False, model="lm")
    replace_text(results / "tables/luck/by_samples.tsv", "gpt\t1\t", "gpt\t1\t1")
    seal(results)
    found = disagreements(results)
    for line in [
        r"segments/main@candidates/en-de.parquet: sentence \d+ is missing",
        r"segments/main@perturbed/en-de.parquet: sentence \d+: source is ",
        r"translations/gpt/toy/en-de.parquet: sentence 9: translation is .* should be 'Something else'",
        r"trials/luck/gpt/en-de.parquet: sentence \d+ capitalisation 2 is missing",
        r"trials/lee/m/en-de.parquet: sentence \d+ \w+ \d+ last is missing",
        r"sentences/recall.parquet: .* en sentence 1: extractable is True, and should be False",
        r"sentences/main.parquet: .* kind is 'detached', and should be 'oscillatory'",
        r"sentences/lee.parquet: lm .* hallucination is False, and should be True",
        r"tables/luck/by_samples.tsv: gpt 1: total is ",
    ]:
        assert re.search(line, found), line
