"""What jobs ask a cluster for, and the site file that says how."""

import re

import pytest
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st

from halluscope.checkpoint import count_parameters
from halluscope.config.site import Site, read_site
from halluscope.errors import HalluscopeError
from halluscope.hardware import Hardware
from halluscope.plan.resources import COSTS, Work, allowance, granted_device, placement

WORK = st.builds(
    Work, st.integers(1, 10**11), st.sampled_from(["float32", "float16"]), st.integers(1, 10**6), st.integers(1, 50)
)


@given(st.sampled_from([step for step in COSTS if step != "vocabulary"]), WORK, st.integers(1, 3))
def test_memory_and_time_grow_with_the_model_and_the_attempt_up_to_the_sites_limits(step, work, attempt):
    site = Site(max_memory_gb=100, max_hours=8)
    asked, limits = allowance(site, step, work, attempt), {"mem_mb": 100_000, "runtime": 480}
    retried = allowance(site, step, work, attempt + 1)
    larger = allowance(site, step, work._replace(parameters=work.parameters + 10**9), attempt)
    for name, limit in limits.items():
        for more in retried, larger:
            assert asked[name] < more[name] <= limit or asked[name] == more[name] == limit


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("--gpus=1", {"gpu": 1}),
        ("--gpus a100_3g.20gb:1", {"gpu": 1, "gpu_model": "a100_3g.20gb"}),
        ("--gres=gpu:1", {"gres": "gpu:1"}),
        ("--gres=gpu:v100:1", {"gres": "gpu:v100:1"}),
    ],
)
def test_only_the_chosen_stages_ask_for_a_gpu_in_the_sites_way(option, expected):
    site = Site(gpu=option, gpu_stages=["translate"])
    asked = {step: placement(site, step) | {"device": granted_device(site, step)} for step in COSTS}
    assert asked["convert"] == asked["translate"] == expected | {"device": "cuda"}
    assert asked["alti"] == asked["labse"] == {"device": "cpu"}


def test_a_job_takes_no_gpu_that_it_did_not_ask_for():
    assert [Hardware(1, granted).device("torch", True) for granted in ("cpu", "any", "cuda")] == ["cpu", "cuda", "cuda"]


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_parameters_are_counted_from_the_files(precision, tmp_path):
    config = hf.M2M100Config(vocab_size=20_000, d_model=64, encoder_layers=1, decoder_layers=1)
    model = hf.AutoModelForSeq2SeqLM.from_config(config, dtype=precision)
    model.save_pretrained(tmp_path)
    assert count_parameters(tmp_path) == pytest.approx(model.num_parameters(), rel=0.01)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gpu: --gpus=2", "gpu: '--gpus=2' does not ask for one GPU"),
        ("partition: gpu", "unknown key 'partition'. Did you mean"),
        ("gpu_stages: [translation]", "Did you mean 'translate'?"),
        ("account: 0123", "Put quotes round it"),
        ("max_hours: 24:00:00", "max_hours: Input should be a valid number"),
        ("- account", "is not a site file"),
    ],
)
def test_a_slip_in_the_site_file_is_named(text, message, tmp_path, monkeypatch):
    (tmp_path / "site.yaml").write_text(text)
    monkeypatch.setenv("HALLUSCOPE_SITE", str(tmp_path / "site.yaml"))
    with pytest.raises(HalluscopeError, match=f"site.yaml.*{re.escape(message)}"):
        read_site()
