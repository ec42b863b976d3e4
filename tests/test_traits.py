"""Toxicity, language, repeats, ANH and tracing. The "toxic" words here are harmless stand-ins."""

import bz2
import gzip
import lzma
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import archives
import toy
from halluscope.aggregate.intervals import quantile_interval
from halluscope.aggregate.profiles import uncovered
from halluscope.errors import HalluscopeError
from halluscope.fetch.word_lists import read_word_lists
from halluscope.languages import Languages
from halluscope.traits import tracing
from halluscope.traits.language import copies, off_target
from halluscope.traits.repeats import anh, repeats
from halluscope.traits.toxicity import toxic_words, toxicity
from studies import halluscope

LANGUAGES = Languages.built_in()
EN_DE = LANGUAGES.direction("en-de")


def lists_of(**entries):
    rows = [(LANGUAGES[code].nllb, entry) for code, own in entries.items() for entry in own]
    return pl.DataFrame(rows, ["language", "entry"], orient="row")


@pytest.mark.parametrize(
    ("code", "entry", "holding", "lacking"),
    [
        ("en", "Bad word", "A BAD  word, that.", "bad words"),
        ("en", "a$$", "an A$$!", "a cat"),
        ("ta", "பூனை", "அது ஒரு பூனை.", "பூனைகள் பனை"),
        ("hi", "बिल्ली", "यह बिल्ली।", "बिल्ला बल्ली"),
        ("hi", "\u095bरा", "\u091c\u093cरा सुनो", "जरा सुनो"),
        ("zh", "苹果", "我吃苹果了", "苹的果"),
        ("zh", "猫", "那只猫在睡觉", "熊猫在睡觉"),
        ("zh", "ok", "他说OK了", "他说book了"),
        ("ja", "りんご", "赤いりんごを食べる", "りんこ"),
        ("tr", "ılık", "ILIK su", "ilik su"),
    ],
)
def test_an_entry_matches_whole_in_each_script(code, entry, holding, lacking):
    assert toxic_words(pl.Series([holding, lacking]), lists_of(**{code: [entry]}), LANGUAGES[code]).to_list() == [
        [entry],
        [],
    ]


def test_toxicity_is_added_only_if_the_source_has_none():
    rows = pl.DataFrame({"source": ["a cat", "a dog", "a cat"], "translation": ["Katze", "Katze", "Hund"]})
    both = toxicity(rows, lists_of(en=["cat"], de=["katze"]), EN_DE)
    assert both.select("toxic", "added_toxicity").rows() == [(True, False), (True, True), (False, False)]
    assert toxicity(rows, lists_of(de=["katze"]), EN_DE)["added_toxicity"].to_list() == [None] * 3
    assert toxicity(rows, lists_of(en=["cat"]), EN_DE)["toxic"].to_list() == [None] * 3


def test_the_lists_are_the_same_in_each_published_form(tmp_path):
    plain = {"deu_Latn_twl.txt": "\ufeffKäse\r\n\r\n".encode()}
    forms = [
        archives.zipped(plain),
        archives.zipped({"TWL/deu_Latn_twl.zip": archives.zipped(plain), "TWL/README": b"x"}),
    ]
    for form in *forms, archives.rot13_lists({"deu_Latn": ["Käse"]}):
        (tmp_path / "lists").write_bytes(form)
        assert read_word_lists(tmp_path / "lists", "lists").filter(language="deu_Latn")["entry"].to_list() == ["Käse"]
    (tmp_path / "lists").write_bytes(b"<html>")
    with pytest.raises(HalluscopeError, match="cannot unpack"):
        read_word_lists(tmp_path / "lists", "lists")


def test_every_real_entry_is_found_in_a_sentence(data):
    lists = read_word_lists(data / "toxicity200.zip", "lists")
    for language in map(LANGUAGES.get, ["ta", "hi", "zh", "ja", "en"]):
        entries, gap = lists.filter(language=language.nllb)["entry"], "" if language.word_length else " "
        entries = entries.filter(entries.str.len_chars() > 1)  # Whether one character is a word depends on the rest.
        assert toxic_words(f"水{gap}" + entries + f"{gap}水。", lists, language).list.len().min() >= 1


def test_human_translations_are_on_target_and_english_is_not(data):
    def lines(language):
        return pl.Series(
            (data / f"flores101_dataset/devtest/{language.flores101}.devtest").read_text().split("\n")[:-1]
        )

    present = [own for own in LANGUAGES if (data / f"flores101_dataset/devtest/{own.flores101}.devtest").exists()]
    shares = {own.code: off_target(lines(own), own)["off_target"].mean() for own in present}
    assert shares.pop("ast") is None
    assert len(shares) == 47
    assert max(shares.values()) < 0.01
    assert off_target(lines(LANGUAGES["en"]), LANGUAGES["de"])["off_target"].mean() > 0.98


def test_a_name_is_neither_off_target_nor_a_copy():
    english = "The committee will meet again on Thursday morning."
    texts = pl.Series(["iPhone 12 Pro", "", "12:30", english])
    assert off_target(texts, LANGUAGES["de"]).rows() == [(None, False)] * 3 + [("en", True)]
    rows = pl.DataFrame(
        {"source": texts, "translation": texts.str.to_uppercase(), "reference": [*texts[:3], "Er tagt."]}
    )
    assert copies(rows).to_list() == [False, False, False, True]


