"""From a config to its plan: the runs of each study and calibration."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from halluscope.calibration import require_enough_sentences
from halluscope.config.experiments import AmplificationStudy, Experiment, VariantsStudy
from halluscope.config.fields import Selection
from halluscope.config.members import members, with_members
from halluscope.config.models import EncoderDecoderModel
from halluscope.config.narrowing import narrowed
from halluscope.config.reader import read_config
from halluscope.config.schema import Config
from halluscope.config.studies import (
    ContrastStudy,
    ExtractabilityStudy,
    FallbackStudy,
    LeeStudy,
    NaturalStudy,
    PerturbationStudy,
    RaunakStudy,
    ResamplingStudy,
    SearchStudy,
    Sequel,
)
from halluscope.errors import HalluscopeError, at, named
from halluscope.inputs import Inputs
from halluscope.paths import QUICK_STUDY
from halluscope.perturb.noise import PERTURBATIONS
from halluscope.plan.metrics import (
    bleu_pieces,
    comet_models,
    labelled_sets,
    require_installed,
    risk_weights,
    word_lists,
)
from halluscope.plan.plan import Plan
from halluscope.plan.runs import Runs
from halluscope.plan.speech import speech
from halluscope.plan.studies import WITH_ENCODER
from halluscope.plan.user_files import UserFiles, direction_spellings
from halluscope.settings import Run, Speech
from halluscope.versions import STAGE_VERSIONS

# The kinds of model that a kind of study can use, if not all, and why
NEEDS = {
    "perturbation": (["ctranslate2", "transformer", "gnmt", "causal", "chat"], "translates new sentences"),
    "lee": (["ctranslate2", "transformer", "gnmt", "causal"], "inserts a model's own tokens"),
    "raunak": (["ctranslate2", "transformer", "gnmt", "causal"], "inserts a model's own tokens"),
    "extractability": (["causal", "chat"], "asks a language model to continue a text"),
}


class Planner:
    def __init__(self, config: Config, files: UserFiles) -> None:
        self.config, self._files, self._runs = config, files, Runs(config, files)
        self.studies: dict[str, list[Run]] = {}
        self.left_out: dict[str, list[Run]] = {}
        self.choosers: dict[str, list[Run]] = {}
        self.speech: dict[str, Speech] = {}
        self.corpora: dict[str, dict[str, str]] = {}
        self.monolingual: dict[str, str] = {}

    def plan(self) -> Plan:
        config = self.config
        for name, study in sorted(config.studies.items(), key=lambda item: isinstance(item[1], Sequel)):
            with at(f"studies.{name}"):
                if isinstance(study, ResamplingStudy):
                    self.studies[name], self.left_out[name] = self._resampled(study), []
                elif isinstance(study, FallbackStudy):
                    self.studies[name], self.left_out[name] = self._fallbacks(study)
                elif isinstance(study, ContrastStudy):
                    self.studies[name], self.left_out[name] = self._contrasted(study), []
                elif isinstance(study, Experiment):
                    self.studies[name], self.left_out[name] = self._experiment(name, study), []
                else:
                    self._plan_study(name, study)
        calibrations = {model: self._calibration_runs(model) for model in self._judges()}
        natural = bool(config.validation) or any(study.kind == "natural" for study in config.studies.values())
        needs_labse = calibrations or natural
        needs_encoder = needs_labse or any(study.kind in WITH_ENCODER for study in config.studies.values())
        with at("metrics"):
            encoder = self._files.origin(config.metrics.labse, config.metrics.labse_revision) if needs_encoder else None
            pieces = bleu_pieces(config.metrics.bleu_tokenizer, self._files)
            into = {self._runs.languages[code].code: name for code, name in config.metrics.bleu_tokenizer_into.items()}
            for name in into.values():
                require_installed(name)
            lists = word_lists(config.metrics.toxicity, self._files) if natural else None
            needed = [*["comet"] * natural, *["cometkiwi"] * bool(needs_labse)]
            comets = comet_models(config.metrics, needed, self._files)
        recordings = [own.archive for own in self.speech.values()]
        return Plan(
            config=config,
            stage_versions=STAGE_VERSIONS,
            weights=self._runs.origins,
            encoder=encoder,
            pieces=pieces,
            tokenizer_into=into,
            data=self._runs.data,
            archives=self._runs.datasets.archives | {own.checksum: own.url for own in recordings if own},
            imported=self._runs.imported,
            languages={language.code: language for pair in self._runs.directions.values() for language in pair},
            layouts=self._runs.layouts,
            studies=self.studies,
            left_out=self.left_out,
            calibrations=calibrations,
            choosers=self.choosers,
            speech=self.speech,
            corpora=self.corpora,
            comets=comets,
            word_lists=lists,
            risk_weights=risk_weights() if encoder else None,
            labelled=labelled_sets(config, self._files) if encoder else {},
            trainings=self._runs.trainings,
            bitexts=self._runs.datasets.bitexts,
            monolingual=self.monolingual,
        )

    def _plan_study(
        self, name: str, study: NaturalStudy | PerturbationStudy | LeeStudy | RaunakStudy | ExtractabilityStudy
    ) -> None:
        kinds, reason = NEEDS.get(study.kind, ([], ""))
        for model in study.models if kinds else ():
            if (kind := named("model", model, self.config.models).kind) not in kinds:
                raise HalluscopeError(
                    f"this study {reason}, so it needs models of the kind {' or '.join(kinds)}. {model} is {kind}."
                )
        self.studies[name], self.left_out[name] = self._runs.select(study.models, study)
        if isinstance(study, PerturbationStudy):
            self._plan_perturbation(name, study)
        elif isinstance(study, SearchStudy):
            self.corpora[name] = {run.direction: self._corpus(study, run.direction) for run in self.studies[name]}

    def _experiment(self, name: str, study: Experiment) -> list[Run]:
        runs: list[Run] = []
        for model, member in members(self.config, name).items():
            runs += self._runs.select(
                [model], Selection(dataset=member.entry.corpus, directions=[member.entry.direction])
            )[0]
        if isinstance(study, VariantsStudy) and len({run[1:] for run in runs}) > 1:
            raise HalluscopeError("the models are compared on one test set, so they need one `corpus` and `direction`.")
        if isinstance(study, AmplificationStudy) and study.monolingual:
            self.monolingual[name] = self._runs.corpus(study.monolingual, self._runs.directions[runs[0].direction])
        return runs

    def _plan_perturbation(self, name: str, study: PerturbationStudy) -> None:
        for perturbation in study.perturbations:
            named("perturbation", perturbation, {**PERTURBATIONS, "speech": None})
        directions = {run.direction for run in self.studies[name]}
        choosers = self._runs.select(study.candidates_from, study)[0] if study.candidates_from else self.studies[name]
        self.choosers[name] = [run for run in choosers if run.direction in directions]
        if unchosen := sorted(directions - {run.direction for run in choosers}):
            raise HalluscopeError(f"no model of `candidates_from` can translate {unchosen[0]}. Add one that can.")
        if study.speech:
            with at("speech"):
                data = [self._runs.data[study.dataset][direction] for direction in sorted(directions)]
                self.speech[name] = speech(study.speech, self._runs.languages[study.speech.language], data, self._files)

    def _corpus(self, study: SearchStudy, direction: str) -> str:
        spellings = direction_spellings(self._runs.directions[direction])
        with at("corpus"):
            path, text = self._files.text(study.corpus, spellings | {"lang": spellings["src"]})
            self._files.require_one_language(path, self._runs.directions[direction].source)
        return text.digest

    def _resampled(self, study: ResamplingStudy) -> list[Run]:
        first = self._followed(study.study, PerturbationStudy)
        models = study.models or first.models
        for model in models:
            entry = named(f"model of {study.study}", model, {name: self.config.models[name] for name in first.models})
            if isinstance(entry, EncoderDecoderModel) and entry.precision == "int8":
                raise HalluscopeError(
                    f"{model} is int8, which cannot be sampled with a seed. Leave it out of `models`."
                )
        return [run for run in self.studies[study.study] if run.model in models]

    def _fallbacks(self, study: FallbackStudy) -> tuple[list[Run], list[Run]]:
        first = self._followed(study.study, NaturalStudy)
        for model in study.originals or []:
            named(f"model of {study.study}", model, dict.fromkeys(first.models))
        originals = [run for run in self.studies[study.study] if run.model in (study.originals or first.models)]
        kept: list[Run] = []
        left_out: list[Run] = []
        for model in dict.fromkeys(study.models):
            if directions := [run.direction for run in originals if run.model != model]:
                asked = Selection(dataset=first.dataset, directions=directions, skip_unsupported=study.skip_unsupported)
                for runs, more in zip((kept, left_out), self._runs.select([model], asked), strict=True):
                    runs += more
        if not kept:
            raise HalluscopeError("a model cannot be its own fallback. Add another to `models`.")
        return kept, left_out

    def _contrasted(self, study: ContrastStudy) -> list[Run]:
        first, second = (self._followed(name, NaturalStudy) for name in (study.study, study.against))
        if first.dataset == second.dataset:
            raise HalluscopeError("both studies have one dataset. To set two models apart, use `halluscope compare`.")
        theirs = {(run.model, run.direction) for run in self.studies[study.against]}
        if not (runs := [run for run in self.studies[study.study] if (run.model, run.direction) in theirs]):
            raise HalluscopeError(f"{study.study} and {study.against} share no model and direction.")
        return runs

    def _followed[Followed: (NaturalStudy, PerturbationStudy)](self, name: str, kind: type[Followed]) -> Followed:
        if not isinstance(first := named("study", name, self.config.studies), kind):
            wanted = kind.__name__.removesuffix("Study").lower()
            raise HalluscopeError(f"this needs a {wanted} study, and {name} is of the kind {first.kind}.")
        return first

    def _judges(self) -> list[str]:
        """The models that need thresholds. A perturbation study uses them only if the config gives them."""
        config, judges = self.config, []
        for name, runs in self.studies.items():
            kind = config.studies[name].kind
            for judge in filter(None, (config.thresholds_of(run.model) for run in runs)):
                given = config.fixed_thresholds(judge) or config.calibration_sets(judge)
                judges += [judge] if kind in ("natural", "fallback") or (kind == "perturbation" and given) else []
        return list(dict.fromkeys(judges))

    def _calibration_runs(self, model: str) -> list[Run]:
        if fixed := self.config.fixed_thresholds(model):
            if fixed.cometkiwi is not None and not self.config.metrics.cometkiwi:
                raise HalluscopeError(f"models.{model}: a `cometkiwi` threshold needs a model in `metrics.cometkiwi`.")
            return []
        with at(f"calibration of {model}"):
            if not (sets := self.config.calibration_sets(model)):
                raise HalluscopeError(
                    "ALTI+ needs a threshold. Add `calibration: {dataset: NAME, directions: [...]}` to the config."
                )
            runs = sorted({run for part in sets for run in self._runs.select([model], part, may_be_empty=True)[0]})
            sentences = sum(self._runs.data[run.dataset][run.direction].size for run in runs)
            require_enough_sentences(sentences, [sets[0].quantile, sets[0].veto_quantile])
        return runs


def load_plan(config_files: Sequence[str | Path], overrides: Mapping[str, Any], targets: Collection[str] = ()) -> Plan:
    """Plan a run in the current folder. With no config file, that is the quick study."""
    paths = [Path(path).absolute() for path in config_files] or [QUICK_STUDY]
    config = narrowed(with_members(read_config(paths, overrides)), targets)
    inputs = Inputs()
    try:
        return Planner(config, UserFiles(paths[0].parent, inputs)).plan()
    finally:
        inputs.save()
