"""Times the paper's stack on a workload from speed.py. It runs in an environment with fairseq and stopes."""

import json
import sys
import time
from argparse import Namespace
from pathlib import Path

import torch
from fairseq.data import Dictionary
from fairseq.data.data_utils import collate_tokens
from fairseq.models.transformer import TransformerModel, base_architecture
from fairseq.sequence_generator import SequenceGenerator
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from omegaconf import OmegaConf
from stopes.eval.alti.wrappers.transformer_wrapper import FairseqTransformerHub

# Sorted batches of this size spare fairseq the padding of one 12,000-token batch, the paper's default.
BATCH_SENTENCES = 32


def build(config):
    """A fairseq model of the shape that a `transformers` config describes, with random weights."""
    words = Dictionary()
    while len(words) < config["vocab_size"]:
        words.add_symbol(str(len(words)))
    shape = {}
    for side in "encoder", "decoder":
        shape[f"{side}_embed_dim"] = config["d_model"]
        shape[f"{side}_ffn_embed_dim"] = config[f"{side}_ffn_dim"]
        shape[f"{side}_attention_heads"] = config[f"{side}_attention_heads"]
        shape[f"{side}_layers"] = config[f"{side}_layers"]
        shape[f"{side}_normalize_before"] = True
    options = Namespace(share_all_embeddings=True, dropout=0.0, **shape)
    base_architecture(options)
    task = TranslationTask(TranslationConfig(), words, words)
    settings = OmegaConf.create(
        {
            "model": shape,
            "task": {"name": "translation"},
            "generation": {"replace_unk": None},
            "tokenizer": None,
            "bpe": None,
        }
    )
    return FairseqTransformerHub(settings, task, [TransformerModel.build_model(options, task).eval()])


def translate(hub, sources, tag, length):
    search = SequenceGenerator(list(hub.models), hub.tgt_dict, beam_size=4, min_len=length - 1, max_len_b=length - 1)
    sources = sorted(sources, key=len)
    for start in range(0, len(sources), BATCH_SENTENCES):
        batch = sources[start : start + BATCH_SENTENCES]
        inputs = {
            "src_tokens": collate_tokens(batch, hub.tgt_dict.pad(), left_pad=True),
            "src_lengths": torch.tensor([len(source) for source in batch]),
        }
        beams = search.generate(hub.models, {"net_input": inputs}, prefix_tokens=torch.full((len(batch), 1), tag))
        assert all(len(beam[0]["tokens"]) == length for beam in beams)


@torch.inference_mode()
def explain(hub, sources, outputs):
    for source, output in zip(sources, outputs, strict=True):
        hub.get_contribution_rollout(source, output)


def main():
    work = json.loads(Path(sys.argv[1]).read_text())
    torch.set_num_threads(work["threads"])
    torch.manual_seed(0)
    hub = build(work["config"])
    sources, outputs = ([torch.tensor(ids) for ids in work[side]] for side in ("sources", "outputs"))
    steps = {
        "translate": lambda count: translate(hub, sources[:count], work["tag"], work["length"]),
        "alti": lambda count: explain(hub, sources[:count], outputs[:count]),
    }
    seconds = {}
    for name, step in steps.items():
        step(2)  # Warm up.
        started = time.perf_counter()
        step(len(sources))
        seconds[name] = time.perf_counter() - started
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
