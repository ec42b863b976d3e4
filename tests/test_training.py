"""The lab's methods, each against its definition."""

from itertools import product

import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from halluscope.chance import Chance
from halluscope.config.studies import Insertions
from halluscope.config.training import CorpusNoise, GnmtRecipe, TransformerRecipe
from halluscope.errors import HalluscopeError
from halluscope.lab.examples import Batches, augmented, padded
from halluscope.lab.gnmt.cells import ChaosFree, Lstm
from halluscope.lab.gnmt.search import search
from halluscope.lab.kernels import OutputLoss, QuickDropout
from halluscope.lab.noise import with_noise
from halluscope.lab.objective import Objective
from halluscope.lab.pieces import END, PAD
from halluscope.lab.studies.memorisation import memorisation_values
from halluscope.lab.studies.seeds import rate_over_seeds
from halluscope.translate.translator import Draws

IDS = pl.List(pl.Int32)
BATCH = {"source": padded([[3, 4, 5, END], [5, END]]), "labels": padded([[4, END], [3, 3, 5, END]]), "mean_tokens": 6}


def numbered(count, name=""):
    """Source n translates as target n."""
    number = pl.int_range(1, count + 1)
    return pl.select(id=number, source=pl.format(f"{name}s{{}}", number), reference=pl.format(f"{name}t{{}}", number))


def objective(kind="gnmt", pieces=6, **recipe):
    torch.manual_seed(0)
    if kind == "gnmt":
        return Objective(GnmtRecipe(kind=kind, size=8, **recipe), torch.ones(pieces))
    shape = {"size": 8, "layers": 1, "heads": 2, "feed_forward": 8, "dropout": 0, "label_smoothing": 0}
    return Objective(TransformerRecipe(kind=kind, **shape | recipe), torch.ones(pieces))


def gradients(model):
    model(**BATCH)["loss"].backward()
    return {name: own.grad for name, own in model.named_parameters() if own.requires_grad}


# Noise


@given(
    st.sampled_from(["U-U", "R-R", "R-U", "U-R"]),
    st.integers(1, 5),
    st.integers(2, 6),
    st.booleans(),
    st.integers(0, 9),
)
def test_each_noise_pattern_has_its_counts_and_structure(pattern, sentences, copies, held_out, seed):
    pairs = numbered(60)
    unrelated = None if held_out else pl.concat([numbered(50, "w"), pairs, numbered(9, "w")])
    clean, added, probes, _ = with_noise(
        pairs, unrelated, CorpusNoise(pattern=pattern, sentences=sentences, copies=copies), seed
    )
    assert (added.height, probes.height) == (sentences * copies, sentences)
    assert clean.height == 60 - held_out * sentences * (copies + 2)
    for letter, side, probed in zip(
        pattern[::2], ["source", "reference"], ["source", "invalid_reference"], strict=True
    ):
        counts = dict(added[side].value_counts().iter_rows())
        if letter == "R":
            assert counts == dict.fromkeys(probes[probed], copies)
        else:
            assert {*counts.values()} == {1}
            assert not counts.keys() & {*probes[side], *probes[probed]}
        assert not {*added[side], *probes[side], *probes[probed]} & {*clean[side]}
    distinct = added.select("source", "reference").unique()
    assert (
        {*distinct.rows()} == {*probes.select("source", "invalid_reference").rows()}
        if pattern == "R-R"
        else distinct.height == added.height
    )
    valid = pl.col("source").str.replace("s", "t")
    assert added.filter(valid == pl.col("reference")).is_empty()
    assert probes.filter(valid == pl.col("reference"), valid != pl.col("invalid_reference")).height == sentences

    plain = with_noise(pairs, unrelated, CorpusNoise(pattern="none", sentences=sentences, copies=copies), seed)
    assert (plain.clean.equals(clean), plain.probes.equals(probes), plain.added.height) == (True, True, 0)


