"""The kinds of study. Each joins the stages into its own sentences, tables and summary."""

from halluscope.aggregate.display import Table, listed, table
from halluscope.console import wrapped
from halluscope.plan.jobs import Jobs
from halluscope.plugins import supplied
from halluscope.results import Results
from halluscope.studies.contrast import Contrast
from halluscope.studies.extractability import Extractability
from halluscope.studies.fallback import Fallback
from halluscope.studies.natural import Natural
from halluscope.studies.perturbation import Perturbation
from halluscope.studies.resampling import Resampling
from halluscope.studies.search import TokenSearch
from halluscope.studies.study import AnyStudy

KINDS: dict[str, type[AnyStudy]] = {
    "natural": Natural,
    "perturbation": Perturbation,
    "contrast": Contrast,
    "fallback": Fallback,
    "resampling": Resampling,
    "lee": TokenSearch,
    "raunak": TokenSearch,
    "extractability": Extractability,
}


def open_study(jobs: Jobs, results: Results, name: str) -> AnyStudy:
    kind = jobs.plan.config.studies[name].kind
    study: type[AnyStudy] = KINDS.get(kind) or supplied(kind)
    return study(jobs, results, name)


def summarise(jobs: Jobs, results: Results) -> str:
    config = jobs.plan.config
    parts: list[str] = []
    for name, left_out in sorted(jobs.plan.left_out.items()):
        for part in open_study(jobs, results, name).summary():
            if isinstance(part, Table):
                parts += f"Study {name}: {part.title}", table(part.rows, part.show, part.file, part.names)
            else:
                parts.append(part)
        if left_out:
            parts.append(
                wrapped(f"Left out as unsupported: {listed([f'{run.model} {run.direction}' for run in left_out])}.")
            )
    natural = any(study.kind == "natural" for study in config.studies.values())
    both = " A sentence can be both oscillatory and detached." if natural else ""
    parts += map(wrapped, filter(None, [f"Rates are in per cent, with 95% intervals.{both}", config.note]))
    return "\n\n".join(parts) + "\n"
