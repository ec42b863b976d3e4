"""A digest of everything that decides each result, back to the data and the weights.

It is a parameter of the result's rule. File times would not do: once the folder of an unfinished run has
been copied or touched, they no longer tell which scores are older than their translations.
"""

from collections.abc import Iterable

from halluscope.files import value_digest
from halluscope.plan.jobs import Jobs
from halluscope.settings import Run


class Identities:
    """A method's parameters are the rule's wildcards."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs, self._plan = jobs, jobs.plan
        self._translations = {run: self._translation(run) for run in jobs.plan.runs}

    def segments(self, dataset: str, direction: str) -> str:
        return self._digest("segments", self._jobs.parallel(dataset, direction), self._jobs.downloaded(dataset))

    def preflight(self, model: str) -> str:
        return self._digest("preflight", [self._translations[run] for run in self._jobs.scored_with(model)])

    def translations(self, model: str, dataset: str, direction: str) -> str:
        return self._translations[Run(model, dataset, direction)]

    def scores(self, metric: str, model: str, dataset: str, direction: str) -> str:
        own: object = None
        match metric:
            case "bleu":
                own = [self._jobs.bleu_tokenizer(direction), self._plan.pieces]
            case "tng":
                own = self._jobs.tng(direction)
            case "labse":
                own = self._plan.encoder
            case "alti":
                own = self._jobs.alti(model, dataset, direction)
        return self._digest(metric, self.translations(model, dataset, direction), own)

    def thresholds(self, model: str) -> str:
        scores = self._scores(self._plan.calibrations[model], only=("alti", "labse"))
        return self._digest("detect", self._jobs.calibrating(model), scores)

    def sentences(self, study: str) -> str:
        settings = self._jobs.detection(study)
        thresholds = [self.thresholds(model) for model in settings.thresholds_of.values()]
        return self._digest("detect", settings, thresholds, self._scores(self._plan.studies[study]))

    def tables(self, study: str) -> str:
        return self._digest("aggregate", self._jobs.aggregation(study), self.sentences(study))

    def summary(self) -> str:
        return self._digest("aggregate", [self.tables(study) for study in sorted(self._plan.studies)])

    def _translation(self, run: Run) -> str:
        plan = self._plan
        made = plan.imported.get(str(run)) or [plan.decoding(run.model), plan.stage_versions["convert"]]
        weights = plan.weights.get(plan.config.scorer(run.model) or "")
        return self._digest(
            "translate", run, self.segments(run.dataset, run.direction), weights, plan.layout(run), made
        )

    def _scores(self, runs: Iterable[Run], only: tuple[str, ...] = ()) -> list[str]:
        metrics = ((metric, run) for run in runs for metric in self._jobs.metrics(run))
        return [self.scores(metric, *run) for metric, run in metrics if not only or metric in only]

    def _digest(self, stage: str, *parts: object) -> str:
        return value_digest([stage, self._plan.stage_versions[stage], *parts])[:24]