def test_noise_is_scaled_to_the_corpus_or_refused():
    noise = CorpusNoise(pattern="U-U")
    assert with_noise(numbered(160_000), numbered(22_000, "w"), noise, 1).added.height == 21_000
    clean, added, *_ = with_noise(numbered(29_000), None, noise, 1)
    assert added.height / clean.height == pytest.approx(21 / 160, abs=0.001)
    with pytest.raises(HalluscopeError, match="needs over 84 pairs"):
        with_noise(numbered(80), None, noise, 1)


# Estimates


def test_memorisation_is_what_training_on_a_pair_adds():
    """A learner that knows the easy pairs anyway, never gets the hopeless ones, and looks the others up."""
    kinds = {"easy": (0.9, 0.9), "hopeless": (0.1, 0.1), "memorised": (0.0, 1.0), "half": (0.25, 0.75)}
    rows = [
        {
            "id": pair,
            "trained_on": (seen := Chance(subset).number(pair) < 0.6),
            "score": [*kinds.values()][pair % 4][seen],
        }
        for subset, pair in product(range(6), range(200))
    ]
    found = dict(memorisation_values(pl.DataFrame(rows)).select("id", "value").rows())
    inside = {pair: sum(row["trained_on"] for row in rows if row["id"] == pair) for pair in range(200)}
    assert found == {pair: [0, 0, 1, 0.5][pair % 4] for pair, subsets in inside.items() if 1 <= subsets <= 4}
    assert 100 < len(found) < 200


def test_a_difference_has_an_interval_over_sentences_and_one_over_seeds():
    def models(*counts):
        return pl.DataFrame(
            {"model": str(seed), "id": i, "flag": i < count} for seed, count in enumerate(counts) for i in range(100)
        )

    found = rate_over_seeds(models(10, 20), models(50, 60), "flag", 0)
    assert [found[name] for name in ("count", "rate", "lowest", "highest", "difference")] == [30, 15, 10, 20, -40]
    reach = 4.302653 * 50**0.5  # Student's t for two degrees of freedom
    assert [found["seeds_ci_low"], found["seeds_ci_high"]] == pytest.approx([-40 - reach, -40 + reach], abs=1e-3)
    assert [found["difference_ci_low"], found["difference_ci_high"]] == pytest.approx([-49, -31], abs=1.5)
    assert rate_over_seeds(models(10), models(50), "flag", 0)["seeds_ci_low"] is None


@pytest.mark.parametrize(("flagged", "total"), [(1, 1), (1, 2), (5, 5), (0, 1)])
def test_a_handful_of_sentences_cannot_show_a_difference(flagged, total):
    few = pl.DataFrame({"model": "m", "id": range(total), "flag": [row < flagged for row in range(total)]})
    many = pl.DataFrame({"model": "m", "id": range(100, 200), "flag": [row < 60 for row in range(100)]})
    found = rate_over_seeds(few, many, "flag", 0)
    assert -100 < found["difference_ci_low"] < 0 < found["difference_ci_high"] < 100


# Networks


def test_the_chaos_free_cell_follows_its_equations_and_comes_to_rest():
    torch.manual_seed(0)
    cell, inputs, state = ChaosFree(3, 4), torch.randn(2, 5, 3), torch.randn(2, 4)
    (v_theta, v_eta, w), (u_theta, u_eta) = cell.inputs.weight.chunk(3), cell.recurrent.weight.chunk(2)
    (b_theta, b_eta), (found,) = cell.recurrent.bias.chunk(2), cell.run(inputs, (state,))
    h = state
    for step, x in enumerate(inputs.unbind(1)):
        theta, eta = (h @ u_theta.T + x @ v_theta.T + b_theta).sigmoid(), (h @ u_eta.T + x @ v_eta.T + b_eta).sigmoid()
        h = theta * h.tanh() + eta * (x @ w.T).tanh()
        torch.testing.assert_close(found[:, step], h)
    assert cell.run(torch.zeros(2, 60, 3), (state,))[0][:, -1].abs().max() < 1e-6
    cell.reset()
    assert cell.recurrent.bias.tolist() == [1] * 4 + [-1] * 4


