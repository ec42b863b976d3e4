"""The paper's stack, for speed.py, in an environment with fairseq and stopes. Each line of input names a step."""

import json
import sys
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

# On a CPU, small sorted batches spare fairseq the padding of one 12,000-token batch, the paper's default.
BATCH_SENTENCES = {"cpu": 32, "cuda": 320}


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


def translate(hub, pairs, length):
    search = SequenceGenerator(list(hub.models), hub.tgt_dict, beam_size=4, min_len=length - 1, max_len_b=length - 1)
    sources, tag = sorted((source for source, _ in pairs), key=len), pairs[0][1][:1]
    size = BATCH_SENTENCES[tag.device.type]
    for start in range(0, len(sources), size):
        batch = sources[start : start + size]
        inputs = {
            "src_tokens": collate_tokens(batch, hub.tgt_dict.pad(), left_pad=True),
            "src_lengths": torch.tensor([len(source) for source in batch], device=tag.device),
        }
        beams = search.generate(hub.models, {"net_input": inputs}, prefix_tokens=tag.repeat(len(batch), 1))
        assert all(len(beam[0]["tokens"]) == length for beam in beams)


@torch.inference_mode()
def explain(hub, pairs):
    for source, output in pairs:
        hub.get_contribution_rollout(source, output)


def main():
    work = json.loads(Path(sys.argv[1]).read_text())
    torch.set_num_threads(work["threads"])
    torch.manual_seed(0)
    device = work["device"]
    hub = build(work["config"]).to(device)
    steps = {
        "translate": lambda pairs: translate(hub, pairs, work["length"]),
        "alti": lambda pairs: explain(hub, pairs),
    }
    for step, count in map(str.split, sys.stdin):
        for pairs in work["directions"]:
            steps[step]([[torch.tensor(ids, device=device) for ids in pair] for pair in pairs[: int(count)]])
        if device == "cuda":
            torch.cuda.synchronize()
        print("done", flush=True)


if __name__ == "__main__":
    main()
