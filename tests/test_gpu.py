"""What only a machine with a GPU can check."""

import json
import shutil

import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal

import miniature

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def devices(study):
    return set(pl.concat(pl.read_parquet(path, columns="device") for path in stored(study))["device"])


def stored(study):
    return (study.folder / "cache" / "store").rglob("*.parquet")


def test_a_study_has_the_same_results_on_the_gpu_as_on_the_cpu(finished, tmp_path):
    studies = [finished.copy(tmp_path / device) for device in ("cuda", "cpu")]
    studies[1].env["CUDA_VISIBLE_DEVICES"] = ""
    for study in studies:
        for name in "results", "cache":
            shutil.rmtree(study.folder / name)
        study.config["metrics"]["check"] = True
        study.run()
    assert list(map(devices, studies)) == [{"cuda"}, {"cpu"}]
    assert_frame_equal(*(study.sentences() for study in studies), abs_tol=1e-4)


def test_the_lab_trains_and_translates_on_the_gpu(encoder, tmp_path):
    study = miniature.run_every_experiment(encoder, tmp_path)
    records = study.folder.glob("results/models/*/training.json")
    assert {json.loads(path.read_text())["device"] for path in records} == devices(study) == {"cuda"}
    assert study.table("by_direction")["bleu"].min() > 60
    study.verify()
