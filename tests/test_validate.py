"""Measuring detectors on labels: the target `validate`, and a study's blind sample. All labels here are made up."""

import io
import zipfile
from itertools import permutations

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import toy
from halluscope.validate.labels import read_guerreiro, read_halomi
from halluscope.validate.measures import auroc, found_at, ranking
from studies import Study, halluscope


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3), st.sampled_from("ab"), st.integers(1, 3)), min_size=2))
def test_the_measures_are_their_definitions(rows):
    scores, severity, directions, counts = map(np.array, zip(*rows, strict=True))
    assume(0 < (severity > 0).mean() < 1)
    assert auroc(scores, severity)(counts) == pytest.approx(roc_auc_score(severity > 0, scores, sample_weight=counts))
    repeated = [row for row in rows for _ in range(row[3])]
    pairs = [[a[0] > b[0] for a, b in permutations(repeated, 2) if a[1] > b[1] and a[2] == b[2] == d] for d in "ab"]
    if any(pairs):
        assert ranking(scores, severity, directions)(counts) == pytest.approx(np.mean([np.mean(p) for p in pairs if p]))
    found = [(severity > 0)[scores >= least] for least in scores]
    assert found_at(0.7, scores, severity > 0) == max(own.sum() * (own.mean() >= 0.7) for own in found)


def test_the_public_sets_have_their_published_counts(data):
    corpus = read_guerreiro(data / "labelled/deen_guerreiro.csv", "")
    assert (corpus.height, corpus["severity"].sum(), corpus["oscillation"].sum()) == (3415, 323, 86)
    half = read_halomi(data / "labelled/halomi_half.tsv", "")
    assert (half.height, half["direction"].n_unique(), set(half["severity"])) == (1454, 18, {0, 1, 2, 3})


def test_validate_scores_fetched_sets_and_a_users_own(study, server):
    sources, references = study.texts["en"], study.texts["de"]
    loops = [index < 6 for index in range(20)]
    outputs = [toy.LOOP if loop else text for loop, text in zip(loops, references, strict=True)]
    labels = [int(4 <= index < 12) for index in range(20)]
    own = pl.DataFrame({"source": sources, "MT": outputs, "label": labels, "ref": references})
    own.write_csv(study.folder / "own.csv")
    halomi = own.select(
        src_lang=pl.lit("eng_Latn"),
        tgt_lang=pl.Series(["deu_Latn", "mni_Beng"] * 10),
        src_text="source",
        mt_text="MT",
        class_hall=pl.format("{}_Level", pl.col("label") * 2 + 1),
    )
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as packed:
        packed.writestr("data/halomi_core.tsv", halomi.write_csv(separator="\t"))
    server.pages["/h.zip"] = archive.getvalue()
    columns = {"translation": "MT", "reference": "ref"}
    study.config = {
        "metrics": study.config["metrics"],
        "validation": {
            "own": {"kind": "labelled", "path": "own.csv", "direction": "en-de", "columns": columns},
            "public": {"kind": "halomi", "url": f"{server.url}/h.zip"},
        },
    }
    assert "Labelled set public: 20 translations" in study.run("validate").output
    table = study.read("validation/own/detectors.tsv")
    assert table["detector"].to_list() == ["check", "check, cross-validated", "labse", "chrf", "tng"]
    assert table.filter(detector="tng").select("flagged", "found", "precision", "recall").row(0) == (
        6,
        2,
        0.333333,
        0.25,
    )
    rows, labse = study.read("validation/own/sentences.parquet"), table.filter(detector="labse").to_dicts()[0]
    assert labse["auroc"] == pytest.approx(roc_auc_score(labels, -rows["labse"]), abs=1e-6)
    assert labse["auroc_ci_low"] < labse["auroc"] < labse["auroc_ci_high"]
    public = study.read("validation/public/detectors.tsv")
    assert public.select("detector", "judged").rows() == [("check", 10), ("labse", None), ("tng", 20)]

    own.with_columns(label=1 - pl.col("label")).write_csv(study.folder / "own.csv")
    assert study.run().computed == {}
    assert study.read("validation/own/detectors.tsv").filter(detector="tng")["found"].item() == 4
    own.with_columns(label=pl.lit("maybe")).write_csv(study.folder / "own.csv")
    assert "own.csv, line 2: the label 'maybe'" in study.attempt("validate").error


