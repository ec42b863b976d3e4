import polars as pl
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

import toy
from halluscope.score.lexical import score_bleu, score_chrf
from halluscope.score.tng import top_ngram_count

ROWS = pl.DataFrame(
    {
        "translation": ["", "eins zwei", "eins zwei drei vier sechs"],
        "reference": ["eins zwei drei", "eins zwei", "eins zwei drei vier fuenf"],
    }
)


def test_bleu_of_sentences_and_of_the_corpus():
    scores = score_bleu(ROWS, "13a", None)
    assert scores["bleu"].to_list() == pytest.approx([0, 100, 100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25])
    brevity = 2.718281828 ** (1 - 10 / 7)  # The empty output stays in.
    assert scores["corpus_bleu"][0] == pytest.approx(100 * brevity * (6 / 7 * 4 / 5 * 2 / 3 * 1 / 2) ** 0.25)
    assert scores["signature"][0].startswith("nrefs:1|case:mixed|eff:yes|tok:13a|smooth:exp|version:")
    assert "eff:no" in scores["corpus_signature"][0]


def test_chrf_counts_word_bigrams():
    scores = score_chrf(ROWS)
    assert scores["chrf"].to_list()[:2] == [0, 100]
    expected = sacrebleu.corpus_chrf(ROWS["translation"].to_list(), [ROWS["reference"].to_list()], word_order=2)
    assert scores["corpus_chrf"][0] == expected.score
    assert "nw:2" in scores["signature"][0]


def test_spbleu_is_sacrebleus_own(tmp_path, monkeypatch):
    """sacrebleu reads the same pieces from a scratch cache here."""
    (tmp_path / "models").mkdir()
    pieces = toy.train_pieces(tmp_path / "models" / "sacrebleu_tokenizer_spm.model")
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_spm.SACREBLEU_DIR", str(tmp_path))
    theirs = sacrebleu.BLEU(tokenize="flores101", effective_order=True)
    rows = ROWS.with_columns(pl.all() + ", acht. ")
    ours = score_bleu(rows, "flores101", pieces)
    assert ours["bleu"].to_list() == [theirs.sentence_score(mine, [other]).score for mine, other in rows.rows()]
    assert ours["bleu"].to_list() != score_bleu(rows, "13a", None)["bleu"].to_list()
    assert ours["signature"][0] == str(theirs.get_signature())


@pytest.mark.parametrize(
    ("text", "word_length", "count"),
    [
        ("", None, 0),
        ("a b c", None, 0),
        ("a b c d", None, 1),
        ("a " * 6, None, 3),
        ("我们去 了那里" * 3, 1.5, 3),
        ("あ" * 7, 2, 0),
        ("Baba Kanjar、Gaza Kanjar 和 Vishnu Kanjar。", 1.5, 1),
    ],
)
def test_top_ngram_count(text, word_length, count):
    assert top_ngram_count(text, 4, word_length) == count


@given(st.lists(st.sampled_from("abc"), max_size=25), st.integers(1, 5))
def test_top_ngram_count_is_that_of_a_plain_search(words, n):
    grams = [words[start : start + n] for start in range(len(words) - n + 1)]
    assert top_ngram_count(" \t".join(words), n, None) == max(map(grams.count, grams), default=0)
