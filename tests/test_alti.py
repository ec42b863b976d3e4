import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st

import halluscope
from halluscope.score import inference
from halluscope.score.alti import contributions, passes
from halluscope.score.alti.blocks import Block
from halluscope.score.alti.sentences import token_scores
from plain_alti import plain_alti

ORACLE = Path(__file__).parent / "data" / "alti_oracle"
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


def load(name):
    cases = json.loads((ORACLE / name / "expected.json").read_text())
    return hf.AutoModelForSeq2SeqLM.from_pretrained(ORACLE / name), cases


def column(cases, key):
    return [case[key] for case in cases]


@pytest.fixture(params=["alone", "padded", "tiled", "side by side"])
def batching(request, monkeypatch):
    tokens, tile = {"alone": (1, 2**21), "padded": (10**6, 2**26)}.get(request.param, (100, 2000))
    monkeypatch.setattr(inference, "BATCH_TOKENS", {"cpu": tokens, "gpu": tokens})
    monkeypatch.setattr(passes, "HELD_TOKENS", 3 * tokens)
    monkeypatch.setattr(contributions, "TILE", {"cpu": tile, "gpu": tile})
    threads = 4 if request.param == "side by side" else 1
    torch.set_num_threads(threads)
    yield
    assert torch.get_num_threads() == threads
    torch.set_num_threads(1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["pre_norm", "pre_norm_shallow_decoder", "post_norm"])
def test_matches_stopes(name, device, batching):
    model, cases = load(name)
    model.to(device)
    matrices = halluscope.alti(model, column(cases, "source_ids"), column(cases, "decoder_input_ids"))
    scores = token_scores(model, column(cases, "source_ids"), column(cases, "target_ids"))
    assert len(cases) == 11
    for case, matrix, (shares, logprobs) in zip(cases, matrices, scores, strict=True):
        np.testing.assert_allclose(matrix, case["contributions"], atol=2e-4, rtol=0)
        np.testing.assert_allclose(logprobs, case["token_logprobs"], atol=2e-4, rtol=0)
        assert np.mean(shares) == pytest.approx(case["avg_sc"], abs=2e-4)
        assert np.mean(shares[1:]) == pytest.approx(case["avg_sc_wo_lang"], abs=2e-4)


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_t5_matches_the_plain_formulas(name):
    model, tokenizer = hf.AutoModelForSeq2SeqLM.from_pretrained(name), hf.AutoTokenizer.from_pretrained(name)
    texts = ["The river froze early this year.", "Yes.", "Prices rose by 4% in March, the office said."]
    sources = tokenizer([f"translate English to German: {text}" for text in texts]).input_ids
    outputs = tokenizer(["Der Fluss fror dieses Jahr früh zu.", "", "es " * 30]).input_ids
    decoder_inputs = [[0, *output[:-1]] for output in outputs]
    expected = [plain_alti(model, *pair) for pair in zip(sources, decoder_inputs, strict=True)]

    for index, (shares, logprobs) in enumerate(token_scores(model, sources, outputs)):
        np.testing.assert_allclose(shares, expected[index][:, : len(sources[index])].sum(1), atol=2e-4, rtol=0)
        loss = model(input_ids=torch.tensor([sources[index]]), labels=torch.tensor([outputs[index]])).loss
        assert np.mean(logprobs) == pytest.approx(-loss.item(), abs=1e-4)
    for dtype, tolerance in (torch.float32, 2e-4), (torch.float64, 1e-5):
        for ours, plain in zip(halluscope.alti(model.to(dtype), sources, decoder_inputs), expected, strict=True):
            np.testing.assert_allclose(ours, plain, atol=tolerance, rtol=0)


@pytest.fixture(scope="module")
def model():
    return load("pre_norm")[0]


IDS = st.lists(st.integers(2, 63), min_size=1, max_size=20)


@given(st.lists(st.tuples(IDS, IDS), min_size=1, max_size=4))
def test_rows_are_shares_of_the_past_and_the_shortcut_agrees(model, pairs):
    sources, outputs = zip(*pairs, strict=True)
    matrices = halluscope.alti(model, sources, [[2, *output[:-1]] for output in outputs])
    for source, output, matrix, scores in zip(
        sources, outputs, matrices, token_scores(model, sources, outputs), strict=True
    ):
        assert matrix.shape == (len(output), len(source) + len(output))
        assert (matrix >= 0).all()
        assert not np.triu(matrix[:, len(source) :], 1).any()
        np.testing.assert_allclose(matrix.sum(1), 1, atol=1e-5)
        np.testing.assert_allclose(matrix[:, : len(source)].sum(1), scores.source_shares, atol=1e-5)


def test_a_model_in_training_gives_the_same_result_and_is_left_as_it_was():
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(ORACLE / "pre_norm", dropout=0.5, attn_implementation="sdpa")
    expected = halluscope.alti(model, [[5, 6, 2]], [[2, 7]])
    model.train().get_encoder().eval()
    np.testing.assert_array_equal(halluscope.alti(model, np.array([[5, 6, 2]]), torch.tensor([[2, 7]])), expected)
    assert (model.training, model.get_encoder().training, model.config._attn_implementation) == (True, False, "sdpa")
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in model.modules())
    model(input_ids=torch.tensor([[5, 6, 2]]), labels=torch.tensor([[7, 2]])).loss.backward()


def test_a_position_that_nothing_brings_nearer_keeps_what_it_had():
    block = Block(None, None, None, torch.nn.Linear(4, 4), None)
    zeros = torch.zeros(1, 2, 4)
    seen = contributions.Activations(zeros, zeros, torch.full((1, 1, 2, 2), 0.5), zeros)
    mask = torch.ones(1, 2, dtype=torch.bool)
    with torch.no_grad():
        assert contributions.contributions(block, seen, mask, "encoder").tolist() == [[[1, 0], [0, 1]]]
        assert contributions.contributions(block, seen, mask, "cross").tolist() == [[[0, 0, 1], [0, 0, 1]]]


def test_a_long_loop_among_short_sentences_never_makes_a_large_tensor(model):
    rng = random.Random(0)
    outputs = [[rng.randrange(4, 64)] * length for length in [3] * 200 + [128]]
    with torch.profiler.profile(profile_memory=True) as profile, pytest.MonkeyPatch.context() as patch:
        patch.setattr(contributions, "TILE", {"cpu": 2**14})
        token_scores(model, [[5, 6, 2]] * len(outputs), outputs)
    largest = max(event.self_cpu_memory_usage for event in profile.events())
    batch_of_pairwise_terms = 5 * 128 * 128 * model.config.d_model * 4
    assert largest < batch_of_pairwise_terms / 4


@pytest.mark.parametrize(
    ("sources", "decoder_inputs", "message"),
    [
        ([[5, 2]], [], "1 sources but 0 decoder inputs"),
        ([[]], [[2]], "source 0 has 0 tokens"),
        ([[5]], [[2] * 129], "decoder input 0 has 129 tokens. It needs from 1 to 128"),
        ([[64]], [[2]], "outside the model's 64 tokens"),
        ([5, 2], [2, 7], "list of ids for each sentence"),
    ],
)
def test_bad_ids_are_named(model, sources, decoder_inputs, message):
    with pytest.raises(ValueError, match=message):
        halluscope.alti(model, sources, decoder_inputs)


def test_no_sentences_give_no_matrices(model):
    assert halluscope.alti(model, [], []) == []
