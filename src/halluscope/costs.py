"""What a dry run says of the work that costs money, or far more time than its number of jobs suggests."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from halluscope import paths
from halluscope.config.experiments import VariantsStudy
from halluscope.config.studies import LeeStudy, RaunakStudy, ResamplingStudy
from halluscope.console import wrapped
from halluscope.plan import sizes
from halluscope.plan.jobs import Jobs
from halluscope.plan.studies import trial_runs
from halluscope.settings import Chat, Run
lazy from halluscope.chat.model import Server
lazy from halluscope.fetch.segments import read_segments
lazy from halluscope.tables import read_table


def print_costs(jobs: Jobs, to_make: Collection[str]) -> None:
    """`to_make` are the files that the run would write."""
    if lines := [*_requests(jobs, to_make), *_searches(jobs, to_make)]:
        print("\nCost:", *(wrapped(line, "  ") for line in lines), sep="\n")


def _requests(jobs: Jobs, to_make: Collection[str]) -> Iterator[str]:
    plan, chats = jobs.plan, jobs.plan.models("chat")
    known: dict[str, set[tuple[str, str]]] = defaultdict(set)
    most: Counter[str] = Counter()
    resampled: dict[str, dict[str, None]] = defaultdict(dict)
    for run in jobs.translated:
        if run.model in chats and paths.TRANSLATIONS.format(**run._asdict()) in to_make:
            keys = _unanswered(jobs, run, to_make)
            known[run.model] |= {(run.direction, key) for key in keys or ()}
            most[run.model] += sizes.most_segments(plan, run) if keys is None else 0
    for study, run in _trials(jobs, to_make):
        if isinstance(entry := plan.config.studies[study], ResamplingStudy):
            resampled[run.model][f"up to {entry.samples} for each hallucination in {entry.study}"] = None
        else:
            most[run.model] += sizes.most_trials(plan, study, run)
    for model in chats:
        if model in known or model in most or model in resampled:
            sure, unsure = len(known[model]), most[model]
            count = (
                f"{sure:,} requests"
                if not unsure
                else f"{sure:,} to {sure + unsure:,} requests"
                if sure
                else f"up to {unsure:,} requests"
            )
            yield f"{model}: {', and '.join([f'{count} to {plan.chat(model).server}', *resampled[model]])}."


def _unanswered(jobs: Jobs, run: Run, to_make: Collection[str]) -> set[str] | None:
    """None if the run's sources are not known yet."""
    if (name := paths.SEGMENTS.format(**run._asdict())) not in to_make:
        segments = read_table(Path(name))
    elif jobs.plan.base(run) == run and not (own := jobs.plan.parallel(run)).fetched and own.layout != "bitext":
        segments = read_segments(own, None)
    else:
        return None
    settings = jobs.translation(*run)
    assert isinstance(settings, Chat)
    return Server(settings, jobs.plan.chat(run.model)).unanswered(segments["source"].to_list())


def _searches(jobs: Jobs, to_make: Collection[str]) -> Iterator[str]:
    runs = defaultdict(list)
    for study, run in _trials(jobs, to_make):
        runs[study].append(run)
    for study, due in runs.items():
        if isinstance(entry := jobs.plan.config.studies[study], LeeStudy | RaunakStudy | VariantsStudy):
            sentences = sum(sizes.searched_sentences(jobs.plan, entry, run) for run in due)
            each = sizes.insertions_a_sentence(entry)
            yield (
                f"{study}: up to about {sentences * (1 + each):,} translations, less those that are stored: "
                f"{each:,} insertions in each of {sentences:,} sentences. `sample` sets how many sentences a run has."
            )


def _trials(jobs: Jobs, to_make: Collection[str]) -> Iterator[tuple[str, Run]]:
    for study in jobs.plan.studies:
        runs = zip(trial_runs(jobs.plan, study), jobs.trials(study), strict=True)
        yield from ((study, run) for run, name in runs if name in to_make)
