"""How many texts a job has at most, as far as the plan can tell."""

from fractions import Fraction

from halluscope.config.experiments import AmplificationStudy, MemorisationStudy, NoiseStudy
from halluscope.config.studies import ExtractabilityStudy, ResamplingStudy, Search
from halluscope.plan.plan import Plan
from halluscope.plan.studies import new_sides, perturbed_run
from halluscope.settings import Run

PUNCTUATION_TOKENS = 25  # About as many as a corpus has


def most_candidates(sentences: int, share: float) -> int:
    """The share is of the whole test set, and not of the eligible sentences."""
    return int(sentences * Fraction(str(share)))


def most_segments(plan: Plan, run: Run) -> int:
    size, (study, _, made) = plan.parallel(run).size, run.dataset.partition("@")
    if made not in ("candidates", "perturbed"):
        return size
    entry = plan.perturbation(study)
    return most_candidates(size, entry.candidate_share) * (len(entry.all_perturbations) if made == "perturbed" else 1)


def searched_sentences(plan: Plan, search: Search, run: Run) -> int:
    size = plan.parallel(run).size
    return min(size, search.sample or size)


def insertions_a_sentence(search: Search) -> int:
    sizes = [PUNCTUATION_TOKENS if pool == "punctuation" else search.pool_size for pool in set(search.pools)]
    return sum(min(size, search.tokens or size) for size in sizes) * len(set(search.positions))


def most_trials(plan: Plan, study: str, run: Run) -> int:
    match entry := plan.config.studies[study]:
        case MemorisationStudy():
            pairs = plan.bitexts[plan.trainings[run.model].corpus].size
            searches = entry.sample * (len(entry.bins) + 2) * (1 + insertions_a_sentence(entry))
            return min(pairs, entry.pairs or pairs) if plan.trainings[run.model].recipe.subset else searches
        case NoiseStudy():
            return plan.parallel(run).size + entry.sentences
        case AmplificationStudy():
            pairs = max(
                plan.bitexts[key].size for key in (plan.trainings[run.model].corpus, plan.monolingual.get(study)) if key
            )
            return 2 * min(pairs, entry.sample or pairs)
        case Search():
            return searched_sentences(plan, entry, run) * (1 + insertions_a_sentence(entry))
        case ResamplingStudy():
            return entry.samples * most_segments(plan, perturbed_run(entry.study, run))
        case ExtractabilityStudy():
            return plan.parallel(run).size * len(new_sides(plan, study, run))
    return 0
