"""Fallback studies, repaired translations, and studies as targets."""

import polars as pl
import pytest

import toy
from chat_server import completion
from studies import halluscope


@pytest.fixture
def looping(study):
    """`first` loops on lines 1 to 4. `second` mends line 1, loops on 2 and 4, and leaves 3 blank."""
    good = study.texts["de"]
    study.add_files("first", [toy.LOOP] * 4 + good[4:])
    study.add_files("second", [good[0], toy.LOOP, "", toy.LOOP, *good[4:]])
    del study.config["calibration"]
    study.config["studies"]["rescue"] = {
        "kind": "fallback",
        "study": "main",
        "originals": "first",
        "models": ["second"],
    }
    study.main["models"] = ["first"]
    return study


def test_each_hallucination_gets_the_first_fallback_that_passes(looping, chat):
    study, good, sources = looping, looping.texts["de"], looping.texts["en"]
    replies = {sources[2]: completion("eins\nzwei"), sources[3]: completion(None, "content_filter")}
    chat.script = lambda source, attempt: replies.get(source)
    study.config["models"]["gpt"] = chat.entry
    study.config["studies"]["rescue"]["models"].append("gpt")
    study.run()
    assert set(chat.asked) == set(sources[:4])

    repaired = study.read("repaired/rescue.parquet")
    assert repaired.head(5).select("system", "checks", "outcome").rows() == [
        ("second", "tng", "repaired"),
        ("gpt", "tng", "repaired"),
        ("gpt", "tng", "repaired"),
        ("first", "tng", "remains"),
        ("first", "tng", "kept"),
    ]
    text = study.folder / "results/repaired/rescue/first/en-de.txt"
    assert text.read_text().splitlines() == [*good[:2], "eins zwei", toy.LOOP, *good[4:]]
    rows = study.table("by_kind", "rescue").select("model", "kind", "total", "skipped", "reversed").rows()
    assert rows == [("second", "oscillatory", 4, 0, 1), ("gpt", "oscillatory", 3, 1, 3)]
    quality = study.table("by_resource", "rescue", model="second")
    assert (quality["oscillatory"], quality["oscillatory_rate"], quality["empty"]) == (2, 50, 1)
    study.verify()

    text.write_text("\n".join(good))
    assert "repaired/rescue/first/en-de.txt does not hold its lines" in halluscope("verify", study.folder).output


def test_a_fallback_without_alti_has_no_detached_rate(finished, tmp_path):
    study = finished.copy(tmp_path / "copy")
    study.config["models"]["a"]["thresholds"] = {"alti": 1}  # Everything is detached.
    study.config["studies"]["rescue"] = {"kind": "fallback", "study": "main", "originals": "a", "models": ["ours", "b"]}
    assert "ours cannot translate en-fr" in study.attempt().error
    study.config["studies"]["rescue"]["skip_unsupported"] = True
    assert not study.run().computed
    half, whole = (study.table("by_kind", "rescue", model=model, kind="detached") for model in ("ours", "b"))
    assert (half["total"], half["reversed"], half["reversed_rate"], half["checks"]) == (20, None, None, "tng")
    assert (whole["reversed"], whole["checks"]) == (20 - study.sentences(model="b")["hallucination"].sum(), "tng alti")
    repaired = study.read("repaired/rescue.parquet")
    assert set(repaired.filter(pl.col("id") > 1, direction="en-de").select("system", "checks").rows()) == {
        ("ours", "tng")
    }
    assert set(repaired.filter(direction="en-fr")["outcome"]) == {"remains"}
    ends = study.table("by_direction", model="b")
    assert ends["rate_at_low_threshold"] <= ends["rate"] < ends["rate_at_high_threshold"]
    assert study.table("by_direction", model="a")["rate_at_low_threshold"] is None
    study.verify()


def test_a_study_is_a_target_and_finished_ones_stay_covered(finished, tmp_path):
    study = finished.copy(tmp_path / "copy")
    study.config["models"]["unfetched"] = {"kind": "ctranslate2", "source": "missing/model", "family": "nllb"}
    study.env = {"HF_HUB_OFFLINE": "1"}
    more = study.main | {"directions": ["en-de"]}
    study.config["studies"] |= {"later": more | {"models": ["unfetched"]}, "clean": more | {"models": ["ours"]}}
    study.config["studies"]["none"] = {"kind": "fallback", "study": "clean", "models": "b"}
    study.config["models"]["b"]["thresholds"] = {"alti": 0}
    study.config["detector"] = {"max_bleu": 0, "tng_threshold": 9}
    assert "Hallucinations left: 0" in study.run("none").output
    assert set(study.provenance()["studies"]) == {"clean", "none"}  # The detector of `main` has changed.
    study.run("main")
    assert set(study.provenance()["studies"]) == {"clean", "none", "main"}
    study.verify()
