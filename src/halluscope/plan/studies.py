"""What each kind of study needs computed.

A perturbation or fallback study makes datasets of its own, which are translated and scored like any other.
The kinds that ask a model question by question have one file of trials for each model and direction.
"""

from halluscope.config.experiments import VariantsStudy
from halluscope.config.studies import ContrastStudy, FallbackStudy, NaturalStudy, PerturbationStudy, ResamplingStudy
from halluscope.plan.plan import Plan
from halluscope.settings import Run

LEXICAL = ["bleu", "chrf", "tng"]
SEARCH_TABLES = ["by_direction", "by_insertion", "by_kind"]
TABLES = {
    "natural": ["by_direction", "by_resource", "by_side", "traits", "alti", "correlations", "thresholds", "paper"],
    "fallback": ["by_direction", "by_kind", "by_resource", "repairs", "thresholds"],
    "contrast": ["by_direction", "by_resource", "paper"],
    "perturbation": [
        "by_direction",
        "by_resource",
        "by_perturbation",
        "by_kind",
        "by_model",
        "candidates",
        "thresholds",
        "paper",
    ],
    "resampling": ["by_direction", "by_samples"],
    "lee": SEARCH_TABLES,
    "raunak": SEARCH_TABLES,
    "extractability": ["by_language", "paper"],
    "variants": ["by_variant", "variant_insertions", *SEARCH_TABLES, "curves"],
    "noise": ["by_pattern", "bleu", "by_member", "curves"],
    "amplification": ["by_method", "by_member"],
    "memorisation": ["by_value", "by_member", "values", "curves"],
}
SEARCH_FIGURES = ["rates", "insertions", "oscillations"]
FIGURES = {
    "natural": ["rates", "levels", "oscillations", "oscillatory_rates", "alti"],
    "fallback": ["reversals", "quality", "fallback_oscillations"],
    "contrast": ["differences"],
    "perturbation": ["rates", "levels", "oscillations"],
    "resampling": ["samples"],
    "lee": SEARCH_FIGURES,
    "raunak": SEARCH_FIGURES,
    "extractability": ["extractable"],
    "variants": ["variant_rates", "variant_bleu", "variant_insertions", "curves"],
    "noise": ["pattern_rates", "pattern_bleu", "curves"],
    "amplification": ["amplified"],
    "memorisation": ["derailed", "curves"],
}
LATEX = {
    "natural": ["by_resource", "by_side", "by_direction"],
    "fallback": ["by_kind"],
    "contrast": ["by_resource"],
    "perturbation": ["by_resource", "by_direction"],
    "resampling": ["by_samples"],
    "lee": ["by_direction"],
    "raunak": ["by_direction"],
    "extractability": ["by_language"],
    "variants": ["by_variant"],
    "noise": ["by_pattern"],
    "amplification": ["by_method"],
    "memorisation": ["by_value"],
}
WITH_ENCODER = ["noise", "amplification"]  # Their trials score their own translations.
CANDIDATES, PERTURBED, HALLUCINATED = "{study}@candidates", "{study}@perturbed", "{study}@hallucinated"


def neural_metrics(plan: Plan, model: str) -> list[str]:
    """Those of the detector of detached hallucinations, and its veto."""
    return ["labse", *(["alti"] if plan.config.scorer(model) else []), *(plan.comets.keys() & {"cometkiwi"})]


def detector_metrics(plan: Plan, model: str) -> list[str]:
    """All that a model's verdicts rest on."""
    return LEXICAL + (neural_metrics(plan, model) if plan.config.scorer(model) else [])


def originals(plan: Plan, study: str) -> list[Run]:
    """The runs whose hallucinations a fallback study hands on."""
    entry = plan.fallback(study)
    return [run for run in plan.studies[entry.study] if run.model in (entry.originals or [run.model])]


def fallback_run(plan: Plan, study: str, run: Run) -> Run:
    """A model of the first study has its translations. Any other translates only the hallucinated sentences."""
    has_all = run in plan.studies[plan.fallback(study).study]
    return run if has_all else run._replace(dataset=HALLUCINATED.format(study=study))


def perturbed_run(study: str, run: Run) -> Run:
    return run._replace(dataset=PERTURBED.format(study=study))


def original_run(plan: Plan, study: str, run: Run) -> Run:
    """Where a model's unperturbed translations are. One that does not choose the candidates translates only them."""
    return run if run in plan.choosers[study] else run._replace(dataset=CANDIDATES.format(study=study))


def is_calibrated(plan: Plan, model: str) -> bool:
    return plan.config.thresholds_of(model) in plan.calibrations


def scored_runs(plan: Plan, study: str) -> dict[Run, list[str]]:
    """The translations that a study's verdicts rest on, each with its metrics."""
    entry, runs = plan.config.studies[study], plan.studies[study]
    quality = [*plan.comets.keys() & {"comet"}]
    if isinstance(entry, NaturalStudy):
        check = ["alignment"] * plan.config.metrics.check
        return {run: LEXICAL + neural_metrics(plan, run.model) + quality + check for run in runs}
    if isinstance(entry, FallbackStudy):
        return {fallback_run(plan, study, run): detector_metrics(plan, run.model) + quality for run in runs}
    if isinstance(entry, VariantsStudy):
        return dict.fromkeys(runs, LEXICAL)
    if isinstance(entry, PerturbationStudy):
        scored = dict.fromkeys([*plan.choosers[study], *(original_run(plan, study, run) for run in runs)], LEXICAL)
        for run in runs:
            neural = neural_metrics(plan, run.model) if is_calibrated(plan, run.model) else []
            scored[perturbed_run(study, run)] = LEXICAL + neural
        return scored
    return {own: LEXICAL for run in runs for own in resampled_runs(plan, study, run)}


def resampled_runs(plan: Plan, study: str, run: Run) -> list[Run]:
    """The translations that tell which of a model's rows a resampling study draws again."""
    entry = plan.config.studies[study]
    if not isinstance(entry, ResamplingStudy):
        return []
    return [original_run(plan, entry.study, run), perturbed_run(entry.study, run)]


def trial_runs(plan: Plan, study: str) -> list[Run]:
    translating = NaturalStudy | PerturbationStudy | FallbackStudy | ContrastStudy
    return [] if isinstance(plan.config.studies[study], translating) else plan.studies[study]


def new_sides(plan: Plan, study: str, run: Run) -> list[str]:
    """Which of a run's source and reference no earlier direction of its model has had, so that none is asked twice."""

    def sides(other: Run) -> dict[str, object]:
        parallel, (source, target) = plan.parallel(other), other.direction.split("-")
        if parallel.layout in ("tico19", "tmx", "wmt24pp"):  # Each language's file has the English again.
            return {"source": source, "reference": target}
        return {"source": (source, parallel.sources), "reference": (target, parallel.references)}

    runs = plan.studies[study]
    seen = [files for other in runs[: runs.index(run)] if other.model == run.model for files in sides(other).values()]
    return [side for side, files in sides(run).items() if files not in seen]