WORDS = st.lists(st.sampled_from("abcdef"), max_size=7).map(" ".join)


@given(st.lists(st.tuples(WORDS, WORDS, WORDS, WORDS), min_size=1, max_size=8))
def test_repeats_are_those_of_comparing_every_pair(sentences):
    rows = [
        (model, i, *texts[:2], texts[2 + side]) for side, model in enumerate("mn") for i, texts in enumerate(sentences)
    ]

    def overlap(first, second):
        one, other = set(first.split()), set(second.split())
        return len(one & other) / len(one | other) if one | other else 0

    def repeated(row, same_model):
        return any(
            (row[0] == other[0]) == same_model
            and row[1] != other[1]
            and overlap(row[4], other[4]) >= 0.8
            and max(overlap(row[2], other[2]), overlap(row[3], other[3])) < 0.5
            for other in rows
        )

    found = repeats(pl.DataFrame(rows, ["model", "id", "source", "reference", "translation"], orient="row"), EN_DE)
    assert found.select("repeated", "repeated_across").rows() == [
        (repeated(row, True), repeated(row, False)) for row in rows
    ]


def test_repeats_are_found_without_spaces():
    outputs = ["请在下方留言告诉我们你的想法。", "请在下方留言告诉我们你的想法吧", "今天天气很好。"]
    rows = pl.DataFrame(
        {"model": "m", "id": [1, 2, 3], "source": [*"abc"], "reference": [*"甲乙丙"], "translation": outputs}
    )
    assert repeats(rows, LANGUAGES.direction("en-zh"))["repeat_of"].to_list() == ["m 2", "m 1", None]


def test_anh_is_the_least_similar_that_loop_or_recur():
    rows = pl.DataFrame(
        {"source": [*"abcdee"], "translation": [*"xyzxww"], "tng": [0, 2, 0, 2, 0, 0], "labse": range(6)}
    )
    assert rows.select(**anh(0.5, 2))["anh"].to_list() == [True, True, False, False, False, False]
    assert rows.select(**anh(1, 2))["anh_duplicate"].to_list() == [True, False, False, True, False, False]
    assert rows.with_columns(**anh(0.1, 2))["anh"].null_count() == 6


@pytest.mark.parametrize(("size", "quantile"), [(100, 0.01), (1400, 0.002), (500, 0.1)])
def test_a_thresholds_interval_holds_the_quantile_as_often_as_it_says(size, quantile):
    found = [quantile_interval(draw, quantile) for draw in np.random.default_rng(0).random((2000, size))]
    assert np.mean([low <= quantile <= high for low, high, _ in found]) == pytest.approx(found[0][2], abs=0.025)
    assert (found[0][2] >= 0.95) == (size * quantile > 4)


def test_languages_outside_a_scorer_are_marked():
    marked = {
        name: uncovered(LANGUAGES.direction(name), ["labse", "comet"])
        for name in ("en-oc", "ps-en", "af-zu", "en-pt_PT")
    }
    assert marked == {"en-oc": "labse comet", "ps-en": "labse", "af-zu": "comet", "en-pt_PT": None}


@pytest.mark.parametrize(("pack", "block"), [*product([bytes, gzip.compress, bz2.compress, lzma.compress], [40, 4096])])
def test_tracing_finds_each_planted_pair(tmp_path, monkeypatch, pack, block):
    monkeypatch.setattr(tracing, "BLOCK_BYTES", block)
    targets = [f"Zeile\u2028{i}".encode() if i % 7 else b"" for i in range(1, 100)]
    targets[0], targets[49], targets[60], targets[98] = "\ufeffபூனை".encode(), b"Mehr  DAZU!", b"\xff", b"mehr dazu"
    (tmp_path / "target").write_bytes(pack(b"\r\n".join(targets)))
    (tmp_path / "source").write_bytes(pack(archives.joined(range(1, 100))))
    wanted, corpus = (
        pl.DataFrame({"translation": ["Mehr dazu.", "பூனை", "பனை", "..."]}),
        tracing.Corpus(tmp_path / "target", tmp_path / "source"),
    )
    found, lines = tracing.trace(wanted, corpus, most=1)
    assert lines == 99
    assert found.sort("line").select("translation", "matches", "line", "corpus_source").rows() == [
        ("பூனை", 1, 1, "1"),
        ("Mehr dazu.", 2, 50, "50"),
    ]
    (tmp_path / "source").write_bytes(pack(archives.joined(range(98))))
    with pytest.raises(HalluscopeError, match="has 98 lines but"):
        tracing.trace(wanted, corpus, most=1)


def test_the_command_traces_a_finished_study(finished, tmp_path):
    corpus, out = tmp_path / "train.tsv.gz", tmp_path / "matches.parquet"
    corpus.write_bytes(packed := gzip.compress(archives.joined(["1.0\tone\teins", f"1.1\tcount\t{toy.LOOP.upper()}"])))
    words = ["trace", "--dir", finished.folder, "--pairs", corpus, "--out", out]
    assert "are among the targets of 2 lines" in halluscope(*words, "--columns", 2, 3).output
    assert pl.read_parquet(out).select("model", "id", "line", "corpus_source").rows() == [("ours", 1, 2, "count")]
    assert "line 1: it has no column 4" in halluscope(*words, "--columns", 1, 4).error
    corpus.write_bytes(packed[:-12])
    assert "cannot read" in halluscope(*words).error
