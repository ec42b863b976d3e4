"""Resolves a config's names into runs, and checks that each can be done."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from halluscope.calibration import require_enough_sentences
from halluscope.config.reader import read_config
from halluscope.config.schema import Config, CTranslate2Model, FilesModel, Selection
from halluscope.errors import HalluscopeError, at, unknown
from halluscope.inputs import Inputs
from halluscope.languages import Direction, Language, Languages
from halluscope.paths import QUICK_STUDY
from halluscope.plan.datasets import parallel
from halluscope.plan.metrics import bleu_pieces, require_installed
from halluscope.plan.models import Outputs, Weights
from halluscope.plan.plan import Plan
from halluscope.plan.user_files import UserFiles, direction_spellings
from halluscope.settings import Layout, Parallel, Run
from halluscope.versions import STAGE_VERSIONS

T = TypeVar("T")


class Planner:
    """Only what a study uses is resolved, so an unused entry's files need not exist."""

    def __init__(self, config: Config, files: UserFiles) -> None:
        self.config = config
        self._files = files
        self.languages = _languages(config)
        self.directions: dict[str, Direction] = {}
        self.weights: dict[str, Weights] = {}
        self.outputs: dict[str, Outputs] = {}
        self.data: dict[str, dict[str, Parallel]] = {}
        self.imported: dict[str, str] = {}
        self.layouts: dict[str, dict[str, Layout]] = {}
        self._importing: dict[Path, Run] = {}

    def plan(self) -> Plan:
        config, studies, left_out = self.config, {}, {}
        for name, study in config.studies.items():
            with at(f"studies.{name}"):
                studies[name], left_out[name] = self._select(study.models, study)
        judged = dict.fromkeys(config.thresholds_of(run.model) for runs in studies.values() for run in runs)
        calibrations = {model: self._calibration_runs(model) for model in judged if model}
        with at("metrics"):
            encoder = self._files.origin(config.metrics.labse, config.metrics.labse_revision)
            pieces = bleu_pieces(config.metrics.bleu_tokenizer, self._files)
            into = {self.languages[code].code: name for code, name in config.metrics.bleu_tokenizer_into.items()}
            for name in into.values():
                require_installed(name)
        return Plan(
            config=config,
            stage_versions=STAGE_VERSIONS,
            weights={model: weights.origin for model, weights in self.weights.items()},
            encoder=encoder,
            pieces=pieces,
            tokenizer_into=into,
            data=self.data,
            imported=self.imported,
            languages={language.code: language for pair in self.directions.values() for language in pair},
            layouts=self.layouts,
            studies=studies,
            left_out=left_out,
            calibrations=calibrations,
        )

    def _calibration_runs(self, model: str) -> list[Run]:
        if self.config.models[model].thresholds:
            return []
        with at(f"calibration of {model}"):
            if not (sets := self.config.calibration_sets(model)):
                raise HalluscopeError(
                    "ALTI+ needs a threshold. Add `calibration: {dataset: NAME, directions: [...]}` to the config."
                )
            runs = sorted({run for part in sets for run in self._select([model], part, may_be_empty=True)[0]})
            sentences = sum(self.data[run.dataset][run.direction].size for run in runs)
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
            if scorer := self.config.scorer(run.model):
                layout = self.weights[scorer].layout(directions[run.direction])
                self.layouts.setdefault(scorer, {})[run.direction] = layout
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
        parallels, direction = self.data.setdefault(run.dataset, {}), self.directions[run.direction]
        if run.direction not in parallels:
            entry = _named("dataset", run.dataset, self.config.datasets)
            with at(f"datasets.{run.dataset}"):
                parallels[run.direction] = parallel(run.dataset, entry, direction, self._files)
        if run.model in self.outputs:
            with at(f"models.{run.model}"):
                self.imported[str(run)] = self._find_translations(run, direction, parallels[run.direction])

    def _find_translations(self, run: Run, direction: Direction, segments: Parallel) -> str:
        spellings = direction_spellings(direction)
        spellings |= {"lang": spellings["tgt"], "dataset": [run.dataset]}
        path, text = self._files.text(self.outputs[run.model].entry.path, spellings)
        first = self._importing.setdefault(path, run)
        if self.data[first.dataset][first.direction].sources != segments.sources or (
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
        return Planner(config, UserFiles(paths[0].parent, inputs)).plan()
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
