"""A config with its names resolved: everything that decides a run's results, and no path of a user's file."""

from functools import cached_property

from pydantic import BaseModel

from halluscope.config.schema import Config, CTranslate2Model
from halluscope.languages import Direction, Language, Languages
from halluscope.settings import Decoding, Layout, Origin, Parallel, Pieces, Run


class Plan(BaseModel, frozen=True):
    config: Config
    stage_versions: dict[str, int]
    weights: dict[str, Origin]
    encoder: Origin
    pieces: Pieces | None
    tokenizer_into: dict[str, str]
    data: dict[str, dict[str, Parallel]]
    """By dataset and direction."""
    imported: dict[str, str]
    """For each run of a `files` entry, the digest of its file."""
    languages: dict[str, Language]
    layouts: dict[str, dict[str, Layout]]
    """By model with weights and direction."""
    studies: dict[str, list[Run]]
    left_out: dict[str, list[Run]]
    calibrations: dict[str, list[Run]]

    @cached_property
    def runs(self) -> list[Run]:
        return sorted({run for runs in (*self.studies.values(), *self.calibrations.values()) for run in runs})

    @cached_property
    def known_languages(self) -> Languages:
        """For reading a direction under any spelling."""
        return Languages([*Languages.built_in(), *self.languages.values()])

    def direction(self, name: str) -> Direction:
        return Direction(*(self.languages[code] for code in name.split("-")))

    def parallel(self, run: Run) -> Parallel:
        return self.data[run.dataset][run.direction]

    def entry(self, model: str) -> CTranslate2Model:
        """The config's entry for a model with weights."""
        entry = self.config.models[model]
        assert isinstance(entry, CTranslate2Model)
        return entry

    def decoding(self, model: str) -> Decoding:
        entry = self.entry(model)
        return Decoding(beam=entry.beam, max_length=entry.max_length, precision=entry.precision)

    def layout(self, run: Run) -> Layout | None:
        """How the weights that score a run are asked, if it has any."""
        scorer = self.config.scorer(run.model)
        return self.layouts[scorer][run.direction] if scorer else None
