"""What a queued job asks Slurm for. docs/cluster.md says where the figures come from."""

from math import ceil
from pathlib import Path
from typing import Literal, NamedTuple

from halluscope.checkpoint import Checkpoint
from halluscope.config.fields import Precision
from halluscope.config.site import GPU_OPTION, NeuralStage, Site
from halluscope.hardware import Device
from halluscope.job import read_record
from halluscope.plan.plan import Plan
from halluscope.settings import Run

Step = Literal["convert", "translate", "transcribe", "alti", "labse", "alignment", "comet", "vocabulary", "train"]

BASE_GB, BASE_MINUTES = 3, 10
ROW_GB = 2e-6  # A search has millions of rows.
PAIR_TOKENS = 50
GPU_CORES = 40  # How many cores a GPU is taken to be worth
TIME_MARGIN = 3
# On a CPU, each thread searches a batch. Its attention cache follows layers × width, which grow more slowly than size.
MOST_SEARCHES, SEARCH_GB, SEARCH_EXPONENT = 4, 6, 0.7
BYTES = {"float32": 4, "float16": 2, "bfloat16": 2, "int8": 4}  # int8 is made from, and scored in, float32.


class Cost(NamedTuple):
    stage: NeuralStage | None
    copies: float
    """Of the weights, in memory."""
    core_seconds: float
    """For a sentence and a billion parameters."""


COSTS: dict[Step, Cost] = {
    "convert": Cost("translate", 3, 0),
    "translate": Cost("translate", 1.5, 1.6),
    "transcribe": Cost("translate", 3, 25),
    "alti": Cost("alti", 1.5, 0.6),
    "labse": Cost("labse", 1.5, 0.2),
    "alignment": Cost("labse", 1.5, 0.8),
    "comet": Cost("comet", 3, 2),
    "vocabulary": Cost(None, 0, 0),
    "train": Cost("train", 6, 4),
}


class Work(NamedTuple):
    parameters: int
    precision: Precision
    sentences: int
    passes: float = 1


def work(plan: Plan, step: Step, run: Run, sentences: int, manifest: str) -> Work:
    own_model = step not in ("labse", "alignment", "comet", "transcribe")
    precision = plan.local(plan.config.scorer(run.model) or run.model).precision if own_model else "float32"
    return Work(read_record(Checkpoint, Path(manifest)).parameters, precision, sentences)


def training_work(plan: Plan, model: str) -> Work:
    training = plan.trainings[model]
    recipe, pairs = training.recipe, plan.bitexts[training.corpus].size * (2 if training.recipe.augmentation else 1)
    per_unit = (
        recipe.layers * (12 * recipe.size + 4 * recipe.feed_forward)
        if recipe.kind == "transformer"
        else 50 * recipe.size
    )
    epochs = (
        recipe.steps * recipe.batch_tokens / (PAIR_TOKENS * pairs) if recipe.steps else recipe.epochs or recipe.EPOCHS
    )
    return Work(recipe.size * (per_unit + recipe.vocabulary), "float32", pairs, epochs)


def placement(site: Site, step: Step) -> dict[str, object]:
    """Where a job runs, in the names of Snakemake's Slurm plugin."""
    asked: dict[str, object] = {"slurm_account": site.account, "qos": site.qos, "slurm_partition": site.cpu_partition}
    if COSTS[step].stage in site.gpu_stages and (option := GPU_OPTION.fullmatch(site.gpu)):
        gres = ":".join(filter(None, ["gpu", option["model"], "1"]))
        asked |= {"gres": gres} if option["gres"] else {"gpu": 1, "gpu_model": option["model"]}
        asked |= {"slurm_partition": site.gpu_partition, "constraint": site.gpu_constraint}
    return {name: value for name, value in asked.items() if value}


def granted_device(site: Site, step: Step) -> Device:
    """A job that asked for no GPU takes none, even if its node has one."""
    return "cpu" if COSTS[step].stage not in site.gpu_stages else "cuda" if site.gpu_required else "any"


def allowance(site: Site, step: Step, work: Work, attempt: int) -> dict[str, int]:
    """Memory in MB and time in minutes. Each retry has half as much memory again, and twice the time."""
    cost, billions = COSTS[step], work.parameters / 1e9
    gigabytes = BASE_GB + ROW_GB * work.sentences + cost.copies * billions * BYTES[work.precision]
    on_gpu = cost.stage in site.gpu_stages
    if step == "translate" and not on_gpu:
        gigabytes += min(site.threads, MOST_SEARCHES) * SEARCH_GB * billions**SEARCH_EXPONENT
    cores = GPU_CORES if on_gpu else site.threads
    loading, computing = 2 * billions, work.passes * work.sentences * billions * cost.core_seconds / cores / 60
    minutes = BASE_MINUTES + TIME_MARGIN * (loading + computing)
    return {
        "mem_mb": ceil(1000 * min(gigabytes * 1.5 ** (attempt - 1), site.max_memory_gb)),
        "runtime": ceil(min(minutes * 2 ** (attempt - 1), 60 * site.max_hours)),
    }