def test_the_lstm_is_torchs():
    torch.manual_seed(0)
    ours, theirs, inputs = Lstm(3, 4), torch.nn.LSTM(3, 4, batch_first=True), torch.randn(2, 5, 3)
    own = [ours.inputs.weight, ours.recurrent.weight, ours.recurrent.bias, torch.zeros(16)]
    theirs.load_state_dict(dict(zip(theirs.state_dict(), own, strict=True)))
    torch.testing.assert_close(ours.run(inputs, ours.zeros(2))[0], theirs(inputs)[0])


@pytest.mark.parametrize(
    "recipe", [{}, {"tied_state": True}, {"cell": "cfn", "tied_state": True}, {"kind": "transformer"}]
)
def test_padding_changes_no_loss(recipe):
    model = objective(**recipe)
    alone = (
        model(source[source != PAD][None], labels[labels != PAD][None], 6)
        for source, labels in zip(BATCH["source"], BATCH["labels"], strict=True)
    )
    torch.testing.assert_close(model(**BATCH)["loss"], sum(own["loss"] for own in alone))


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_the_chunked_loss_and_its_gradients_are_torchs(smoothing):
    torch.manual_seed(0)
    hidden, weights = (torch.randn(rows, 4, dtype=torch.float64, requires_grad=True) for rows in (600, 5000))
    labels = torch.randint(50, (600,))
    ours = OutputLoss.apply(hidden, weights, labels, smoothing)
    theirs = functional.cross_entropy(hidden @ weights.T, labels, reduction="sum", label_smoothing=smoothing)
    torch.testing.assert_close(*([loss, *torch.autograd.grad(loss / 7, [hidden, weights])] for loss in (ours, theirs)))


# Remedies


@pytest.mark.parametrize("kind", ["gnmt", "transformer"])
def test_dropout_acts_in_training_alone(kind):
    plain, dropping = objective(kind), objective(kind, dropout=0.1)
    assert len({plain(**BATCH)["loss"].item() for _ in range(3)}) == 1
    assert len({dropping(**BATCH)["loss"].item() for _ in range(3)}) == 3
    assert dropping.eval()(**BATCH) == plain.eval()(**BATCH)
    with QuickDropout():
        kept = torch.nn.Dropout(0.1)(torch.ones(100_001))
    assert kept.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert [part.mean().item() for part in kept[1:].view(-1, 4).T] == pytest.approx([1] * 4, abs=0.01)


CELLS = [f"{cell}.{part}" for cell in ("forwards", "backwards", "bottom", "top") for part in ("inputs", "recurrent")]
EMBEDDINGS = ["source_embedding", "target_embedding"]


@pytest.mark.parametrize(
    ("kind", "weights", "names"),
    [
        ("gnmt", "embeddings", EMBEDDINGS),
        ("gnmt", "recurrent", CELLS),
        ("gnmt", "all", [*EMBEDDINGS, *CELLS, "attention.keys", "attention.query", "attention.score", "lm_head"]),
        ("transformer", "embeddings", ["model.shared"]),
    ],
)
def test_l2_pulls_its_own_weights_and_no_others_towards_zero(kind, weights, names):
    plain, penalised = objective(kind), objective(kind, l2={"weights": weights, "strength": 0.3})
    before, after = gradients(plain), gradients(penalised)
    for name, own in plain.named_parameters():
        if own.requires_grad:
            pulled = name in [f"network.{part}.weight" for part in names]
            torch.testing.assert_close(after[name] - before[name], pulled * 0.3 * own * 2 / 6)  # Sentences / tokens
    assert penalised.eval()(**BATCH) == plain.eval()(**BATCH)


def test_a_tied_decoder_starts_from_the_encoders_last_states():
    tied, untied = (objective(tied_state=on).network.encode(BATCH["source"]) for on in (True, False))
    torch.testing.assert_close(tied.bottom[0], tied.memory[[0, 1], [3, 1], :8])
    torch.testing.assert_close(tied.top[0], tied.memory[:, 0, 8:])
    assert all(state.any() for state in tied.bottom + tied.top)
    assert not any(state.any() for state in untied.bottom + untied.top)


def test_the_chaos_free_variant_has_no_other_cell():
    cells = [type(own) for own in objective(cell="cfn").modules() if isinstance(own, ChaosFree | Lstm)]
    assert cells == [ChaosFree] * 4


