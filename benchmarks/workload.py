"""A study of M2M-418M's shape with random weights, on FLORES sentences out of English."""

import json
import shutil
import subprocess
import sys
from statistics import fmean

import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM

from halluscope.files import write_json, write_text
from halluscope.settings import Layout
from halluscope.text import split_lines
from halluscope.translate.codec import Codec, Vocabulary

FLORES = {"en": "eng", "de": "deu", "fr": "fra", "es": "spa", "cs": "ces", "ru": "rus", "hi": "hin"}
FLORES |= {"sw": "swh", "zh": "zho_simpl"}
TARGETS = list(FLORES)[1:]
DIRECTIONS = [f"en-{code}" for code in TARGETS]


class Workload:
    def __init__(self, data, scratch, encoder):
        self.data, self.scratch, self.weights = data.absolute(), scratch, scratch / "weights"
        self.encoder = encoder
        shutil.copytree(data / "tokenizers" / "m2m100_418M", self.weights, copy_function=shutil.copyfile)
        torch.manual_seed(0)
        AutoModelForSeq2SeqLM.from_config(AutoConfig.from_pretrained(self.weights)).save_pretrained(self.weights)
        layout = Layout(family="m2m100", encoder_tags=["__en__"], forced_tag="__de__", prefix="", max_positions=None)
        self.codec = Codec(Vocabulary(self.weights), layout)
        # Random weights never end a sentence, so every search stops at the German references' mean length.
        self.length = round(fmean(map(len, self.codec.output_ids(self.texts("de")))))

    def texts(self, code, count=None):
        """Spread over the test set."""
        path = self.data / "flores101_dataset" / "devtest" / f"{FLORES[code]}.devtest"
        lines = split_lines(path.read_bytes(), path)
        return lines[:: len(lines) // count][:count] if count else lines

    def run(self, folder, count, *options):
        """`halluscope run` in a new folder. The references are cut, or it would refuse so low an output limit."""
        vocabulary = self.codec.vocabulary
        write_text(folder / "en.txt", "".join(f"{text}\n" for text in self.texts("en", count)))
        for code in TARGETS:
            cut = (vocabulary.text(ids[: self.length // 2]) for ids in vocabulary.pieces(self.texts(code, count)))
            write_text(folder / f"{code}.txt", "".join(f"{text}\n" for text in cut))
        model = {"kind": "ctranslate2", "source": self.weights, "family": "m2m100", "max_length": self.length}
        config = {
            "models": {"m": model},
            "datasets": {"data": {"kind": "text", "path": "{lang}.txt"}},
            "studies": {"main": {"kind": "natural", "dataset": "data", "directions": DIRECTIONS, "models": ["m"]}},
            "calibration": {"dataset": "data", "directions": DIRECTIONS, "quantile": 0.1},
            "metrics": {"bleu_tokenizer": self.data / "tokenizers" / "flores101_rebuilt.model", "labse": self.encoder},
        }
        write_json(folder / "config.yaml", config)
        words = [sys.executable, "-m", "halluscope", "run", folder / "config.yaml", "--dir", folder, "--", *options]
        done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert done.returncode == 0, done.stdout

    def for_peers(self, directions, threads, device):
        """The file that paper_stack.py reads. Each direction is a list of pairs of source and output ids."""
        config = json.loads((self.weights / "config.json").read_text())
        work = {"config": config, "directions": directions, "length": self.length, "threads": threads, "device": device}
        write_json(self.scratch / "work.json", work)
        return self.scratch / "work.json"
