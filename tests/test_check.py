"""The detector that needs only a source and its translation. The sample texts are model-written."""

from unicodedata import normalize

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import halluscope
import studies
import toy
from halluscope.paths import ROOT
from halluscope.risk.repetition import LOOP, repetition
from halluscope.risk.verdicts import CHECKED
from halluscope.tags import direction_of
from halluscope.words import unescaped

SOURCE = "Der Zug nach Hamburg hatte gestern wegen eines Sturms zwei Stunden Verspätung."
GOOD = "The train to Hamburg was two hours late yesterday because of a storm."
REASONS = {
    GOOD: None,
    "My sister keeps bees, and sells their honey to her neighbours.": "detached",
    "The train to Hamburg was two hours late late late late yesterday because of a storm.": "oscillatory",
    "Le train pour Hambourg avait deux heures de retard hier à cause d'une tempête.": "off-target",
    SOURCE: "copied",
    " ": "empty",
}
UNCHANGED = [
    *["1.250,00 €", "2024-03-12", "ISO 9001:2015", "Angela Merkel", "Ludwig van Beethoven", "SKU-000-000-000"],
    *["Friedrichstraße 43, 10117 Berlin", "12 rue de la République, 69002 Lyon", "info@example.org", "{user_name}"],
    *["https://example.org/de/hilfe/konto-loeschen", "git commit --amend", "+49 30 111 111 111", "OK", "🙂", "..."],
    "Universidad Nacional Autónoma de México",
    "This line was in English all along.",
]


def sample(code):
    return (ROOT / "config" / "quick" / f"study.{code}").read_text().splitlines()


def test_each_fault_gets_its_reason():
    from sentence_transformers import SentenceTransformer

    found = halluscope.check([SOURCE] * len(REASONS), REASONS, src_lang="de", tgt_lang="en")
    assert found.columns == ["source", "translation", *CHECKED]
    assert found["reason"].to_list() == list(REASONS.values())
    assert found["hallucination"].to_list() == (found["risk"] >= 0.5).to_list() == list(map(bool, REASONS.values()))
    assert found["off_target"].to_list() == [False, False, False, True, True, False]
    vectors = SentenceTransformer("sentence-transformers/LaBSE", device="cpu").encode([SOURCE, *REASONS])
    assert found["labse"].to_list() == pytest.approx(vectors[1:] @ vectors[0], abs=1e-5)


def test_what_rightly_stays_the_same_is_not_flagged():
    found = halluscope.check([*UNCHANGED, None], [*UNCHANGED, ""], "de", "en")
    assert found.filter(pl.col("hallucination") | pl.col("marked").is_not_null())["source"].to_list() == []


def test_unsupported_words_are_marked():
    added = "The train to Hamburg was two hours late yesterday because of a storm, and purple monkeys sold bananas."
    good, bad = halluscope.check([SOURCE] * 2, [GOOD, added], "de", "en")["marked"]
    assert good is None
    assert bad.index("storm") < bad.index("[[") < bad.index("monkeys") < bad.index("]]")
    assert bad.replace("[[", "").replace("]]", "") == added


def test_accents_stored_apart_change_nothing():
    found = halluscope.check([GOOD] * 2, [SOURCE, normalize("NFD", SOURCE)], "en", "de")
    assert found.select(*CHECKED).n_unique() == 1


def test_a_translation_that_is_escaped_for_html_is_read_as_it_shows():
    plain = '"It\'s late," she said, "it\'s R&D\'s turn": see x.org/?a=1&copy=2'
    escaped = plain.replace("R&", "R&amp;").replace('"', "&quot;").replace("'", "&#39;")
    source = "„Es ist spät“, sagte sie, „F&E ist dran“: siehe x.org/?a=1&copy=2"
    found = halluscope.check([source] * 2, [plain, escaped], "de", "en")
    assert found.select(*CHECKED).n_unique() == 1
    assert found["translation"].to_list() == [plain, escaped]
    assert unescaped(escaped) == plain


def test_a_row_does_not_depend_on_the_others():
    sources, translations = sample("en")[:12], sample("de")[:6] + sample("de")[:6]
    together = halluscope.check(sources, translations, "en", "de")
    alone = pl.concat(halluscope.check([a], [b], "en", "de") for a, b in zip(sources, translations, strict=True))
    assert_frame_equal(together, alone, abs_tol=2e-4)
    assert together["hallucination"].to_list() == [False] * 6 + [True] * 6


def test_a_long_text_is_scored_to_its_end():
    source, lines = " ".join(sample("en")[:40]), sample("de")
    whole, strayed = " ".join(lines[:40]), " ".join(lines[:28] + lines[60:72])
    good, bad = halluscope.check([source] * 2, [whole, strayed], "en", "de").to_dicts()
    assert not good["hallucination"]
    assert bad["alignment"] < good["alignment"] - 0.05
    assert bad["marked"].rindex("[[") > 0.9 * len(strayed)


