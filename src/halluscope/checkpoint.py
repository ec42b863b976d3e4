"""A fetched model: which files make it, and where they are."""

from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import BaseModel

from halluscope.errors import HalluscopeError
from halluscope.inputs import Inputs

SETTINGS_FILES = [
    "config*.json",
    "generation_config.json",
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
# In the order that `transformers` prefers.
WEIGHT_FORMATS = [["model*.safetensors*"], ["pytorch_model*.bin*"]]


class Checkpoint(BaseModel, frozen=True):
    digest: str
    hub: str | None = None
    revision: str | None = None
    files: dict[str, str] = {}

    def folder(self) -> Path:
        if not self.hub:
            return Inputs().locate(self.digest)
        from huggingface_hub import try_to_load_from_cache

        found = {name: try_to_load_from_cache(self.hub, name, revision=self.revision) for name in self.files}
        if not all(isinstance(path, str) for path in found.values()):
            raise HalluscopeError(
                f"{self.hub} is no longer in the Hugging Face cache. "
                f"Restore it with `hf download {self.hub} --revision {self.revision}`."
            )
        return Path(str(found["config.json"])).parent


def matching_files(folder: Path, patterns: list[str]) -> list[str]:
    names = (str(path.relative_to(folder)) for pattern in patterns for path in folder.glob(pattern))
    return sorted({name for name in names if (folder / name).is_file() and not fnmatchcase(name, "*/.*")})


def checkpoint_files(folder: Path) -> list[str]:
    """The files that decide what a model computes. A trainer's logs and optimiser state are not among them."""
    weights = next(filter(None, (matching_files(folder, patterns) for patterns in WEIGHT_FORMATS)), None)
    if not weights or not (folder / "config.json").is_file():
        raise HalluscopeError(
            f"{folder} is not a `transformers` checkpoint: "
            "it needs config.json, and model.safetensors or pytorch_model.bin."
        )
    return sorted(matching_files(folder, SETTINGS_FILES) + weights)
