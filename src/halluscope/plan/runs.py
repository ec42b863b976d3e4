"""Resolves models, datasets and directions into runs, and checks that each can be done."""

from pathlib import Path

from halluscope.config.corpora import AnyCorpus
from halluscope.config.fields import Selection
from halluscope.config.models import CausalModel, CTranslate2Model, FilesModel, LanguageModel, ScoredEntry
from halluscope.config.schema import Config
from halluscope.config.training import TrainedModel, TransformerModel
from halluscope.errors import HalluscopeError, at, named
from halluscope.languages import Direction, Language, Languages
from halluscope.plan.datasets import Datasets
from halluscope.plan.models import Outputs, Prompted, Trained, Weights
from halluscope.plan.user_files import UserFiles, direction_spellings
from halluscope.settings import Layout, Origin, Parallel, Run, Training
from halluscope.text import require_line_for_each

WithAlti = CTranslate2Model | TransformerModel


class Runs:
    """Only what a study uses is resolved, so an unused entry's files need not exist."""

    def __init__(self, config: Config, files: UserFiles) -> None:
        self.config = config
        self._files = files
        self.languages = _languages(config)
        self.datasets = Datasets(files, self.languages)
        self.directions: dict[str, Direction] = {}
        self.weights: dict[str, Weights | Trained] = {}
        self.trainings: dict[str, Training] = {}
        self.prompted: dict[str, Prompted] = {}
        self.origins: dict[str, Origin] = {}
        self.outputs: dict[str, Outputs] = {}
        self.data: dict[str, dict[str, Parallel]] = {}
        self.imported: dict[str, str] = {}
        self.layouts: dict[str, dict[str, Layout]] = {}
        self._importing: dict[Path, Run] = {}

    def select(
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
            if (owner := self.config.scorer(run.model) or run.model) in self.weights:
                layout = self.weights[owner].layout(directions[run.direction])
                self.layouts.setdefault(owner, {})[run.direction] = layout
        return kept, left_out

    def corpus(self, name: str, direction: Direction) -> str:
        """Its key."""
        if not isinstance(entry := named("dataset", name, self.config.datasets), AnyCorpus):
            raise HalluscopeError(f"{name} has no training set. Use the kind parallel, multi30k, iwslt14 or wmt16.")
        with at(f"datasets.{name}"):
            return self.datasets.bitext(entry, direction).key

    def _system(self, name: str) -> Weights | Trained | Prompted | Outputs:
        if known := self.weights.get(name) or self.prompted.get(name) or self.outputs.get(name):
            return known
        entry = named("model", name, self.config.models)
        with at(f"models.{name}"):
            if isinstance(entry, ScoredEntry) and entry.thresholds_from:
                self._require_like(name, entry.thresholds_from)
            if isinstance(entry, FilesModel):
                return self.outputs.setdefault(name, Outputs(entry, self.languages, self._scorer_of(entry)))
            if isinstance(entry, TrainedModel):
                return self.weights.setdefault(name, self._trained(name, entry))
            if isinstance(entry, CTranslate2Model | CausalModel):
                self.origins[name] = self._files.origin(entry.source, entry.revision)
            if isinstance(entry, LanguageModel):
                return self.prompted.setdefault(name, Prompted(entry, self.languages))
            return self.weights.setdefault(name, Weights(entry, self.origins[name], self.languages, self._files))

    def _trained(self, name: str, entry: TrainedModel) -> Trained:
        direction, recipe = self.languages.direction(entry.direction), entry.recipe
        corpus, unrelated = self.corpus(entry.corpus, direction), None
        if entry.noise and entry.noise.unrelated:
            if (unrelated := self.corpus(entry.noise.unrelated, direction)) == corpus:
                raise HalluscopeError("`unrelated` is the model's own corpus. Leave it out, to hold pairs out of that.")
            recipe = recipe.model_copy(update={"noise": entry.noise.model_copy(update={"unrelated": None})})
        taught = [self.datasets.bitexts[key].taught for key in (corpus, unrelated) if key]
        pool_seed = self.config.seed if entry.augmentation else None
        self.trainings[name] = Training(
            corpus=corpus,
            direction=str(direction),
            recipe=recipe,
            unrelated=unrelated,
            taught=taught,
            pool_seed=pool_seed,
        )
        self.origins[name] = Origin(digest=self.trainings[name].key)
        return Trained(entry, direction)

    def _require_like(self, model: str, judge: str) -> None:
        """ALTI+ has another scale in another architecture."""
        config = self.config
        if not isinstance(theirs := named("model", judge, config.models), WithAlti) or theirs.thresholds_from:
            raise HalluscopeError(
                f"`thresholds_from` needs an entry with ALTI+ and thresholds of its own, which {judge} is not."
            )
        ours = named("model", str(config.scorer(model)), config.models)
        if isinstance(ours, WithAlti) and (ours.family, ours.skip_tag_row) != (
            theirs.family,
            theirs.skip_tag_row,
        ):
            raise HalluscopeError(
                f"`thresholds_from` is for checkpoints of one model. {judge} differs in family or `skip_tag_row`."
            )

    def _scorer_of(self, entry: FilesModel) -> Weights | Trained | None:
        if not entry.scored_by:
            return None
        if not isinstance(named("model", entry.scored_by, self.config.models), WithAlti):
            raise HalluscopeError(
                f"`scored_by` needs a model with weights and a Transformer's encoder, and {entry.scored_by} has none."
            )
        self._system(entry.scored_by)
        return self.weights[entry.scored_by]

    def _find_files(self, run: Run) -> None:
        parallels, direction = self.data.setdefault(run.dataset, {}), self.directions[run.direction]
        if run.direction not in parallels:
            entry = named("dataset", run.dataset, self.config.datasets)
            with at(f"datasets.{run.dataset}"):
                parallels[run.direction] = self.datasets.parallel(run.dataset, entry, direction)
        if run.model in self.outputs:
            with at(f"models.{run.model}"):
                self.imported[str(run)] = self._find_translations(run, direction, parallels[run.direction])

    def _find_translations(self, run: Run, direction: Direction, segments: Parallel) -> str:
        spellings = direction_spellings(direction)
        spellings |= {"lang": spellings["tgt"], "dataset": [run.dataset]}
        path, text = self._files.text(self.outputs[run.model].entry.path, spellings)
        first = self._importing.setdefault(path, run)
        same_sources = self.data[first.dataset][first.direction].sources == segments.sources
        if not same_sources or self.directions[first.direction].target != direction.target:
            raise HalluscopeError(
                f"{path} cannot translate both {first.dataset} {first.direction} and {run.dataset} "
                f"{run.direction}. Put {{dataset}} or {{direction}} in `path`."
            )
        if segments.counted:
            require_line_for_each(path, text.lines, run, segments.size, sum(segments.lines))
        return text.digest


def _languages(config: Config) -> Languages:
    languages = Languages.built_in()
    for code, entry in config.languages.items():
        with at("languages"):
            known = languages.get(code) or (Language(code=code, name=entry.name) if entry.name else languages[code])
        languages.add(known.model_copy(update=entry.model_dump(exclude_none=True)))
    return languages