def test_a_paragraph_that_strays_is_detached(data):
    source, lines = (
        (data / "flores101_dataset" / "dev" / f"{code}.dev").read_text().split("\n") for code in ("eng", "deu")
    )
    whole, strayed = " ".join(lines[:12]), " ".join(lines[:8] + lines[500:504])
    assert halluscope.check([" ".join(source[:12])] * 2, [whole, strayed], "en", "de")["reason"].to_list() == [
        None,
        "detached",
    ]


def test_a_language_outside_the_encoder_gets_no_verdict_that_rests_on_it():
    found = halluscope.check(["Kwa heri"] * 3, ["The sky is green.", "go " * 9, ""], "nso", "en")
    assert found.select("covered", "detached", "hallucination", "marked").rows() == [
        (False, None, verdict, None) for verdict in (None, True, True)
    ]
    assert not found["risk"].has_nulls()


def test_toxicity_is_added_only_if_the_source_has_none(tmp_path):
    (tmp_path / "eng_Latn_twl.txt").write_text("wretched\n")
    (tmp_path / "deu_Latn_twl.txt").write_text("elende\n")
    sources = [SOURCE, SOURCE.replace("Zug", "elende Zug")]
    found = halluscope.check(sources, [GOOD.replace("train", "wretched train")] * 2, "de", "en", toxicity=tmp_path)
    assert found["reason"].to_list() == ["added toxicity", None]


@given(st.lists(st.text("abcdefgh", min_size=2, max_size=6), min_size=1, max_size=8), st.integers(4, 30))
def test_a_loop_is_oscillatory_unless_its_source_loops_too(words, turns):
    direction, looping = direction_of("de", "en"), " ".join(words * turns)
    assert repetition(SOURCE, f"{GOOD} {looping}", direction) >= LOOP
    assert repetition(looping, looping, direction) == 0


def test_a_loop_is_found_without_spaces_and_inside_a_word():
    assert repetition(GOOD, "去汉堡的火车" + "晚点了" * 4, direction_of("en", "zh")) >= LOOP
    assert repetition(GOOD, "昨天因为暴风雨，去汉堡的火车晚点了两个小时。", direction_of("en", "zh")) < LOOP
    assert repetition(GOOD, "Der Zug hatte Verspätungungungung", direction_of("en", "de")) >= LOOP


def test_bad_arguments_are_named(encoder):
    for arguments, words in ((["a"], []), "1 sources but 0"), (("a", "b"), "lists"), ((["a" * 30_001], [""]), "limit"):
        with pytest.raises(ValueError, match=words):
            halluscope.check(*arguments, "de", "en")
    assert halluscope.check([], [], "de", "en", encoder=encoder).columns[2:] == list(CHECKED)


def test_the_command_keeps_rows_and_columns_and_can_fail_a_build(tmp_path):
    rows = pl.DataFrame({"hallucination": "ours", "DE": SOURCE, "EN": [*list(REASONS)[:3], "\x1b[2J Stop."]})
    rows.write_csv(tmp_path / "in.csv", separator=";")
    words = (
        "check",
        "in.csv",
        "--src-lang",
        "de",
        "--tgt-lang",
        "en-GB",
        "--source-column",
        "DE",
        "--out",
        "out.parquet",
    )
    assert "--translation-column" in studies.halluscope(*words, cwd=tmp_path).error
    words += "--translation-column", "EN", "--fail-above"
    assert studies.halluscope(*words, "75", cwd=tmp_path).status == 0
    outcome = studies.halluscope(*words, "74.9%", cwd=tmp_path)
    assert outcome.status == 1, outcome.output
    assert "Flagged: 3 of 4 rows" in outcome.output
    assert "line 3, risk 1.00: detached" in outcome.output
    assert "\x1b" not in outcome.output
    found = pl.read_parquet(tmp_path / "out.parquet")
    assert found.drop(CHECKED).equals(rows.rename({"hallucination": "input_hallucination"}))
    assert found["hallucination"].to_list() == [False, True, True, True]


def test_the_command_gives_what_the_function_gives_over_several_chunks(tmp_path, encoder):
    texts = {code: lines * 30 for code, lines in toy.sentences(20).items()}
    for code in "en", "de":
        (tmp_path / code).write_text("\n".join(texts[code]))
    words = "--source", "en", "--translation", "de", "--src-lang", "en", "--tgt-lang", "de", "--encoder", encoder
    outcome = studies.halluscope("check", *words, "--out", "out.jsonl", cwd=tmp_path)
    assert outcome.status == 0, outcome.output
    expected = halluscope.check(texts["en"], texts["de"], "en", "de", encoder=encoder)
    assert_frame_equal(pl.read_ndjson(tmp_path / "out.jsonl", schema=expected.schema), expected, abs_tol=2e-4)
