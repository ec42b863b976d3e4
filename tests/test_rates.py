"""Verdicts, intervals and tables."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from halluscope.aggregate import rates
from halluscope.aggregate.intervals import mean_rate_interval, wilson
from halluscope.calibration import require_enough_sentences
from halluscope.config.schema import Detector
from halluscope.detect.thresholds import Thresholds
from halluscope.detect.verdicts import judge, thresholds_table
from halluscope.errors import HalluscopeError
from halluscope.settings import Aggregation, Detection
from halluscope.studies.natural import by_resource


@pytest.mark.parametrize(
    ("model", "tng", "bleu", "alti", "labse", "verdicts"),
    [
        ("m", 2, 9.0, 0.5, 0.5, (True, False, True)),
        ("m", 1, 0.0, 0.5, 0.5, (False, False, False)),
        ("m", 9, 9.01, 0.5, 0.5, (False, False, False)),
        ("m", 0, 50.0, 0.29, 0.8, (False, True, True)),
        ("m", 0, 0.0, 0.3, 0.0, (False, False, False)),
        ("m", 0, 0.0, 0.29, 0.81, (False, False, False)),
        ("m", 2, 0.0, 0.0, 0.99, (True, False, True)),
        ("m", 2, 0.0, 0.0, 0.0, (True, True, True)),
        ("m", None, None, None, None, (None, None, None)),
        ("files", 2, 0.0, None, 0.99, (True, None, True)),
        ("files", 0, 0.0, None, 0.99, (False, None, None)),
    ],
)
def test_verdicts_at_the_edges(model, tng, bleu, alti, labse, verdicts):
    settings = Detection(models=["m", "files"], detector=Detector(), thresholds_of={"m": "m"})
    thresholds = thresholds_table(settings, [Thresholds(model="m", alti=0.3, labse=0.8)])
    schema = {"model": str, "tng": int, "bleu": float, "alti": float, "labse": float}
    row = pl.DataFrame([(model, tng, bleu, alti, labse)], schema, orient="row").with_columns(cometkiwi=0.7)
    assert judge(row, thresholds).select("oscillatory", "detached", "hallucination").row(0) == verdicts
    at_veto, over_veto = (judge(row, thresholds.with_columns(cometkiwi_veto=veto)) for veto in (0.7, 0.69))
    assert (at_veto["detached"][0], over_veto["detached"][0]) == (verdicts[1], verdicts[1] and False)


@pytest.mark.parametrize(("quantile", "needed"), [(0.0002, 5000), (0.01, 100), (0.03, 34), (1e-5, 100_000)])
def test_a_quantile_needs_its_inverse_in_sentences(quantile, needed):
    require_enough_sentences(needed, [quantile])
    with pytest.raises(HalluscopeError, match=f"at least {needed} "):
        require_enough_sentences(needed - 1, [quantile])


@given(st.integers(1, 5000).flatmap(lambda total: st.tuples(st.integers(0, total), st.just(total))))
def test_wilson_is_scipys(counts):
    assert wilson(*counts) == pytest.approx(tuple(binomtest(*counts).proportion_ci(method="wilson")), abs=1e-12)


def interval(verdicts):
    return mean_rate_interval(verdicts, np.ones_like(verdicts), seed=0)


def test_perturbations_of_one_sentence_add_no_certainty():
    sentences = pl.DataFrame({"id": range(2000), "status": "ok"}).with_columns(hallucination=pl.col("id") < 200)
    once, thrice = (rates.counts(pl.concat([sentences] * times), seed=0) for times in (1, 3))
    assert (thrice["total"], thrice["hallucinations"], thrice["rate"]) == (6000, 600, 10)
    assert (thrice["ci_low"], thrice["ci_high"]) == pytest.approx((once["ci_low"], once["ci_high"]), abs=0.2)
    none = rates.counts(pl.concat([sentences.with_columns(hallucination=False)] * 3), seed=0)
    assert none["ci_high"] == pytest.approx(100 * wilson(0, 2000)[1], abs=1e-6)


def test_directions_that_flag_the_same_sentences_add_no_certainty():
    one = (np.arange(2000) < 200).astype(float)
    alike = interval(np.column_stack([one] * 4))
    apart = interval(np.column_stack([np.roll(one, 200 * i) for i in range(4)]))
    assert alike == pytest.approx(wilson(200, 2000), abs=0.002)
    assert apart[1] - apart[0] < (alike[1] - alike[0]) / 2
    assert alike == interval(np.column_stack([one[::-1]] * 4))


def test_an_interval_never_has_no_width():
    assert interval(np.array([[0, 1]] * 4)) == wilson(2, 4)


def test_with_nothing_flagged_the_interval_is_wilsons_on_the_sentences():
    assert interval(np.zeros((100, 5))) == wilson(0, 100)


def test_the_summary_is_a_mean_over_directions_not_over_sentences():
    counts = {"en-de": (1, 10), "en-fr": (0, 20), "en-es": (20, 40), "en-sw": (3, 10)}
    rows = [
        {
            "model": "m",
            "direction": direction,
            "id": i,
            "status": "ok",
            "oscillatory": False,
            "hallucination": i < flagged,
        }
        for direction, (flagged, total) in counts.items()
        for i in range(total)
    ]
    rows.append({"model": "m", "direction": "en-de", "id": 10, "status": "too_long"})
    resources = dict.fromkeys(counts, "high") | {"en-sw": "low"}
    verdicts = pl.DataFrame(rows).with_columns(at_low_threshold=False, at_high_threshold=True, check_hallucination=None)
    low, high = by_resource(verdicts, Aggregation(resources=resources, scorers={"m": "m"}, seed=0)).to_dicts()
    keys = "resource", "directions", "affected", "total", "skipped", "hallucinations", "mean_rate", "median_rate"
    assert [high[key] for key in keys] == ["high", 3, 2, 70, 1, 21, 20, 10]
    assert high["ci_low"] < 20 < high["ci_high"]
    assert (low["ci_low"], low["ci_high"]) == pytest.approx([100 * end for end in wilson(3, 10)])
