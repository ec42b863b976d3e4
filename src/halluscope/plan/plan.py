"""A config with its names resolved: everything that decides a run's results, and no path of a user's file."""

from functools import cached_property

from pydantic import BaseModel

from halluscope.config.models import CausalModel, ChatModel, CTranslate2Model
from halluscope.config.schema import Config
from halluscope.config.studies import FallbackStudy, PerturbationStudy
from halluscope.config.training import TrainedModel
from halluscope.languages import Direction, Language, Languages
from halluscope.settings import (
    Bitext,
    Comet,
    Decoding,
    Layout,
    MetricFile,
    Origin,
    Parallel,
    RiskWeights,
    Run,
    Speech,
    Training,
)


class Plan(BaseModel, frozen=True):
    config: Config
    stage_versions: dict[str, int]
    weights: dict[str, Origin]
    encoder: Origin | None
    """None if no study needs LaBSE."""
    pieces: MetricFile | None
    tokenizer_into: dict[str, str]
    data: dict[str, dict[str, Parallel]]
    """By dataset and direction."""
    archives: dict[str, str]
    """The address of each archive to fetch, by its checksum."""
    imported: dict[str, str]
    """For each run of a `files` entry, the digest of its file."""
    languages: dict[str, Language]
    layouts: dict[str, dict[str, Layout]]
    """By encoder-decoder model and direction."""
    studies: dict[str, list[Run]]
    left_out: dict[str, list[Run]]
    calibrations: dict[str, list[Run]]
    choosers: dict[str, list[Run]] = {}
    """For each perturbation study, the runs that choose its candidates."""
    speech: dict[str, Speech] = {}
    corpora: dict[str, dict[str, str]] = {}
    """By search and direction, the digest of the corpus that ranks the tokens."""
    comets: dict[str, Comet] = {}
    """By metric, those that a study needs."""
    word_lists: MetricFile | None = None
    risk_weights: RiskWeights | None = None
    labelled: dict[str, MetricFile] = {}
    """The sets of the target `validate`."""
    trainings: dict[str, Training] = {}
    """By model."""
    bitexts: dict[str, Bitext] = {}
    """The corpora, by key."""
    monolingual: dict[str, str] = {}
    """By amplification study, the key of the corpus that it back-translates, if it names one."""

    @cached_property
    def runs(self) -> list[Run]:
        """Each use of a model on a dataset of the config's."""
        groups = *self.studies.values(), *self.calibrations.values(), *self.choosers.values()
        return sorted({run for runs in groups for run in runs})

    @cached_property
    def known_languages(self) -> Languages:
        """For reading a direction under any spelling."""
        return Languages([*Languages.built_in(), *self.languages.values()])

    def direction(self, name: str) -> Direction:
        return Direction(*(self.languages[code] for code in name.split("-")))

    def base(self, run: Run) -> Run:
        """A run on a study's own dataset, such as robustness@perturbed, comes from one on a dataset of the config's."""
        study, made, _ = run.dataset.partition("@")
        return run._replace(dataset=self.studies[study][0].dataset) if made else run

    def parallel(self, run: Run) -> Parallel:
        return self.data[self.base(run).dataset][run.direction]

    def perturbation(self, study: str) -> PerturbationStudy:
        entry = self.config.studies[study]
        assert isinstance(entry, PerturbationStudy)
        return entry

    def fallback(self, study: str) -> FallbackStudy:
        entry = self.config.studies[study]
        assert isinstance(entry, FallbackStudy)
        return entry

    def of_kind(self, kind: str) -> list[str]:
        return [name for name, entry in self.config.studies.items() if entry.kind == kind]

    def local(self, model: str) -> CTranslate2Model | TrainedModel | CausalModel:
        """The config's entry for a model with weights."""
        entry = self.config.models[model]
        assert isinstance(entry, CTranslate2Model | TrainedModel | CausalModel)
        return entry

    def entry(self, model: str) -> CTranslate2Model | TrainedModel:
        entry = self.config.models[model]
        assert isinstance(entry, CTranslate2Model | TrainedModel)
        return entry

    def chat(self, model: str) -> ChatModel:
        entry = self.config.models[model]
        assert isinstance(entry, ChatModel)
        return entry

    def models(self, *kinds: str) -> list[str]:
        return [name for name, entry in self.config.models.items() if entry.kind in kinds]

    def decoding(self, model: str) -> Decoding:
        entry = self.local(model)
        return Decoding(beam=entry.beam, max_length=entry.max_length, precision=entry.precision)

    def layout(self, run: Run) -> Layout | None:
        """How the weights that score a run are asked, if it has any."""
        scorer = self.config.scorer(run.model)
        return self.layouts[scorer][run.direction] if scorer else None
