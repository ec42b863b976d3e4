"""A lab whose models learn, in a second or two, to translate lists of number words."""

import random

import toy
from studies import Study

SHARED = {"corpus": "numbers", "direction": "en-de", "vocabulary": 400, "size": 32, "batch_tokens": 400}
SHARED |= {"steps": 120, "schedule": "linear", "warmup": 10, "rate": 0.02, "max_length": 12, "beam": 1}
TRANSFORMER = SHARED | {"kind": "transformer", "layers": 1, "feed_forward": 32, "dropout": 0, "rate": 0.01}
LSTM = SHARED | {"kind": "gnmt"}
SEARCH = {"pool_size": 2, "hallucination_score": 0.5}


def lab(folder, encoder):
    """Without models or studies."""
    study = Study(folder, encoder)
    texts = toy.sentences(238)
    order = random.Random(0).sample(range(238), 238)
    for code in "en", "de":
        lines = [texts[code][row] for row in order]
        for split, some in ("train", lines[:200]), ("validation", lines[200:218]), ("test", lines[218:]):
            study.write(f"corpus/{split}.{code}", some)
    files = {split: f"corpus/{split}.{{lang}}" for split in ("train", "validation", "test")}
    study.config["datasets"] = {"numbers": {"kind": "parallel", **files}}
    study.config["calibration"] = {"dataset": "numbers", "directions": "en-de", "quantile": 0.1}
    study.config["studies"] = {}
    return study


def run_every_experiment(encoder, folder):
    study = lab(folder / "lab", encoder)
    study.config["models"] = {"lstm": LSTM, "beam": LSTM | {"beam": 3}, "tiny": TRANSFORMER}
    study.config["studies"] = {
        "lee": {"kind": "variants", "models": ["lstm", "beam", "tiny"], "sample": 8, **SEARCH},
        "noise": {"kind": "noise", "model": "tiny", "patterns": ["none", "R-R"], "sentences": 3, "copies": 20},
        "made": {"kind": "amplification", "study": "noise", "anh_share": 0.1},
        "memory": {"kind": "memorisation", "model": "tiny", "subsets": 3, "subset_share": 0.3, "sample": 5, **SEARCH},
        "main": {"kind": "natural", "dataset": "numbers", "directions": "en-de", "models": ["tiny", "lstm"]},
    }
    study.said = study.run().output
    return study
