"""The part of `Jobs` that fetches, translates and scores. Studies share these jobs."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from halluscope import paths, settings
from halluscope.config.models import CausalModel, ChatModel
from halluscope.plan import studies
from halluscope.plan.models import prompt
from halluscope.plan.plan import Plan
from halluscope.settings import Run

NEURAL = ["labse", "alti", "comet", "cometkiwi", "alignment"]
METRICS = [*studies.LEXICAL, *NEURAL]


def files(pattern: str, runs: Iterable[Run]) -> list[str]:
    return list(dict.fromkeys(pattern.format(**run._asdict()) for run in runs))


class RunJobs:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.of_study = {study: studies.scored_runs(plan, study) for study in plan.studies}
        needs = [{run: studies.neural_metrics(plan, run.model) for run in runs} for runs in plan.calibrations.values()]
        self._metrics: dict[Run, set[str]] = defaultdict(set)
        for run, metrics in chain(*(scored.items() for scored in (*self.of_study.values(), *needs))):
            self._metrics[run].update(metrics)
        self.translated = sorted(self._metrics)
        """The runs that have a file of translations."""
        self._scored_with: dict[str, list[Run]] = defaultdict(list)
        for run in plan.runs:
            self._scored_with[plan.config.scorer(run.model) or run.model].append(run)

    # Fetch

    def origin(self, model: str) -> settings.Origin:
        return self.plan.weights[model]

    def encoder(self) -> list[str]:
        """The manifests of the metrics' models."""
        return [paths.ENCODER] * bool(self.plan.encoder) + [
            paths.COMET.format(metric=name) for name in self.plan.comets
        ]

    def checkpoints(self) -> list[str]:
        recognisers = [paths.RECOGNISER.format(study=study) for study in sorted(self.plan.speech)]
        return [
            *(paths.CHECKPOINT.format(model=model) for model in sorted(self.plan.weights)),
            *self.encoder(),
            *recognisers,
        ]

    def fetched_checkpoints(self) -> list[str]:
        trained = {paths.CHECKPOINT.format(model=model) for model in self.plan.trainings}
        return [name for name in self.checkpoints() if name not in trained]

    def archive(self, checksum: str) -> settings.Archive:
        return settings.Archive(url=self.plan.archives[checksum], checksum=checksum)

    def downloaded(self, dataset: str, direction: str) -> list[str]:
        checksum = self.parallel(dataset, direction).archive
        return [paths.DOWNLOADED.format(checksum=checksum)] if checksum else []

    def parallel(self, dataset: str, direction: str) -> settings.Parallel:
        return self.plan.data[dataset][direction]

    def pieces_file(self) -> list[str]:
        return [paths.BLEU_PIECES] if self.plan.pieces else []

    def word_lists(self) -> list[str]:
        return [paths.WORD_LISTS] if self.plan.word_lists else []

    # Train

    def bitexts(self, *keys: str | None) -> list[str]:
        return [paths.BITEXT.format(key=key) for key in keys if key]

    def training_inputs(self, model: str) -> list[str]:
        training = self.plan.trainings[model]
        return [*self.bitexts(training.corpus, training.unrelated), paths.VOCABULARY.format(key=training.vocabulary)]

    def trained(self, pattern: str) -> list[str]:
        return [pattern.format(model=model) for model in sorted(self.plan.trainings)]

    # Translate

    def scored_with(self, model: str) -> list[Run]:
        """A model's own runs, and those of the files that it scores."""
        return self._scored_with[model]

    def translating(self, model: str) -> list[Run]:
        """A model's runs, but those in which it only continues texts."""
        plan = self.plan
        groups = [runs for study, runs in plan.studies.items() if study not in plan.of_kind("extractability")]
        return sorted({run for run in chain(*groups, *plan.choosers.values()) if run.model == model})

    def segments_of(self, model: str) -> list[str]:
        return files(paths.SEGMENTS, self._scored_with[model])

    def preflight(self, model: str) -> settings.Preflight:
        runs, sets = self._scored_with[model], self.plan.config.calibration_sets(model)
        entry, calibration = self.plan.entry(model), self.plan.calibrations.get(model, [])
        return settings.Preflight(
            model=model,
            layouts=self.plan.layouts.get(model, {}),
            max_length=entry.max_length,
            states_directions=entry.directions is not None or model in self.plan.trainings,
            states_prefix=entry.prefix is not None,
            translated=[run for run in runs if run.model == model],
            calibration=calibration,
            quantiles=[sets[0].quantile, sets[0].veto_quantile] if calibration else [],
        )

    def translation(
        self, model: str, dataset: str, direction: str
    ) -> settings.Translation | settings.Generation | settings.Chat:
        plan, run, entry = self.plan, Run(model, dataset, direction), self.plan.config.models[model]
        if isinstance(entry, ChatModel):
            asked = prompt(entry, plan.direction(direction))
            return settings.Chat(
                run=run, server=entry.server, model=entry.source, prompt=asked, parameters=entry.parameters
            )
        if isinstance(entry, CausalModel):
            return settings.Generation(
                run=run,
                prompt=prompt(entry, plan.direction(direction)),
                decoding=plan.decoding(model),
                seed=plan.config.seed if entry.temperature else None,
                **entry.model_dump(
                    include={"chat_template", "template_options", "temperature", "repetition_penalty", "stop"}
                ),
            )
        return settings.Translation(run=run, layout=plan.layouts[model][direction], decoding=plan.decoding(model))

    def imported(self, model: str, dataset: str, direction: str) -> settings.Imported:
        run = Run(model, dataset, direction)
        return settings.Imported(
            run=run,
            digest=self.plan.imported[str(self.plan.base(run))],
            layout=self.plan.layout(run),
            limited=bool(self.plan.parallel(run).limit),
        )

    def whole_set(self, model: str, dataset: str, direction: str) -> list[str]:
        return files(paths.SEGMENTS, [self.plan.base(Run(model, dataset, direction))])

    # Score

    def metrics(self, run: Run) -> list[str]:
        """A run that only calibrates needs no reference-based score, and one that only chooses candidates no other."""
        return [metric for metric in METRICS if metric in self._metrics.get(run, ())]

    def scores(self, metric: str, runs: Iterable[Run]) -> list[str]:
        return files(paths.scores(metric), (run for run in runs if metric in self.metrics(run)))

    def only_under(self, dataset: str, **_: str) -> float | None:
        """Of perturbed sources' translations, only those with a BLEU under this get neural scores."""
        study, _at, made = dataset.partition("@")
        return self.plan.perturbation(study).hallucination_bleu if made == "perturbed" else None

    def sifting_scores(self, model: str, dataset: str, direction: str, **_: str) -> list[str]:
        return [] if self.only_under(dataset) is None else self.scores("bleu", [Run(model, dataset, direction)])

    def scorer_checkpoint(self, model: str, **_: str) -> list[str]:
        scorer = self.plan.config.scorer(model)
        return [paths.CHECKPOINT.format(model=scorer)] if scorer else []

    def lexical(self, direction: str, **_: str) -> settings.Lexical:
        plan, (source, target) = self.plan, self.plan.direction(direction)
        default = plan.pieces.name if plan.pieces else plan.config.metrics.bleu_tokenizer
        lengths = {"source_word_length": source.word_length, "target_word_length": target.word_length}
        return settings.Lexical(
            bleu_tokenizer=target.entry_in(plan.tokenizer_into) or default,
            tng=settings.Tng(n=plan.config.detector.tng_n, **lengths),
        )

    def alti(self, model: str, dataset: str, direction: str) -> settings.Alti:
        entry = self.plan.entry(str(self.plan.config.scorer(model)))
        return settings.Alti(
            run=Run(model, dataset, direction),
            precision=settings.torch_precision(entry.precision),
            skip_tag_row=entry.skip_tag_row,
        )
