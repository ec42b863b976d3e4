"""A digest of everything that decides each result, back to the data and the weights.

It is a parameter of the result's rule. File times would not do: once the folder of an unfinished run has
been copied or touched, they no longer tell which scores are older than their translations.
"""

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

    def lexical(self, model: str, dataset: str, direction: str) -> str:
        translations = self.translations(model, dataset, direction)
        return self._digest("lexical", translations, self._jobs.lexical(direction), self._plan.pieces)

    def labse(self, model: str, dataset: str, direction: str) -> str:
        return self._digest("labse", self.translations(model, dataset, direction), self._plan.encoder)

    def alti(self, model: str, dataset: str, direction: str) -> str:
        run = Run(model, dataset, direction)
        return self._digest("alti", self._translations[run], self._jobs.alti(*run))

    def neural_scores(self, run: Run) -> dict[str, str]:
        return {"labse": self.labse(*run)} | ({"alti": self.alti(*run)} if "alti" in self._jobs.metrics(run) else {})

    def thresholds(self, model: str) -> str:
        scores = [self.neural_scores(run) for run in self._plan.calibrations[model]]
        return self._digest("detect", self._jobs.calibrating(model), scores)

    def sentences(self, study: str) -> str:
        settings = self._jobs.detection(study)
        thresholds = [self.thresholds(model) for model in settings.thresholds_of.values()]
        scores = [[self.lexical(*run), self.neural_scores(run)] for run in self._plan.studies[study]]
        return self._digest("detect", settings, thresholds, scores)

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

    def _digest(self, stage: str, *parts: object) -> str:
        return value_digest([stage, self._plan.stage_versions[stage], *parts])[:24]
