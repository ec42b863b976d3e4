"""A whole config. With the modules beside it, this is the one source of keys, defaults and limits."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StrictStr, model_validator

from halluscope.config.datasets import Dataset
from halluscope.config.fields import Address, Bleu, Code, Count, Name, PlainTokenizer, Section, as_list
from halluscope.config.models import (
    Calibration,
    Calibrations,
    FilesModel,
    FixedThresholds,
    LanguageModel,
    Model,
    ScoredEntry,
)
from halluscope.config.studies import StudyEntry
from halluscope.config.validation import PUBLIC_SETS, LabelledSet, OwnSet, PublicSet
from halluscope.errors import HalluscopeError
from halluscope.languages import Resource


class LanguageEntry(Section):
    name: str | None = None
    resource: Resource | None = None
    word_length: float | None = Field(None, ge=1)


class Metrics(Section):
    bleu_tokenizer: str = "flores101"
    bleu_tokenizer_into: dict[str, PlainTokenizer] = {}
    labse: str = "sentence-transformers/LaBSE"
    labse_revision: StrictStr | None = None
    comet: str | None = None
    comet_revision: StrictStr | None = None
    cometkiwi: str | None = None
    cometkiwi_revision: StrictStr | None = None
    toxicity: Address | None = None
    check: bool = False


class Detector(Section):
    tng_n: Count = 4
    tng_threshold: Count = 2
    max_bleu: Bleu = 9


class Config(Section):
    note: str | None = None
    without: Annotated[list[Name], BeforeValidator(as_list)] = []
    languages: dict[Code, LanguageEntry] = {}
    models: dict[Name, Model] = {}
    datasets: dict[Name, Dataset] = {}
    studies: dict[Name, StudyEntry] = {}
    validation: dict[Name, LabelledSet] = {}
    calibration: Calibrations | None = None
    metrics: Metrics = Metrics()
    detector: Detector = Detector()
    seed: int = Field(0, ge=0)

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
        if isinstance(entry, LanguageModel):
            return None
        return entry.scored_by if isinstance(entry, FilesModel) else model

    def thresholds_of(self, model: str) -> str | None:
        """The entry whose thresholds judge a model: files take their scorer's unless they have their own."""
        entry = self.models[model]
        if not isinstance(entry, ScoredEntry):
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
