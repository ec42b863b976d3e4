"""A digest of everything that decides each result, back to the data and the weights.

It is a parameter of the result's rule. File times would not do: once the folder of an unfinished run has
been copied or touched, they no longer tell which scores are older than their translations.
"""

from functools import cache, partial

from halluscope.config.experiments import Experiment
from halluscope.config.members import members
from halluscope.config.studies import ExtractabilityStudy
from halluscope.files import value_digest
from halluscope.plan import published, studies
from halluscope.plan.jobs import Jobs
from halluscope.plan.run_jobs import NEURAL
from halluscope.settings import Detection, Run

# A study's keys that only say which runs and files it has. Those count through their own identities.
SELECTING = {"dataset", "directions", "skip_unsupported", "models", "candidates_from", "study", "corpus", "speech"}
SELECTING |= {"originals", "against", "model", "seeds", "patterns", "both_ways", "unrelated", "monolingual"}


class Identities:
    """A method's parameters are the rule's wildcards."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs, self._plan = jobs, jobs.plan
        self._remembered_segments, self._remembered_translations = cache(self._segments), cache(self._translations)
        self._remembered_sentences, self._remembered_thresholds = cache(self._sentences), cache(self._thresholds)

    def segments(self, dataset: str, direction: str) -> str:
        return self._remembered_segments(dataset, direction)

    def candidates(self, study: str, direction: str) -> str:
        scores = [self.lexical(*run) for run in self._jobs.choosers(study, direction)]
        entry = self._plan.perturbation(study)
        return self._digest("perturb", study, entry.candidate_share, entry.candidate_bleu, scores)

    def recordings(self, study: str, direction: str) -> str:
        sources = self.segments(self._plan.perturbation(study).dataset, direction)
        return self._digest("transcribe", self._jobs.speech(study), sources)

    def transcripts(self, study: str, direction: str) -> str:
        return self._digest("transcribe", self.recordings(study, direction), self.candidates(study, direction))

    def perturbed(self, study: str, direction: str) -> str:
        entry, plan = self._plan.perturbation(study), self._plan
        heard = (
            direction in self._jobs.spoken(study)
            and entry.speech
            and [self.transcripts(study, direction), entry.speech.max_wer]
        )
        words = plan.direction(direction).source.word_length
        return self._digest(
            "perturb",
            self.candidates(study, direction),
            entry.all_perturbations,
            entry.noise,
            heard,
            words,
            plan.config.seed,
        )

    def preflight(self, model: str) -> str:
        settings = self._jobs.preflight(model) if model in self._plan.layouts else self._jobs.translating(model)
        return self._digest("preflight", settings, [self.translations(*run) for run in self._jobs.scored_with(model)])

    def translations(self, model: str, dataset: str, direction: str) -> str:
        return self._remembered_translations(Run(model, dataset, direction))

    def trials(self, study: str, model: str, direction: str) -> str:
        plan, run = self._plan, self._jobs.run_of(model, direction, study=study)
        judged = [self.lexical(*own) for own in studies.resampled_runs(plan, study, run)]
        sides = isinstance(plan.config.studies[study], ExtractabilityStudy) and studies.new_sides(plan, study, run)
        corpus = plan.corpora.get(study, {}).get(direction)
        words = [language.word_length for language in plan.direction(direction)]
        parts = [self._rules(study), self.translations(*run), judged, sides, corpus, words, plan.config.seed]
        return self._digest("trial", *parts, *self._of_experiment(study, run))

    def _of_experiment(self, study: str, run: Run) -> list[object]:
        plan, kind = self._plan, self._plan.config.studies[study].kind
        if kind == "memorisation":
            earlier = [self.trials(study, own.model, own.direction) for own in self._jobs.estimating(study, run.model)]
            return [self._digest("lexical", self._jobs.lexical(run.direction), plan.pieces), earlier]
        if kind in studies.WITH_ENCODER:
            encoder = [self._digest(stage, plan.encoder) for stage in ("labse", "alignment")]
            return [encoder, plan.monolingual.get(study), members(plan.config, study)[run.model].reverse]
        return []

    def lexical(self, model: str, dataset: str, direction: str) -> str:
        translations = self.translations(model, dataset, direction)
        return self._digest("lexical", translations, self._jobs.lexical(direction), self._plan.pieces)

    def labse(self, model: str, dataset: str, direction: str) -> str:
        return self._digest("labse", self._scored_rows(Run(model, dataset, direction)), self._plan.encoder)

    def alignment(self, model: str, dataset: str, direction: str) -> str:
        return self._digest("alignment", self.translations(model, dataset, direction), self._plan.encoder)

    def alti(self, model: str, dataset: str, direction: str) -> str:
        run = Run(model, dataset, direction)
        return self._digest("alti", self._scored_rows(run), self._jobs.alti(*run))

    def comet(self, metric: str, model: str, dataset: str, direction: str) -> str:
        return self._digest(metric, self._scored_rows(Run(model, dataset, direction)), self._plan.comets[metric])

    def neural_scores(self, run: Run, metrics: list[str]) -> dict[str, str]:
        own = {"labse": self.labse, "alti": self.alti, "alignment": self.alignment}
        return {name: own.get(name, partial(self.comet, name))(*run) for name in NEURAL if name in metrics}

    def thresholds(self, model: str) -> str:
        return self._remembered_thresholds(model)

    def traits(self, study: str, model: str) -> str:
        runs = [
            [self.translations(*run), self._plan.direction(run.direction)] for run in self._jobs.runs_of(study, model)
        ]
        check = self._plan.config.metrics.check and [
            self._plan.risk_weights,
            [self.alignment(*run) for run in self._jobs.runs_of(study, model)],
        ]
        return self._digest("traits", runs, self._plan.word_lists, check)

    def labelled(self, name: str) -> str:
        entry = self._plan.config.labelled_sets[name]
        return self._digest("segments", self._plan.labelled[name], entry.model_dump(exclude={"path"}))

    def labelled_scores(self, name: str) -> str:
        comets = [self._digest(metric, comet) for metric, comet in self._plan.comets.items()]
        return self._digest("alignment", self.labelled(name), self._digest("labse", self._plan.encoder), comets)

    def agreement(self, name: str) -> str:
        plan = self._plan
        rules = self._digest("traits", plan.risk_weights, plan.word_lists, plan.config.detector)
        return self._digest("aggregate", self.labelled_scores(name), rules, plan.config.seed)

    def hallucinated(self, study: str, direction: str) -> str:
        originals = self._jobs.originals(study, direction)
        return self._digest("detect", study, self._verdicts(originals, self._jobs.detection_of(originals)))

    def sentences(self, study: str) -> str:
        return self._remembered_sentences(study)

    def tables(self, study: str) -> str:
        return self._digest(
            "aggregate", self._jobs.aggregation(study), self.sentences(study), self._as_published(study)
        )

    def summary(self) -> str:
        plan = self._plan
        return self._digest(
            "aggregate", plan.config.note, plan.left_out, {study: self.tables(study) for study in plan.studies}
        )

    def _segments(self, dataset: str, direction: str) -> str:
        study, _, made = dataset.partition("@")
        if made:
            return str(getattr(self, made)(study, direction))
        return self._digest("segments", self._jobs.parallel(dataset, direction))

    def _translations(self, run: Run) -> str:
        plan = self._plan
        made = plan.imported.get(str(plan.base(run))) or self._jobs.translation(*run)
        versions = [plan.stage_versions["convert" if plan.config.scorer(run.model) else "clean"]]
        weights = plan.weights.get(plan.config.scorer(run.model) or run.model)
        return self._digest(
            "translate", run, self.segments(run.dataset, run.direction), weights, plan.layout(run), made, versions
        )

    def _scored_rows(self, run: Run) -> object:
        limit = self._jobs.only_under(run.dataset)
        return self.translations(*run) if limit is None else [self.lexical(*run), limit]

    def _thresholds(self, model: str) -> str:
        metrics = studies.neural_metrics(self._plan, model)
        scores = [self.neural_scores(run, metrics) for run in self._plan.calibrations[model]]
        return self._digest("detect", self._jobs.calibrating(model), scores)

    def _verdicts(self, scored: dict[Run, list[str]], settings: Detection) -> object:
        scores = [[self.lexical(*run), self.neural_scores(run, own)] for run, own in scored.items()]
        return [settings, [self.thresholds(model) for model in settings.thresholds_of.values()], scores]

    def _as_published(self, study: str) -> object:
        """What decides how a study's rows stand to the paper's."""
        return [[model, published.match(self._plan, study, model)] for model in self._jobs.detection(study).models]

    def _sentences(self, study: str) -> str:
        jobs = self._jobs
        verdicts = self._verdicts(jobs.of_study[study], jobs.detection(study))
        traits = [self.traits(study, model) for model in jobs.traits(study)]
        earlier = [[name, self.sentences(name)] for name in jobs.starts_from(study)]
        if study in self._plan.of_kind("fallback"):
            earlier += [[str(run) for run in studies.originals(self._plan, study)]]
        if isinstance(self._plan.config.studies[study], Experiment):
            earlier += [
                [
                    self._digest(
                        "traits",
                        self._plan.risk_weights,
                        [self._plan.direction(name) for name in jobs.directions(study)],
                    )
                ]
            ]
        trials = [
            [self.trials(study, run.model, run.direction), jobs.lexical(run.direction), self._plan.pieces]
            for run in studies.trial_runs(self._plan, study)
        ]
        return self._digest("detect", self._rules(study), verdicts, traits, earlier, trials)

    def _rules(self, study: str) -> object:
        entry = self._plan.config.studies[study]
        return [entry.model_dump(exclude=SELECTING), self._rules(entry.study) if entry.kind == "resampling" else None]

    def _digest(self, stage: str, *parts: object) -> str:
        return value_digest([stage, self._plan.stage_versions[stage], *parts])[:24]
