"""Converts a checkpoint for CTranslate2, and checks the result against `transformers`."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from ctranslate2.converters.transformers import BartLoader, M2M100Loader, T5Loader
from transformers import PreTrainedModel

from halluscope.config.fields import Precision
from halluscope.errors import HalluscopeError
from halluscope.files import atomic
from halluscope.hardware import Hardware
from halluscope.pretrained import load_model, start_id
from halluscope.settings import torch_precision
from halluscope.translate.codec import Codec
from halluscope.translate.engine import Engine, spell

PROBES, PROBE_TOKENS = 6, 32
# The largest mean difference in a token's log-probability that rounding explains.
TOLERANCE = {"float32": 0.005, "float16": 0.1, "bfloat16": 0.3, "int8": 1.0}


def convert(
    checkpoint: Path, folder: Path, precision: Precision, codec: Codec, texts: Sequence[str], hardware: Hardware
) -> None:
    """`folder` appears only if the converted model passes its check, on the device that will run it."""
    dtype = torch_precision(precision)
    end, pad = codec.vocabulary.end, codec.vocabulary.pad
    with atomic(folder) as partial:
        save_converted(load_model(checkpoint, dtype), partial, precision, pad)
        engine = Engine(partial, precision, hardware, end, pad)
        torch.set_num_threads(hardware.threads)
        # The original is loaded anew, because quantising changes its weights in place.
        check_conversion(engine, load_model(checkpoint, dtype), codec, texts, TOLERANCE[precision])


def save_converted(model: PreTrainedModel, folder: Path, precision: str, pad: int) -> None:
    with torch.no_grad():
        spec = _spec(model)
    spec.register_source_vocabulary(spell(range(len(model.get_encoder().embed_tokens.weight))))
    spec.register_target_vocabulary(spell(range(len(model.lm_head.weight))))
    config = spec.config
    config.decoder_start_token = str(start_id(model))
    # No source holds padding, so it can stand for the other special tokens. The search is given the real
    # end token: if it were named here, a blank source would get no output without the model being asked.
    config.eos_token = config.bos_token = config.unk_token = str(pad)
    config.layer_norm_epsilon = getattr(model.config, "layer_norm_epsilon", None)
    spec.validate()
    spec.optimize(quantization=precision)
    folder.mkdir()
    spec.save(str(folder))


def _spec(model: PreTrainedModel) -> Any:
    if model.config.model_type == "marian":
        # CTranslate2's own Marian loader starts from a zero vector, whatever the checkpoint's start
        # token has learnt in fine-tuning. Otherwise the architecture is BART's with these two settings.
        model.config.normalize_before = model.config.normalize_embedding = False
    loader = {"m2m_100": M2M100Loader, "marian": BartLoader, "t5": T5Loader}[model.config.model_type]
    return loader().get_model_spec(model)


@torch.inference_mode()
def check_conversion(
    engine: Engine, model: PreTrainedModel, codec: Codec, texts: Sequence[str], tolerance: float
) -> None:
    """Each token of a greedy translation must be the original's choice too, with the same probability.

    Comparing texts would fail a sound conversion whenever two tokens tie.
    """
    gaps: list[float] = []
    sources = list(filter(codec.fits, codec.source_ids(texts)))[:PROBES] or codec.source_ids([""])
    outputs = engine.translate(sources, codec.forced, 1, min(PROBE_TOKENS, codec.max_positions - 1))
    for source, output in zip(sources, outputs, strict=True):
        decoder_input = torch.tensor([[start_id(model), *output[:-1]]])
        logits = model(input_ids=torch.tensor([source]), decoder_input_ids=decoder_input).logits[0]
        logprobs = logits.float().log_softmax(-1)
        chosen = logprobs[range(len(output)), output]
        logprobs[:, codec.vocabulary.pad] = -torch.inf  # The search may not take padding,
        logprobs[0, codec.vocabulary.end] = -torch.inf  # nor end at once.
        regret = logprobs.max(-1).values - chosen
        regret[: len(codec.forced)] = 0
        difference = (torch.tensor(engine.logprobs(source, output)) - chosen).abs()
        gaps += torch.maximum(regret, difference).tolist()
    if not fmean(gaps) <= tolerance:
        raise HalluscopeError(
            f"after conversion, in {engine.precision} on the {engine.device}, the model does not translate as "
            f"`transformers` does: log-probabilities differ by {fmean(gaps):.3g} on average, and {tolerance} is "
            "allowed. Use float32, and the versions of ctranslate2 and transformers pinned in envs/core.txt."
        )
