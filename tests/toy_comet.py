"""Run by COMET's own Python: `build` saves untrained models in the current folder, and `score` uses them."""

import json
import sys
from pathlib import Path

import pytorch_lightning
import tokenizers
import torch
import transformers as hf
import yaml
from comet import load_from_checkpoint
from comet.models import RegressionMetric, UnifiedMetric

POSITIONS = 26


def build(folder, words):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *(f"▁{word}" for word in words), "<mask>"]
    backend = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    backend.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    hf.XLMRobertaTokenizerFast(tokenizer_object=backend).save_pretrained("org/encoder")
    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    hf.XLMRobertaConfig(len(pieces), max_position_embeddings=POSITIONS, **shape).save_pretrained("org/encoder")
    torch.manual_seed(0)
    shared = {"pretrained_model": "org/encoder", "load_pretrained_weights": False, "hidden_sizes": [8]}
    models = {"comet": RegressionMetric(**shared), "kiwi": UnifiedMetric(**shared, input_segments=["mt", "src"])}
    for name, model in models.items():
        (folder / name / "checkpoints").mkdir(parents=True)
        saved = {"state_dict": model.state_dict(), "hyper_parameters": dict(model.hparams)}
        saved["pytorch-lightning_version"] = pytorch_lightning.__version__
        torch.save(saved, folder / name / "checkpoints" / "model.ckpt")
        (folder / name / "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))


def score(folder, samples):
    found = {}
    for name in "comet", "kiwi":
        model = load_from_checkpoint(folder / name / "checkpoints" / "model.ckpt")
        found[name] = model.predict(samples, gpus=0, progress_bar=False).scores
    print(json.dumps(found))


if __name__ == "__main__":
    {"build": build, "score": score}[sys.argv[1]](Path(), json.load(sys.stdin))
