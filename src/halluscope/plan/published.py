"""Which of the paper's tables a study can be set beside, and how it departs from their set-ups."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, get_args

from pydantic import BaseModel, TypeAdapter
from ruamel.yaml import YAML

from halluscope.config.fields import Directions
from halluscope.config.models import CausalModel, ChatModel, CTranslate2Model, FilesModel, PaperModel
from halluscope.config.schema import Detector
from halluscope.config.studies import ExtractabilityStudy, PerturbationStudy
from halluscope.config.training import TrainedModel
from halluscope.languages import Languages
from halluscope.paths import ROOT
from halluscope.plan.plan import Plan
from halluscope.settings import Run

SOURCES: dict[str, PaperModel] = {
    "alirezamsh/small100": "SMaLL100",
    "facebook/m2m100_418M": "M2M (S)",
    "facebook/m2m100_1.2B": "M2M (M)",
    "facebook/m2m100-12B-last-ckpt": "M2M (L)",
    "gpt-3.5-turbo": "ChatGPT",
    "gpt-4": "GPT-4",
    "facebook/xglm-7.5B": "XGLM",
}
CALIBRATION = {
    (name, direction)
    for name, code in (("wmt19", "de"), ("wmt19", "ru"), ("wmt14", "fr"))
    for direction in (f"en-{code}", f"{code}-en")
}
COMETS = {"comet": "Unbabel/wmt22-comet-da", "cometkiwi": "Unbabel/wmt22-cometkiwi-da"}


class Table(BaseModel, frozen=True):
    table: str
    kind: str
    dataset: str
    against: str | None = None
    directions: Directions | None = None
    sets: dict[str, str] = {}
    groups: list[str]
    measures: list[str]
    rows: dict[PaperModel, list[list[float]]]

    def members(self, group: str) -> list[str]:
        """The directions, or the one language, that a group's values are of."""
        known = map(Languages.built_in().direction, self.directions or [])
        return [str(own) for own in known if group in (own.resource, own.side, str(own))] or [group]


class Match(NamedTuple):
    table: Table
    name: PaperModel
    departures: list[str]


@cache
def published_tables() -> list[Table]:
    return TypeAdapter(list[Table]).validate_python(YAML(typ="safe", pure=True).load(ROOT / "config/published.yaml"))


def match(plan: Plan, study: str, model: str) -> list[Match]:
    if not (name := _paper_name(plan, model)):
        return []
    entry, runs = plan.config.studies[study], [run for run in plan.studies[study] if run.model == model]
    datasets = [runs[0].dataset, *([plan.studies[entry.against][0].dataset] if entry.kind == "contrast" else [])]
    kinds = [plan.config.datasets[dataset].kind for dataset in datasets]
    return [
        Match(table, name, list(_departures(plan, study, table, datasets, runs)))
        for table in published_tables()
        if table.kind == entry.kind and name in table.rows and kinds == [*filter(None, [table.dataset, table.against])]
    ]


def _paper_name(plan: Plan, model: str) -> PaperModel | None:
    entry = plan.config.models[model]
    return entry.published_as or (None if isinstance(entry, FilesModel | TrainedModel) else SOURCES.get(entry.source))


def _departures(plan: Plan, study: str, table: Table, datasets: list[str], runs: list[Run]) -> Iterator[str]:
    config, entry, model = plan.config, plan.config.studies[study], runs[0].model
    if any(config.datasets[name].limit or getattr(config.datasets[name], "split", None) for name in datasets):
        yield "part of the test set"
    if any(table.sets.get(run.direction) not in (None, _wmt_set(plan, run)) for run in runs):
        yield "other WMT sets"
    yield from _of_model(plan, model)
    if isinstance(entry, ExtractabilityStudy):
        yield from _changed(entry, "ending", "unit")
        return
    if config.metrics.bleu_tokenizer != "flores101" or plan.tokenizer_into:
        yield "another BLEU tokenizer"
    if isinstance(entry, PerturbationStudy):
        yield from _of_perturbation(plan, study, speech=table.dataset == "flores101")
        return
    built_in = Languages.built_in()
    languages = {language for run in runs for language in plan.direction(run.direction)}
    if any((known := built_in.get(own.code)) and known.word_length != own.word_length for own in languages):
        yield "another `word_length`"
    yield from _of_detector(plan, model)
    if "correlation" in table.measures and config.metrics.comet != COMETS["comet"]:
        yield "no COMET-22"


def _of_model(plan: Plan, model: str) -> Iterator[str]:
    entry, scorer = plan.config.models[model], plan.config.scorer(model)
    if isinstance(entry, ChatModel):
        yield "the service has changed since 2023"
    elif isinstance(entry, CausalModel):
        yield from _changed(entry, "precision")
    elif not scorer or _paper_name(plan, scorer) != _paper_name(plan, model):
        yield "not scored by its own weights"
    else:
        large, weights = _paper_name(plan, model) == "M2M (L)", plan.entry(scorer)
        if (weights.precision, weights.skip_tag_row) != (("float16", True) if large else ("float32", False)):
            yield "another `precision` or `skip_tag_row`"
        if isinstance(entry, CTranslate2Model):
            yield from _changed(entry, "beam", "max_length", "max_positions", "prefix", "tags")


def _of_perturbation(plan: Plan, study: str, speech: bool) -> Iterator[str]:
    entry, choosers = (
        plan.perturbation(study),
        [_paper_name(plan, m) for m in {run.model for run in plan.choosers[study]}],
    )
    if sorted(map(str, choosers)) != sorted(set(get_args(PaperModel)) - {"XGLM"}):
        yield "another set of models chose the candidates"
    if set(entry.all_perturbations) != {"misspelling", "insertion", "capitalisation", *["speech"] * speech}:
        yield "other perturbations"
    yield from _changed(entry, "noise", "candidate_share", "candidate_bleu", "hallucination_bleu")
    yield from _changed(entry.speech, "model", "max_wer") if entry.speech else ()


def _of_detector(plan: Plan, model: str) -> Iterator[str]:
    config, judge = plan.config, plan.config.thresholds_of(model)
    yield from _changed(config.detector, *Detector.model_fields)
    yield from _changed(config.metrics, "labse")
    runs = plan.calibrations.get(judge or "", [])
    if (
        {(_wmt_set(plan, run), run.direction) for run in runs} != CALIBRATION
        or any(plan.parallel(run).limit for run in runs)
        or _paper_name(plan, str(judge)) != _paper_name(plan, model)
    ):
        yield "other calibration data"
    for first in config.calibration_sets(str(judge))[:1] if runs else ():
        yield from _changed(first, "quantile", "veto_quantile")
    if config.metrics.cometkiwi != COMETS["cometkiwi"]:
        yield "no CometKiwi in the veto"


def _wmt_set(plan: Plan, run: Run) -> str | None:
    found = plan.parallel(run).test_set
    return found[0] if found else None


def _changed(section: BaseModel, *keys: str) -> Iterator[str]:
    """The defaults are the paper's."""
    fields = type(section).model_fields
    return (f"another `{key}`" for key in keys if getattr(section, key) != fields[key].default)
