"""Each rule's view of the plan: the files that a job needs, and its settings.

A method's parameters are the rule's wildcards.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from halluscope import paths, settings
from halluscope.config.schema import Flores101Dataset
from halluscope.plan.plan import Plan
from halluscope.settings import Run

METRICS = ["bleu", "chrf", "tng", "labse", "alti"]
TABLES = ["by_direction", "by_resource", "thresholds"]


def files(pattern: str, runs: Iterable[Run]) -> list[str]:
    return list(dict.fromkeys(pattern.format(**run._asdict()) for run in runs))


class Jobs:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._in_studies = set(chain(*plan.studies.values()))
        self._scored_with: dict[str | None, list[Run]] = defaultdict(list)
        for run in plan.runs:
            self._scored_with[plan.config.scorer(run.model)].append(run)

    # Targets

    def results(self) -> list[str]:
        """Every file under results/ but the provenance. They are all named, so that a missing one is made again."""
        results = [*self.evidence(self.plan.runs), *self.checkpoints(), *self.tables(), paths.SUMMARY]
        results += (paths.THRESHOLDS.format(model=model) for model in self.plan.calibrations)
        for study in self.plan.studies:
            results += [paths.SENTENCES.format(study=study), *chain(*self.study_scores(study).values())]
        return sorted(set(results))

    def evidence(self, runs: Sequence[Run]) -> list[str]:
        """The results that the others are computed from, and that only the models and data could make again."""
        texts = files(paths.SEGMENTS, runs) + files(paths.TRANSLATIONS, runs)
        return texts + self.scores("labse", runs) + self.scores("alti", runs) + self.pieces_file()

    def prerequisites(self) -> list[str]:
        """What must be fetched and checked before any costly work."""
        return [*self._preflights(), *files(paths.SEGMENTS, self.plan.runs), paths.ENCODER, *self.pieces_file()]

    def checks(self) -> list[str]:
        """A failed preflight leaves READY in place, so what waits for that names the preflights too."""
        return [paths.READY, *self._preflights()]

    def _preflights(self) -> list[str]:
        return [paths.PREFLIGHT.format(model=model) for model in sorted(self.plan.weights)]

    # Fetch

    def origin(self, model: str) -> settings.Origin:
        return self.plan.weights[model]

    def checkpoints(self) -> list[str]:
        return [*(paths.CHECKPOINT.format(model=model) for model in sorted(self.plan.weights)), paths.ENCODER]

    def archive(self, sha256: str) -> settings.Archive:
        entries = map(self._download, sorted(self.plan.data))
        return next(settings.Archive(url=e.url, sha256=sha256) for e in entries if e and e.sha256 == sha256)

    def downloaded(self, dataset: str, **_: str) -> list[str]:
        entry = self._download(dataset)
        return [paths.DOWNLOADED.format(sha256=entry.sha256)] if entry else []

    def _download(self, dataset: str) -> Flores101Dataset | None:
        """The dataset's entry, if its files must be fetched."""
        entry = self.plan.config.datasets[dataset]
        return entry if isinstance(entry, Flores101Dataset) and not entry.path else None

    def parallel(self, dataset: str, direction: str) -> settings.Parallel:
        return self.plan.data[dataset][direction]

    def pieces_file(self) -> list[str]:
        return [paths.BLEU_PIECES] if self.plan.pieces else []

    # Translate

    def scored_with(self, model: str) -> list[Run]:
        return self._scored_with[model]

    def segments_of(self, model: str) -> list[str]:
        return files(paths.SEGMENTS, self._scored_with[model])

    def preflight(self, model: str) -> settings.Preflight:
        runs, sets = self._scored_with[model], self.plan.config.calibration_sets(model)
        entry, calibration = self.plan.entry(model), self.plan.calibrations.get(model, [])
        return settings.Preflight(
            model=model,
            layouts=self.plan.layouts.get(model, {}),
            max_length=entry.max_length,
            states_directions=entry.directions is not None,
            states_prefix=entry.prefix is not None,
            translated=[run for run in runs if run.model == model],
            calibration=calibration,
            quantiles=[sets[0].quantile, sets[0].veto_quantile] if calibration else [],
        )

    def translation(self, model: str, dataset: str, direction: str) -> settings.Translation:
        return settings.Translation(
            run=Run(model, dataset, direction),
            layout=self.plan.layouts[model][direction],
            decoding=self.plan.decoding(model),
        )

    def imported(self, model: str, dataset: str, direction: str) -> settings.Imported:
        run = Run(model, dataset, direction)
        return settings.Imported(run=run, digest=self.plan.imported[str(run)], layout=self.plan.layout(run))

    # Score

    def metrics(self, run: Run) -> list[str]:
        """A run that only calibrates needs no reference-based score."""
        lexical = ["bleu", "chrf", "tng"] if run in self._in_studies else []
        return [*lexical, "labse", *(["alti"] if self.plan.config.scorer(run.model) else [])]

    def scores(self, metric: str, runs: Iterable[Run]) -> list[str]:
        return files(paths.scores(metric), (run for run in runs if metric in self.metrics(run)))

    def scorer_checkpoint(self, model: str, **_: str) -> list[str]:
        scorer = self.plan.config.scorer(model)
        return [paths.CHECKPOINT.format(model=scorer)] if scorer else []

    def lexical(self, direction: str, **_: str) -> settings.Lexical:
        plan, (source, target) = self.plan, self.plan.direction(direction)
        default = plan.pieces.name if plan.pieces else plan.config.metrics.bleu_tokenizer
        lengths = {"source_word_length": source.word_length, "target_word_length": target.word_length}
        return settings.Lexical(
            bleu_tokenizer=plan.tokenizer_into.get(target.code, default),
            tng=settings.Tng(n=plan.config.detector.tng_n, **lengths),
        )

    def alti(self, model: str, dataset: str, direction: str) -> settings.Alti:
        entry = self.plan.entry(str(self.plan.config.scorer(model)))
        return settings.Alti(
            run=Run(model, dataset, direction),
            precision=settings.torch_precision(entry.precision),
            skip_tag_row=entry.skip_tag_row,
        )

    # Detect

    def calibration_scores(self, model: str, metric: str) -> list[str]:
        return self.scores(metric, self.plan.calibrations[model])

    def calibrating(self, model: str) -> settings.Calibrating:
        if fixed := self.plan.config.models[model].thresholds:
            return settings.Calibrating(model=model, rule=fixed)
        first = self.plan.config.calibration_sets(model)[0]
        return settings.Calibrating(
            model=model, rule=settings.Quantiles(quantile=first.quantile, veto_quantile=first.veto_quantile)
        )

    def study_translations(self, study: str) -> list[str]:
        return files(paths.TRANSLATIONS, self.plan.studies[study])

    def study_scores(self, study: str) -> dict[str, list[str]]:
        return {metric: self.scores(metric, self.plan.studies[study]) for metric in METRICS}

    def study_thresholds(self, study: str) -> list[str]:
        judges = self.detection(study).thresholds_of.values()
        return [paths.THRESHOLDS.format(model=model) for model in sorted(set(judges))]

    def detection(self, study: str) -> settings.Detection:
        models = dict.fromkeys(run.model for run in self.plan.studies[study])
        judges = {model: judge for model in models if (judge := self.plan.config.thresholds_of(model))}
        return settings.Detection(models=list(models), detector=self.plan.config.detector, thresholds_of=judges)

    # Aggregate

    def aggregation(self, study: str) -> settings.Aggregation:
        runs = self.plan.studies[study]
        scorers = {run.model: self.plan.config.scorer(run.model) for run in runs}
        return settings.Aggregation(
            resources={run.direction: self.plan.direction(run.direction).resource for run in runs},
            scorers={model: scorer for model, scorer in scorers.items() if scorer},
            seed=self.plan.config.seed,
        )

    def tables(self) -> list[str]:
        return [paths.TABLE.format(study=study, table=table) for study in sorted(self.plan.studies) for table in TABLES]

    def summary(self) -> settings.Summary:
        return settings.Summary(note=self.plan.config.note, left_out=dict(sorted(self.plan.left_out.items())))
