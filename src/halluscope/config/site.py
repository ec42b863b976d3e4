"""The site file: how jobs ask a Slurm cluster for what they need. Nothing in it changes a result."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StrictStr

from halluscope.config.fields import Count, Section
from halluscope.config.reader import read_yaml, validated
from halluscope.errors import HalluscopeError, at
from halluscope.paths import PROFILES

SITE_VARIABLE = "HALLUSCOPE_SITE"
NeuralStage = Literal["translate", "alti", "labse", "comet", "train"]
GPU_OPTION = re.compile(r"--(?:gpus[= ]|(?P<gres>gres)[= ]gpu:)(?:(?P<model>[\w.]+):)?1")


def _one_gpu(option: str) -> str:
    if not GPU_OPTION.fullmatch(option):
        raise HalluscopeError(
            f"'{option}' does not ask for one GPU. Write --gpus=1, --gpus=TYPE:1, --gres=gpu:1 or --gres=gpu:TYPE:1. "
            "To use no GPU, write `gpu_stages: []`."
        )
    return option


class Site(Section):
    account: StrictStr | None = None
    qos: str | None = None
    cpu_partition: str | None = None
    gpu_partition: str | None = None
    gpu: Annotated[str, AfterValidator(_one_gpu)] = "--gpus=1"
    gpu_constraint: str | None = None
    gpu_stages: list[NeuralStage] = Field(["translate", "alti", "labse", "comet", "train"])
    gpu_required: bool = True
    threads: Count = 4
    max_memory_gb: float = Field(240, ge=1)
    max_hours: float = Field(24, gt=0)


def read_site() -> Site:
    path = Path(os.environ.get(SITE_VARIABLE) or PROFILES / "slurm" / "site.yaml")
    content = read_yaml(path, "a site file. It needs keys such as account and gpu_partition")
    with at(path):
        return validated(Site, content)