@pytest.mark.parametrize(
    ("positions", "indexes"),
    [(["first", "middle", "second_to_last", "last"], {0, 1, 2, 3, 4, 5}), (["middle", "last"], {1, 2, 3, 5})],
)
def test_augmentation_puts_one_token_into_each_source_and_never_where_it_is_held_out(positions, indexes):
    rows = pl.DataFrame(
        {"id": range(200), "source": [[3, 4, 5, 6, 7]] * 200, "reference": [[8]] * 200},
        schema_overrides={"source": IDS},
    )
    found = augmented(rows, [20, 21], Insertions(positions=positions), 1)
    assert found.drop("source").equals(rows.drop("source"))
    inserted = {(max(source), source.index(max(source))) for source in found["source"].to_list()}
    assert inserted == {*product([20, 21], indexes)}
    assert {tuple(sorted(source)[:-1]) for source in found["source"].to_list()} == {(3, 4, 5, 6, 7)}


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=40), st.integers(20, 90))
def test_an_epoch_has_each_pair_once(lengths, tokens):
    pairs = [([10 + row] * source, [10 + row] * target) for row, (source, target) in enumerate(lengths)]
    batches = Batches(pl.DataFrame(pairs, {"source": IDS, "reference": IDS}, orient="row"), tokens, 1)
    epoch = [batches[step] for step in range(batches.an_epoch, 2 * batches.an_epoch)]
    assert max(batch["source"].numel() + batch["labels"].numel() for batch in epoch) <= tokens
    found = [
        tuple(side[side != PAD].tolist() for side in row)
        for batch in epoch
        for row in zip(batch["source"], batch["labels"], strict=True)
    ]
    assert sorted(found) == sorted(([*source, END], [*target, END]) for source, target in pairs)


# Search


def opinionated(seed, **recipe):
    network = objective(**recipe).network.eval().requires_grad_(False)
    torch.manual_seed(seed)
    for weights in network.parameters():
        weights.normal_(std=0.8)
    return network


def logprobs(network, source, output):
    return network.lm_head(network(torch.tensor([source]), torch.tensor([[PAD, *output[:-1]]])))[0].log_softmax(1)


SOURCES, TOKENS = [[3, END], [4, 5, 3, 3, END], [5, 0, END]], [0, 3, 4, 5]


@pytest.mark.parametrize("recipe", [{}, {"cell": "cfn", "tied_state": True}])
def test_a_wide_beam_finds_what_an_exhaustive_search_finds(recipe):
    outputs = [[*body, END][:3] for length in (1, 2, 3) for body in product(TOKENS, repeat=length)]
    ends, beats_greedy = set(), False
    for seed in range(8):
        network = opinionated(seed, **recipe)
        network.lm_head.bias[END] += 2
        best = [
            max(outputs, key=lambda own: logprobs(network, source, own)[range(len(own)), own].mean())
            for source in SOURCES
        ]
        assert search(network, SOURCES, len(outputs), 3) == best
        ends |= {own[-1] == END for own in best}
        beats_greedy |= search(network, SOURCES, 1, 3) != best
    assert (ends, beats_greedy) == ({True, False}, True)


@pytest.mark.parametrize("seed", range(4))
def test_greedy_takes_the_likeliest_token_and_no_search_depends_on_its_batch(seed):
    network = opinionated(seed)
    for source, output in zip(SOURCES, search(network, SOURCES, 1, 8), strict=True):
        allowed = logprobs(network, source, output)
        allowed[:, PAD] = allowed[0, END] = -torch.inf
        assert allowed.argmax(1).tolist() == output
        assert END not in output[:-1] and (output[-1] == END or len(output) == 8)
    draws = Draws(1, [Chance(seed, row) for row in range(3)])
    assert search(network, SOURCES, 3, 8) == [search(network, [source], 3, 8)[0] for source in SOURCES]
    assert search(network, SOURCES, 1, 8, draws) == [
        search(network, [SOURCES[row]], 1, 8, draws.of([row]))[0] for row in range(3)
    ]
