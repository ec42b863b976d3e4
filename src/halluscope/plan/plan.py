"""Resolves a config's names into runs, and checks that each can be done."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from halluscope.calibration import require_enough_sentences
from halluscope.config.reader import read_config
from halluscope.config.schema import Calibration, Config, CTranslate2Model, FilesModel, Selection
from halluscope.errors import HalluscopeError, at, unknown
from halluscope.inputs import Inputs
from halluscope.languages import Direction, Language, Languages
from halluscope.paths import QUICK_STUDY
from halluscope.plan.datasets import parallel
from halluscope.plan.metrics import bleu_pieces, require_installed
from halluscope.plan.models import Outputs, Weights
from halluscope.plan.user_files import UserFiles, direction_spellings
from halluscope.settings import Parallel, Run

T = TypeVar("T")


class Plan:
    """Only what a study uses is resolved, so an unused entry's files need not exist."""

    def __init__(self, config: Config, files: UserFiles) -> None:
        self.config = config
        self._files = files
        self.languages = _languages(config)
        self.directions: dict[str, Direction] = {}
        self.weights: dict[str, Weights] = {}
        self.outputs: dict[str, Outputs] = {}
        self.parallels: dict[tuple[str, str], Parallel] = {}
        self.imported: dict[Run, str] = {}
        self._importing: dict[Path, Run] = {}
        self.studies: dict[str, list[Run]] = {}
        self.left_out: dict[str, list[Run]] = {}
        for name, study in config.studies.items():
            with at(f"studies.{name}"):
                self.studies[name], self.left_out[name] = self._select(study.models, study)
        judged = dict.fromkeys(self.thresholds_of(run.model) for runs in self.studies.values() for run in runs)
        self.calibrations = {model: self._calibration_runs(model) for model in judged if model}
        wanted = [*self.studies.values(), *self.calibrations.values()]
        self.runs = sorted({run for runs in wanted for run in runs})
        with at("metrics"):
            self.encoder = files.origin(config.metrics.labse, config.metrics.labse_revision)
            self.pieces = bleu_pieces(config.metrics.bleu_tokenizer, files)
            into = config.metrics.bleu_tokenizer_into
            self.tokenizer_into = {self.languages[code].code: name for code, name in into.items()}
            for name in into.values():
                require_installed(name)

    def scorer(self, model: str) -> str | None:
        """The entry whose weights give a model's translations ALTI+."""
        return self.outputs[model].entry.scored_by if model in self.outputs else model

    def thresholds_of(self, model: str) -> str | None:
        """The entry whose thresholds judge a model: files take their scorer's unless they have their own."""
        entry = self.config.models[model]
        return model if entry.calibration or entry.thresholds else self.scorer(model)

    def calibration_sets(self, model: str) -> list[Calibration]:
        return self.config.models[model].calibration or self.config.calibration or []

    def _calibration_runs(self, model: str) -> list[Run]:
        if self.config.models[model].thresholds:
            return []
        with at(f"calibration of {model}"):
            if not (sets := self.calibration_sets(model)):
                raise HalluscopeError(
                    "ALTI+ needs a threshold. Add `calibration: {dataset: NAME, directions: [...]}` to the config."
                )
            runs = sorted({run for part in sets for run in self._select([model], part, may_be_empty=True)[0]})
            sentences = sum(self.parallels[run.dataset, run.direction].size for run in runs)
            require_enough_sentences(sentences, [sets[0].quantile, sets[0].veto_quantile])
        return runs

    def _select(
        self, models: list[str], selection: Selection, may_be_empty: bool = False
    ) -> tuple[list[Run], list[Run]]:
        """The runs that can be done, and those that are skipped."""
        directions = {str(found): found for found in map(self.languages.direction, selection.directions)}
        self.directions |= directions
        kept: list[Run] = []
        left_out: list[Run] = []
        for model in dict.fromkeys(models):
            system = self._system(model)
            for name, direction in directions.items():
                obstacle = system.obstacle(direction)
                if obstacle and not selection.skip_unsupported:
                    raise HalluscopeError(
                        f"{model} cannot translate {name}: {obstacle}. "
                        "Remove the direction, or add `skip_unsupported: true` beside it."
                    )
                (left_out if obstacle else kept).append(Run(model, selection.dataset, name))
            if not may_be_empty and not (kept and kept[-1].model == model):
                raise HalluscopeError(f"{model} can translate none of the directions: {obstacle}.")
        for run in kept:
            self._find_files(run)
        return kept, left_out

    def _system(self, name: str) -> Weights | Outputs:
        if known := self.weights.get(name) or self.outputs.get(name):
            return known
        entry = _named("model", name, self.config.models)
        with at(f"models.{name}"):
            if isinstance(entry, CTranslate2Model):
                return self.weights.setdefault(name, Weights(entry, self.languages, self._files))
            return self.outputs.setdefault(name, Outputs(entry, self.languages, self._scorer_of(entry)))

    def _scorer_of(self, entry: FilesModel) -> Weights | None:
        if not entry.scored_by:
            return None
        if isinstance(_named("model", entry.scored_by, self.config.models), FilesModel):
            raise HalluscopeError(f"`scored_by` needs a model with weights, and {entry.scored_by} has none.")
        self._system(entry.scored_by)
        return self.weights[entry.scored_by]

    def _find_files(self, run: Run) -> None:
        key, direction = (run.dataset, run.direction), self.directions[run.direction]
        if key not in self.parallels:
            entry = _named("dataset", run.dataset, self.config.datasets)
            with at(f"datasets.{run.dataset}"):
                self.parallels[key] = parallel(run.dataset, entry, direction, self._files)
        if run.model in self.outputs:
            with at(f"models.{run.model}"):
                self.imported[run] = self._find_translations(run, direction, self.parallels[key])

    def _find_translations(self, run: Run, direction: Direction, segments: Parallel) -> str:
        spellings = direction_spellings(direction)
        spellings |= {"lang": spellings["tgt"], "dataset": [run.dataset]}
        path, text = self._files.text(self.outputs[run.model].entry.path, spellings)
        first = self._importing.setdefault(path, run)
        if self.parallels[first.dataset, first.direction].sources != segments.sources or (
            self.directions[first.direction].target != direction.target
        ):
            raise HalluscopeError(
                f"{path} cannot translate both {first.dataset} {first.direction} and {run.dataset} "
                f"{run.direction}. Put {{dataset}} or {{direction}} in `path`."
            )
        if text.lines not in (segments.size, sum(segments.lines)):
            raise HalluscopeError(
                f"{path} has {text.lines} lines but the dataset {run.dataset} has {segments.size} for "
                f"{run.direction}. It needs one line for each segment, and a blank line counts as one."
            )
        return text.digest


def load_plan(config_files: Sequence[str | Path], overrides: Mapping[str, Any]) -> Plan:
    """Plan a run in the current folder. With no config file, that is the quick study."""
    paths = [Path(path).absolute() for path in config_files] or [QUICK_STUDY]
    config = read_config(paths, overrides)
    inputs = Inputs()
    try:
        return Plan(config, UserFiles(paths[0].parent, inputs))
    finally:
        inputs.save()


def _languages(config: Config) -> Languages:
    languages = Languages.built_in()
    for code, entry in config.languages.items():
        with at("languages"):
            known = languages.get(code) or (Language(code=code, name=entry.name) if entry.name else languages[code])
        languages.add(known.model_copy(update=entry.model_dump(exclude_none=True)))
    return languages


def _named(what: str, name: str, entries: Mapping[str, T]) -> T:
    if name not in entries:
        raise unknown(what, name, entries)
    return entries[name]
