"""A fetched model: which files make it, and where they are."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel
lazy from huggingface_hub import try_to_load_from_cache

from halluscope.config.reader import read_yaml
from halluscope.errors import HalluscopeError
from halluscope.files import value_digest
from halluscope.inputs import Inputs, folder_digests

SETTINGS_FILES = [
    "config*.json",
    "generation_config.json",
    "chat_template.jinja",
    "chat_template.json",
    "preprocessor_config.json",
    "processor_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer*.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.*",
    "target_vocab.json",
    "merges.txt",
    "*.model",
    "*.spm",
    "[0-9]_*/*",  # The later modules of a sentence encoder
]
TOKENIZER_FILES = ["tokenizer*.json", "vocab.*", "*.model"]
Kind = Literal["model", "comet", "tokenizer"]


class Files(NamedTuple):
    config: str
    settings: list[str]
    weights: list[list[str]]
    """Its formats, the preferred one first."""
    needs: str


FILES: dict[Kind, Files] = {
    "model": Files(
        "config.json",
        SETTINGS_FILES,
        [["model*.safetensors*"], ["pytorch_model*.bin*"]],
        "a `transformers` checkpoint: it needs config.json, and model.safetensors or pytorch_model.bin",
    ),
    "comet": Files(
        "hparams.yaml",
        ["hparams.yaml"],
        [["checkpoints/model.ckpt"]],
        "a COMET checkpoint: it needs hparams.yaml and checkpoints/model.ckpt",
    ),
    "tokenizer": Files(
        "config.json",
        ["config.json", "special_tokens_map.json", "added_tokens.json"],
        [TOKENIZER_FILES],
        "an encoder for COMET: it needs config.json and a tokenizer",
    ),
}


class Checkpoint(BaseModel, frozen=True):
    kind: Kind = "model"
    digest: str
    hub: str | None = None
    revision: str | None = None
    files: dict[str, str] = {}
    parameters: int
    """About how many, from the size of the files."""
    tokenizer: Checkpoint | None = None
    """For COMET, that of its encoder."""
    training: str | None = None
    path: str | None = None
    """For a model that the run trained: the key of that training, and the model's folder."""

    def folder(self) -> Path:
        if self.path:
            return Path(self.path).absolute()
        if not self.hub:
            return Inputs().locate(self.digest)
        if not (folder := self.cached()):
            raise HalluscopeError(
                f"{self.hub} is not in the Hugging Face cache. "
                "Check HF_HOME, or restore it by running the target `fetch` on a machine with a network."
            )
        return folder

    def cached(self) -> Path | None:
        """A hub model's folder, if every file is still there."""
        found = {name: try_to_load_from_cache(str(self.hub), name, revision=self.revision) for name in self.files}
        whole = all(isinstance(path, str) for path in found.values())
        return Path(str(found[FILES[self.kind].config])).parent if whole else None


def is_hub_name(source: str) -> bool:
    return not source.startswith((".", "/", "~")) and source.count("/") <= 1


def count_parameters(folder: Path, kind: Kind = "model") -> int:
    """A sentence encoder or a broken folder may say nothing of its precision. Float32 is assumed then."""
    size = sum((folder / name).stat().st_size for name in checkpoint_files(folder, kind))
    half = re.search(rb'dtype"\s*:\s*"b?float16"', (folder / FILES[kind].config).read_bytes())
    return size // (2 if half else 4)


def matching_files(folder: Path, patterns: list[str]) -> list[str]:
    names = (str(path.relative_to(folder)) for pattern in patterns for path in folder.glob(pattern))
    return sorted({name for name in names if (folder / name).is_file() and not fnmatchcase(name, "*/.*")})


def checkpoint_files(folder: Path, kind: Kind = "model") -> list[str]:
    """The files that decide what a model computes. A trainer's logs and optimiser state are not among them."""
    files = FILES[kind]
    weights = next(filter(None, (matching_files(folder, patterns) for patterns in files.weights)), None)
    if not weights or not (folder / files.config).is_file():
        raise HalluscopeError(f"{folder} is not {files.needs}.")
    return sorted(matching_files(folder, files.settings) + weights)


def folder_digest(folder: Path) -> str:
    return value_digest(folder_digests(folder, checkpoint_files(folder)))


def encoder_name(comet: Path) -> str:
    """The hub model or folder that a COMET checkpoint was built on."""
    path = comet / FILES["comet"].config
    if not (name := read_yaml(path, "COMET's hparams.yaml").get("pretrained_model")):
        raise HalluscopeError(f"{path} does not name its `pretrained_model`.")
    return str(name)
