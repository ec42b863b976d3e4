"""Each rule's view of the plan: the files that a job needs, and its settings.

A method's parameters are the rule's wildcards.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from halluscope import paths, settings
from halluscope.config.schema import Flores101Dataset
from halluscope.plan import markers
from halluscope.plan.plan import Plan
from halluscope.settings import Run

TABLES = ["by_direction", "by_resource", "thresholds"]


def files(pattern: str, runs: Iterable[Run], **fixed: str) -> list[str]:
    return list(dict.fromkeys(pattern.format(**run._asdict(), **fixed) for run in runs))


class Jobs:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.cleared, self.converted = markers.cleared(plan), markers.converted(plan)
        self.embedded = markers.embedded(plan)
        self._scored_with: dict[str | None, list[Run]] = defaultdict(list)
        for run in plan.runs:
            self._scored_with[plan.scorer(run.model)].append(run)

    # Targets

    def results(self) -> list[str]:
        """The files behind the tables are named too, so that a missing one is made again."""
        results = [paths.SUMMARY, *self.tables(), paths.ENCODER, *self.pieces_file()]
        results += files(paths.SEGMENTS, self.plan.runs) + files(paths.TRANSLATIONS, self.plan.runs)
        results += (paths.CHECKPOINT.format(model=model) for model in self.plan.weights)
        for study in self.plan.studies:
            results.append(paths.SENTENCES.format(study=study))
            results += chain(*self.study_scores(study).values())
        for model in self.plan.calibrations:
            results.append(paths.THRESHOLDS.format(model=model))
            results += self.calibration_scores(model, "alti") + self.calibration_scores(model, "labse")
        return results

    def prerequisites(self) -> list[str]:
        """What must be fetched and checked before any costly work."""
        preflights = [markers.PREFLIGHT.format(model=model) for model in sorted(self.plan.weights)]
        return [*preflights, *files(paths.SEGMENTS, self.plan.runs), paths.ENCODER, *self.pieces_file()]

    # Fetch

    def origin(self, model: str) -> settings.Origin:
        return self.plan.weights[model].origin

    def archive_url(self, sha256: str) -> str:
        entries = (self._download(dataset) for dataset, _ in sorted(self.plan.parallels))
        return next(entry.url for entry in entries if entry and entry.sha256 == sha256)

    def archive(self, dataset: str, direction: str) -> list[str]:
        entry = self._download(dataset)
        return [paths.ARCHIVE.format(sha256=entry.sha256)] if entry else []

    def _download(self, dataset: str) -> Flores101Dataset | None:
        """The dataset's entry, if its files must be fetched."""
        entry = self.plan.config.datasets[dataset]
        return entry if isinstance(entry, Flores101Dataset) and not entry.path else None

    def parallel(self, dataset: str, direction: str) -> settings.Parallel:
        return self.plan.parallels[dataset, direction]

    def pieces_file(self) -> list[str]:
        return [paths.BLEU_PIECES] if self.plan.pieces else []

    # Translate

    def segments_of(self, model: str) -> list[str]:
        return files(paths.SEGMENTS, self._scored_with[model])

    def preflight(self, model: str) -> settings.Preflight:
        runs, sets = self._scored_with[model], self.plan.calibration_sets(model)
        entry, calibration = self.plan.weights[model].entry, self.plan.calibrations.get(model, [])
        return settings.Preflight(
            model=model,
            layouts={run.direction: self._layout(model, run.direction) for run in runs},
            max_length=entry.max_length,
            states_directions=entry.directions is not None,
            states_prefix=entry.prefix is not None,
            translated=[run for run in runs if run.model == model],
            calibration=calibration,
            quantiles=[sets[0].quantile, sets[0].veto_quantile] if calibration else [],
        )

    def conversion(self, key: str) -> settings.Translation:
        """A model is checked on one of its own directions."""
        return self.translation(*self.converted.missing[key])

    def conversion_inputs(self, key: str) -> dict[str, str]:
        run = self.converted.missing[key]._asdict()
        return {"checkpoint": paths.CHECKPOINT.format_map(run), "segments": paths.SEGMENTS.format_map(run)}

    def translation(self, model: str, dataset: str, direction: str) -> settings.Translation:
        return settings.Translation(
            run=Run(model, dataset, direction),
            layout=self._layout(model, direction),
            decoding=self.plan.weights[model].decoding,
        )

    def imported(self, model: str, dataset: str, direction: str) -> settings.Imported:
        run, scorer = Run(model, dataset, direction), self.plan.scorer(model)
        layout = self._layout(scorer, direction) if scorer else None
        return settings.Imported(run=run, digest=self.plan.imported[run], layout=layout)

    def _layout(self, model: str, direction: str) -> settings.Layout:
        return self.plan.weights[model].layout(self.plan.directions[direction])

    # Score

    def scorer_checkpoint(self, model: str, **_: str) -> list[str]:
        scorer = self.plan.scorer(model)
        return [paths.CHECKPOINT.format(model=scorer)] if scorer else []

    def bleu_tokenizer(self, direction: str, **_: str) -> str:
        default = self.plan.pieces.name if self.plan.pieces else self.plan.config.metrics.bleu_tokenizer
        return self.plan.tokenizer_into.get(self.plan.directions[direction].target.code, default)

    def tng(self, direction: str, **_: str) -> settings.Tng:
        source, target = self.plan.directions[direction]
        n = self.plan.config.detector.tng_n
        return settings.Tng(n=n, source_word_length=source.word_length, target_word_length=target.word_length)

    def sources_to_embed(self, key: str) -> str:
        return paths.SEGMENTS.format_map(self.embedded.missing[key]._asdict())

    def alti(self, model: str, dataset: str, direction: str) -> settings.Alti:
        entry = self.plan.weights[str(self.plan.scorer(model))].entry
        return settings.Alti(
            run=Run(model, dataset, direction),
            precision=settings.torch_precision(entry.precision),
            skip_tag_row=entry.skip_tag_row,
        )

    # Detect

    def calibration_scores(self, model: str, metric: str) -> list[str]:
        return files(paths.SCORES, self.plan.calibrations[model], metric=metric)

    def calibrating(self, model: str) -> settings.Calibrating:
        if fixed := self.plan.config.models[model].thresholds:
            return settings.Calibrating(model=model, rule=fixed)
        first = self.plan.calibration_sets(model)[0]
        return settings.Calibrating(
            model=model, rule=settings.Quantiles(quantile=first.quantile, veto_quantile=first.veto_quantile)
        )

    def study_translations(self, study: str) -> list[str]:
        return files(paths.TRANSLATIONS, self.plan.studies[study])

    def study_scores(self, study: str) -> dict[str, list[str]]:
        runs = self.plan.studies[study]
        scores = {metric: files(paths.SCORES, runs, metric=metric) for metric in ("bleu", "chrf", "tng", "labse")}
        with_alti = [run for run in runs if self.plan.scorer(run.model)]
        return scores | {"alti": files(paths.SCORES, with_alti, metric="alti")}

    def study_thresholds(self, study: str) -> list[str]:
        judges = self.detection(study).thresholds_of.values()
        return [paths.THRESHOLDS.format(model=model) for model in sorted(set(judges))]

    def detection(self, study: str) -> settings.Detection:
        models = dict.fromkeys(run.model for run in self.plan.studies[study])
        judges = {model: judge for model in models if (judge := self.plan.thresholds_of(model))}
        return settings.Detection(models=list(models), detector=self.plan.config.detector, thresholds_of=judges)

    # Aggregate

    def aggregation(self, study: str) -> settings.Aggregation:
        runs = self.plan.studies[study]
        scorers = {run.model: self.plan.scorer(run.model) for run in runs}
        return settings.Aggregation(
            resources={run.direction: self.plan.directions[run.direction].resource for run in runs},
            scorers={model: scorer for model, scorer in scorers.items() if scorer},
            seed=self.plan.config.seed,
        )

    def tables(self) -> list[str]:
        return [paths.TABLE.format(study=study, table=table) for study in sorted(self.plan.studies) for table in TABLES]

    def summary(self) -> settings.Summary:
        return settings.Summary(note=self.plan.config.note, left_out=self.plan.left_out)