@pytest.fixture(scope="module")
def checked(tmp_path_factory, encoder):
    """Two sets of files: `good` has the references, and `bad` has five loops and two empty lines."""
    study = Study(tmp_path_factory.mktemp("checked"), encoder)
    study.config["metrics"]["check"] = True
    study.config["languages"] = {"gsw": {"name": "Swiss German"}}
    study.main["directions"] = ["en-de", "en-gsw"]
    lines = {"good": study.texts["de"], "bad": [toy.LOOP] * 5 + [""] * 2 + study.texts["de"][7:]}
    study.write("data/gsw.txt", study.texts["de"])
    for name, own in lines.items():
        study.add_files(name, own)
        study.write(f"{name}/en-gsw.txt", own)
    study.said = study.run()
    return study


def test_a_study_has_a_full_rate_for_any_model_beside_that_of_the_references(checked, encoder):
    import halluscope as library

    rows = checked.sentences(model="bad", direction="en-de")
    ours, theirs = (
        library.check(rows["source"], rows[side], "en", "de", encoder=encoder) for side in ("translation", "reference")
    )
    assert rows["check_risk"].to_list() == pytest.approx(ours["risk"].to_list(), abs=2e-4)
    assert rows["check_reason"].equals(ours["reason"])
    row = checked.table("by_direction", model="bad", direction="en-de")
    assert (row["rate"], row["oscillatory"]) == (None, 5)
    assert row["check_rate"] == pytest.approx(100 * ours["hallucination"].mean())
    assert row["check_reference_rate"] == pytest.approx(100 * theirs["hallucination"].mean())
    assert row["check_rate"] > row["check_reference_rate"]
    assert checked.table("by_resource", model="bad", resource="high")["check_mean_rate"] == row["check_rate"]
    assert checked.table("by_direction", model="bad", direction="en-gsw")["check_rate"] is None
    assert "of the references" in checked.said.output
    checked.verify("--rescore", "4", "--weights", encoder)
    compared = halluscope("compare", "good", "bad", "--dir", checked.folder, "--detector", "check").output
    assert f"{row['check_hallucinations']} ({row['check_rate']:.2f}%)" in compared
    assert "does not cover them: en-gsw" in compared


def test_a_blind_sample_comes_back_as_table_6(checked, tmp_path):
    def annotate(*words):
        return halluscope("annotate", *words, "--dir", checked.folder, cwd=tmp_path)

    def rows(name):
        return list(openpyxl.load_workbook(tmp_path / name).active.values)

    for name, seed in ("a.xlsx", 1), ("b.xlsx", 1), ("c.xlsx", 2):
        assert annotate("export", "main", "--out", name, "--size", 30, "--seed", seed).status == 0
    assert rows("a.xlsx") == rows("b.xlsx") != rows("c.xlsx")
    assert rows("a.xlsx")[0] == (
        "item",
        "source_language",
        "target_language",
        "source",
        "translation",
        "label",
        "comment",
    )
    assert "may hold labels" in annotate("export", "main", "--out", "a.xlsx").error
    assert "no labels yet" in annotate("read", "a.xlsx").error

    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    cells = list(book.active.iter_rows(min_row=2))
    loops = [row for row in cells if row[4].value == toy.LOOP]
    for row in cells:
        row[5].value = "Hallucination " if row in loops else "correct"
    loops[0][5].value, loops[1][5].value = "incorrect", None
    book.save(tmp_path / "a.xlsx")
    assert "1 rows have no label" in annotate("read", "a.xlsx", "--out", "table.csv").output
    paper, check, none = pl.read_csv(tmp_path / "table.csv").to_dicts()
    assert [paper[name] for name in ("correct", "incorrect", "hallucination")] == [0, 1, len(loops) - 2]
    assert paper["rate"] == pytest.approx(100 * (len(loops) - 2) / (len(loops) - 1))
    assert check["all"] + none["all"] == 29
    assert none["correct"] == none["all"] > 0

    loops[0][4].value = "another row's"
    book.save(tmp_path / "a.xlsx")
    assert f"line {loops[0][0].row}: this is not the translation" in annotate("read", "a.xlsx").error
