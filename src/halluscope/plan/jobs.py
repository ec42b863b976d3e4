"""Each rule's view of the plan: the files that a job needs, and its settings.

A method's parameters are the rule's wildcards.
"""

from collections.abc import Sequence

from halluscope import paths, settings
from halluscope.config.experiments import Experiment
from halluscope.config.members import SUBSET, members
from halluscope.config.studies import followed
from halluscope.plan import studies
from halluscope.plan.run_jobs import NEURAL, RunJobs, files
from halluscope.settings import Run


class Jobs(RunJobs):
    # Targets

    def results(self) -> list[str]:
        """Every file under results/ but the provenance and the report's. Naming all has a missing one made again."""
        results = [*self.all_evidence(), *self.checkpoints(), *self.tables(), paths.SUMMARY]
        results += (paths.THRESHOLDS.format(model=model) for model in self.plan.calibrations)
        for study in self.plan.studies:
            results += [paths.SENTENCES.format(study=study), *self.study_inputs(study), *self.repaired(study)]
        return sorted(set(results))

    def validation_tables(self) -> list[str]:
        return [paths.AGREEMENT.format(name=name) for name in self.plan.labelled]

    def validation_results(self) -> list[str]:
        patterns = paths.LABELLED, paths.LABELLED_SCORES, paths.LABELLED_SENTENCES, paths.AGREEMENT
        return [pattern.format(name=name) for name in self.plan.labelled for pattern in patterns]

    def evidence(self, runs: Sequence[Run]) -> list[str]:
        """The results that the others are computed from, and that only the models and data could make again."""
        texts = files(paths.SEGMENTS, runs) + files(paths.TRANSLATIONS, runs)
        scores = [name for metric in NEURAL for name in self.scores(metric, runs)]
        return texts + scores + self.pieces_file() + self.word_lists()

    def all_evidence(self) -> list[str]:
        made = (name for study in self.plan.studies for name in (*self.trials(study), *self.all_transcripts(study)))
        given = [*files(paths.SEGMENTS, self.plan.runs), *self.trained(paths.CURVE)]
        return list(dict.fromkeys([*self.evidence(self.translated), *given, *made]))

    def prerequisites(self) -> list[str]:
        """What must be fetched and checked before any costly work."""
        metrics = [*self.encoder(), *self.pieces_file(), *self.word_lists()]
        data = [*files(paths.SEGMENTS, self.plan.runs), *self.bitexts(*self.plan.bitexts)]
        return [*self._preflights(), *data, *metrics]

    def checks(self) -> list[str]:
        return [*self.checks_before_training(), *self.trained(paths.PREFLIGHT)]

    def checks_before_training(self) -> list[str]:
        """A failed preflight leaves READY in place, so what waits for that names the preflights too."""
        return [paths.READY, *self._preflights()]

    def _preflights(self) -> list[str]:
        heard = [
            paths.RECORDINGS.format(study=study, direction=d) for study in self.plan.speech for d in self.spoken(study)
        ]
        fetched = sorted(self.plan.weights.keys() - self.plan.trainings.keys())
        return [*(paths.PREFLIGHT.format(model=model) for model in fetched), *heard]

    # Perturb

    def directions(self, study: str) -> list[str]:
        return list(dict.fromkeys(run.direction for run in self.plan.studies[study]))

    def test_set(self, study: str, direction: str) -> str:
        return paths.SEGMENTS.format(dataset=self.plan.studies[study][0].dataset, direction=direction)

    def choosers(self, study: str, direction: str) -> list[Run]:
        return sorted(run for run in self.plan.choosers[study] if run.direction == direction)

    def choosers_scores(self, study: str, direction: str) -> list[str]:
        return self.scores("bleu", self.choosers(study, direction))

    def speech(self, study: str, **_: str) -> settings.Speech:
        return self.plan.speech[study]

    def spoken(self, study: str) -> list[str]:
        """The directions whose sources the study has recordings of."""
        speech = self.plan.speech.get(study)
        return [d for d in self.directions(study) if speech and self.plan.direction(d).source.code == speech.language]

    def speech_archive(self, study: str, **_: str) -> list[str]:
        archive = self.speech(study).archive
        return [paths.DOWNLOADED.format(checksum=archive.checksum)] if archive else []

    def transcripts(self, study: str, direction: str) -> list[str]:
        return [paths.TRANSCRIPTS.format(study=study, direction=direction)] if direction in self.spoken(study) else []

    def all_transcripts(self, study: str) -> list[str]:
        return [paths.TRANSCRIPTS.format(study=study, direction=direction) for direction in self.spoken(study)]

    # Fallbacks

    def originals(self, study: str, direction: str) -> dict[Run, list[str]]:
        """With the metrics that tell which of their sentences are hallucinated."""
        runs = (run for run in studies.originals(self.plan, study) if run.direction == direction)
        return {run: studies.detector_metrics(self.plan, run.model) for run in runs}

    def hallucinated_inputs(self, study: str, direction: str) -> list[str]:
        originals = self.originals(study, direction)
        return self._with_scores(originals) + self.thresholds_files(self.detection_of(originals))

    def repaired(self, study: str) -> list[str]:
        if study not in self.plan.of_kind("fallback"):
            return []
        texts = (
            paths.REPAIRED_TEXT.format(study=study, **run._asdict()) for run in studies.originals(self.plan, study)
        )
        return [paths.REPAIRED.format(study=study), *texts]

    # Traits

    def runs_of(self, study: str, model: str) -> list[Run]:
        return [run for run in self.plan.studies[study] if run.model == model]

    def trait_inputs(self, study: str, model: str) -> list[str]:
        runs = self.runs_of(study, model)
        return files(paths.TRANSLATIONS, runs) + self.scores("alignment", runs) + self.word_lists()

    def traits(self, study: str) -> dict[str, str]:
        """The file of each model of a natural study."""
        runs = self.plan.studies[study] if study in self.plan.of_kind("natural") else []
        return {run.model: paths.TRAITS.format(study=study, model=run.model) for run in runs}

    def starts_from(self, study: str) -> list[str]:
        """The studies whose stored sentences it reads."""
        entry = self.plan.config.studies[study]
        return [] if entry.kind in ("resampling", "amplification") else followed(entry)

    # Trials

    def run_of(self, model: str, direction: str, dataset: str = "", study: str = "") -> Run:
        return Run(model, dataset or self.plan.studies[study][0].dataset, direction)

    def trials(self, study: str) -> list[str]:
        return [paths.TRIALS.format(study=study, **run._asdict()) for run in studies.trial_runs(self.plan, study)]

    def trial_inputs(self, study: str, model: str, direction: str) -> list[str]:
        judged = studies.resampled_runs(self.plan, study, self.run_of(model, direction, study=study))
        return [
            self.test_set(study, direction),
            *self._with_scores(dict.fromkeys(judged, studies.LEXICAL)),
            *(self.pieces_file() if judged else []),
            *self._experiment_inputs(study, model),
        ]

    def _experiment_inputs(self, study: str, model: str) -> list[str]:
        if not isinstance(self.plan.config.studies[study], Experiment):
            return []
        earlier = [paths.TRIALS.format(study=study, **run._asdict()) for run in self.estimating(study, model)]
        monolingual = self.bitexts(self.plan.monolingual.get(study))
        return [*self.training_inputs(model), *monolingual, *self.pieces_file(), *earlier]

    def estimating(self, study: str, model: str) -> list[Run]:
        """The runs on subsets, whose trials choose the pairs on which a whole model is searched."""
        found = members(self.plan.config, study) if study in self.plan.of_kind("memorisation") else {}
        subsets = [run for run in self.plan.studies[study] if found and found[run.model].variant == SUBSET]
        return [] if any(run.model == model for run in subsets) else subsets

    def largest_model(self, study: str, model: str, **_: str) -> str:
        """Of those that a job of trials loads."""
        scores = self.plan.config.studies[study].kind in studies.WITH_ENCODER
        return paths.ENCODER if scores else paths.CHECKPOINT.format(model=model)

    # Detect

    def calibration_scores(self, model: str, metric: str) -> list[str]:
        return self.scores(metric, self.plan.calibrations[model])

    def calibrating(self, model: str) -> settings.Calibrating:
        if fixed := self.plan.config.fixed_thresholds(model):
            return settings.Calibrating(model=model, rule=fixed)
        first = self.plan.config.calibration_sets(model)[0]
        return settings.Calibrating(
            model=model, rule=settings.Quantiles(quantile=first.quantile, veto_quantile=first.veto_quantile)
        )

    def study_inputs(self, study: str) -> list[str]:
        """Every file that a study's sentences and tables are made from."""
        names = [
            *self._with_scores(self.of_study[study]),
            *self.thresholds_files(self.detection(study)),
            *self.trials(study),
        ]
        names += [*self.traits(study).values(), *(paths.SENTENCES.format(study=own) for own in self.starts_from(study))]
        if "curves" in self.table_names(study):
            names += files(paths.CURVE, self.plan.studies[study])
        if study in self.plan.choosers:
            chosen = [run._replace(dataset=studies.CANDIDATES.format(study=study)) for run in self.plan.studies[study]]
            names += [*files(paths.SEGMENTS, chosen), *self.all_transcripts(study)]
        return list(dict.fromkeys(names + (self.pieces_file() if self.trials(study) else [])))

    def _with_scores(self, runs: dict[Run, list[str]]) -> list[str]:
        scores = [paths.scores(metric).format(**run._asdict()) for run, metrics in runs.items() for metric in metrics]
        made = [run for run in runs if self.plan.base(run) != run]
        return [*files(paths.SEGMENTS, made), *files(paths.TRANSLATIONS, runs), *scores]

    def thresholds_files(self, detection: settings.Detection) -> list[str]:
        return [paths.THRESHOLDS.format(model=model) for model in sorted(set(detection.thresholds_of.values()))]

    def detection(self, study: str) -> settings.Detection:
        models = dict.fromkeys(run.model for run in self.plan.studies[study])
        return self.detection_of(self.of_study[study], list(models))

    def detection_of(self, scored: dict[Run, list[str]], models: list[str] | None = None) -> settings.Detection:
        models = models or list(dict.fromkeys(run.model for run in scored))
        with_alti = {run.model for run, metrics in scored.items() if "alti" in metrics}
        judges = {model: str(self.plan.config.thresholds_of(model)) for model in models if model in with_alti}
        return settings.Detection(models=models, detector=self.plan.config.detector, thresholds_of=judges)

    # Aggregate

    def aggregation(self, study: str) -> settings.Aggregation:
        runs = self.plan.studies[study]
        scorers = {run.model: self.plan.config.scorer(run.model) for run in runs}
        return settings.Aggregation(
            resources={run.direction: self.plan.direction(run.direction).resource for run in runs},
            scorers={model: scorer for model, scorer in scorers.items() if scorer},
            seed=self.plan.config.seed,
        )

    def table_names(self, study: str) -> list[str]:
        return studies.TABLES[self.plan.config.studies[study].kind]

    def tables(self, *names: str) -> list[str]:
        """Those of some studies, or of all."""
        names = names or tuple(sorted(self.plan.studies))
        return [paths.TABLE.format(study=study, table=table) for study in names for table in self.table_names(study)]

    # Report

    def figure_names(self, study: str) -> list[str]:
        kind = self.plan.config.studies[study].kind
        return studies.FIGURES[kind] + ["check_rates"] * (kind == "natural" and self.plan.config.metrics.check)

    def figures(self, study: str) -> list[str]:
        return [
            paths.FIGURE.format(study=study, figure=name, format=suffix)
            for name in self.figure_names(study)
            for suffix in ("svg", "pdf")
        ]

    def latex(self, study: str) -> list[str]:
        names = studies.LATEX[self.plan.config.studies[study].kind]
        return [paths.LATEX.format(study=study, table=name) for name in names]

    def printed(self) -> list[str]:
        return [name for study in self.plan.studies for name in (*self.figures(study), *self.latex(study))]
