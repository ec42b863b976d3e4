"""A whole config. With the modules beside it, this is the one source of keys, defaults and limits."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StrictStr, model_validator

from halluscope.config.corpora import AnyCorpus
from halluscope.config.datasets import TestSet
from halluscope.config.experiments import Experiment
from halluscope.config.fields import Address, Bleu, Code, Count, Name, PlainTokenizer, Section, as_list
from halluscope.config.models import (
    Calibration,
    Calibrations,
    CausalModel,
    ChatModel,
    CTranslate2Model,
    FilesModel,
    FixedThresholds,
    LanguageModel,
    ScoredEntry,
)
from halluscope.config.studies import (
    ExtractabilityStudy,
    LeeStudy,
    NaturalStudy,
    PerturbationStudy,
    RaunakStudy,
    Sequel,
)
from halluscope.config.training import GnmtModel, TrainedModel
from halluscope.config.validation import PUBLIC_SETS, LabelledSet, OwnSet, PublicSet
from halluscope.errors import HalluscopeError
from halluscope.languages import Resource

Model = Annotated[CTranslate2Model | CausalModel | ChatModel | FilesModel | TrainedModel, Field(discriminator="kind")]
Dataset = Annotated[TestSet | AnyCorpus, Field(discriminator="kind")]
StudyEntry = Annotated[
    NaturalStudy | PerturbationStudy | Sequel | LeeStudy | RaunakStudy | ExtractabilityStudy | Experiment,
    Field(discriminator="kind"),
]


class LanguageEntry(Section):
    """A code changes a known language, or adds a new one."""

    name: str | None = None
    """Its English name, which T5's prefix and prompts use. A new language needs it."""
    resource: Resource | None = None
    """By default the paper's level, or `unknown`"""
    word_length: float | None = Field(None, ge=1)
    """Characters to a word, in a language written without spaces"""


class Metrics(Section):
    bleu_tokenizer: str = "flores101"
    """Or `flores200`, `spBLEU-1K`, one of those in the next row, or a SentencePiece file"""
    bleu_tokenizer_into: dict[str, PlainTokenizer] = {}
    """Another tokenizer for some targets, such as `{zh: zh}` beside `13a`"""
    labse: str = "sentence-transformers/LaBSE"
    """The sentence encoder: a hub name or a folder"""
    labse_revision: StrictStr | None = None
    """Its branch, tag or commit"""
    comet: str | None = None
    """COMET-22, for natural and fallback studies: `Unbabel/wmt22-comet-da`, or a folder"""
    comet_revision: StrictStr | None = None
    """Its branch, tag or commit"""
    cometkiwi: str | None = None
    """CometKiwi, which joins the veto: `Unbabel/wmt22-cometkiwi-da`, or a folder"""
    cometkiwi_revision: StrictStr | None = None
    """Its branch, tag or commit"""
    toxicity: Address | None = None
    """Lists of toxic words: `toxicity200`, an address, a zip file or a folder"""
    check: bool = False
    """Add the detector of `halluscope check` to natural studies"""


class Detector(Section):
    tng_n: Count = 4
    """Words in an n-gram"""
    tng_threshold: Count = 2
    """The least excess over the source that is a loop"""
    max_bleu: Bleu = 9
    """A translation with a higher BLEU is not oscillatory"""


class Config(Section):
    note: str | None = None
    """Text shown under the tables, and at the top of the report"""
    without: Annotated[list[Name], BeforeValidator(as_list)] = []
    """Models to leave out of every study. A study that has none left is dropped, with those that follow it."""
    languages: dict[Code, LanguageEntry] = {}
    """By code"""
    models: dict[Name, Model] = {}
    """By name. Required, unless the config is only for `validation`."""
    datasets: dict[Name, Dataset] = {}
    """Likewise"""
    studies: dict[Name, StudyEntry] = {}
    """Likewise"""
    validation: dict[Name, LabelledSet] = {}
    """Labelled sets by name. Without any, the target `validate` takes the two public ones."""
    calibration: Calibrations | None = None
    """Needed in a natural study, for each model that has ALTI+ and no thresholds of its own"""
    metrics: Metrics = Metrics()
    """Which scorers run"""
    detector: Detector = Detector()
    """What counts as a loop"""
    seed: int = Field(0, ge=0)
    """For perturbations, samples and the bootstrap"""

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        for key in ("models", "datasets", "studies") if self.studies or not self.validation else ():
            if not getattr(self, key):
                raise HalluscopeError(f"the key '{key}' is missing or empty.")
        return self

    @property
    def labelled_sets(self) -> dict[str, PublicSet | OwnSet]:
        return self.validation or PUBLIC_SETS

    def scorer(self, model: str) -> str | None:
        """The entry whose weights give a model's translations ALTI+."""
        entry = self.models[model]
        if isinstance(entry, LanguageModel | GnmtModel):
            return None
        return entry.scored_by if isinstance(entry, FilesModel) else model

    def thresholds_of(self, model: str) -> str | None:
        """The entry whose thresholds judge a model: files take their scorer's unless they have their own."""
        entry = self.models[model]
        if not isinstance(entry, ScoredEntry) or isinstance(entry, GnmtModel):
            return None
        if entry.calibration or entry.thresholds or entry.thresholds_from or not isinstance(entry, FilesModel):
            return entry.thresholds_from or model
        return entry.scored_by and self.thresholds_of(entry.scored_by)

    def fixed_thresholds(self, model: str) -> FixedThresholds | None:
        entry = self.models[model]
        return entry.thresholds if isinstance(entry, ScoredEntry) else None

    def calibration_sets(self, model: str) -> list[Calibration]:
        """What sets a model's thresholds, unless they are fixed."""
        entry = self.models[model]
        if not isinstance(entry, ScoredEntry) or entry.thresholds:
            return []
        return entry.calibration or self.calibration or []
