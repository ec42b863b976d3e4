"""Loading a checkpoint with `transformers`, for conversion, generation and scoring."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import PretrainedConfig, PreTrainedModel
lazy from sentence_transformers import SentenceTransformer

from halluscope.checkpoint import Checkpoint
from halluscope.errors import HalluscopeError, cause
from halluscope.hardware import Hardware
from halluscope.resident import resident


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except Exception as error:  # A broken file can fail in any of several libraries.
        raise HalluscopeError(f"cannot load the model in {folder}: {cause(error)}") from None


def load_model(folder: Path, precision: str, kind: str = "AutoModelForSeq2SeqLM") -> PreTrainedModel:
    with loading(folder):
        model, found = getattr(transformers, kind).from_pretrained(
            folder, dtype=getattr(torch, precision), output_loading_info=True
        )
    if missing := sorted(found["missing_keys"]):  # `transformers` would fill these at random.
        raise HalluscopeError(f"the model in {folder} lacks {len(missing)} of its weights, such as {missing[0]}.")
    return model.eval()


def load_encoder(folder: Path, hardware: Hardware) -> Any:
    """A sentence encoder, in float32."""
    device = torch_device(hardware)
    with loading(folder):
        return SentenceTransformer(str(folder), device=device, local_files_only=True).float().eval()


def resident_model(
    checkpoint: Checkpoint, precision: str, hardware: Hardware, kind: str = "AutoModelForSeq2SeqLM"
) -> PreTrainedModel:
    """The model on the job's device. It stays there for the next job."""
    device = torch_device(hardware)
    key = kind, checkpoint.digest, precision, device
    return resident(key, lambda: load_model(checkpoint.folder(), precision, kind).to(device))


def start_id(model: PreTrainedModel) -> int:
    """The token that the checkpoint starts its decoder with."""
    for config in model.config, model.generation_config:
        if (start := getattr(config, "decoder_start_token_id", None)) is not None:
            return int(start)
    raise HalluscopeError(f"the config.json of {model.name_or_path} has no decoder_start_token_id.")


def position_table_size(config: PretrainedConfig) -> int | None:
    """The longest sequence that the model has positions for. T5's are relative, so it has no such limit."""
    size: int | None = getattr(config, "max_position_embeddings", None)
    return size


def torch_device(hardware: Hardware) -> str:
    """Set torch's threads, and choose its device."""
    torch.set_num_threads(hardware.threads)
    return hardware.device("torch", torch.cuda.is_available())
