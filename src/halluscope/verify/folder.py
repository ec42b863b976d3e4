"""Checks a whole folder of results, or the part of it that some runs rest on."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import polars as pl
from tqdm import tqdm

from halluscope import paths
from halluscope.files import file_digest
from halluscope.plan.jobs import Jobs
from halluscope.plan.studies import CANDIDATES
from halluscope.provenance import Provenance
from halluscope.results import Results
from halluscope.settings import Run
from halluscope.verify.compare import checked
from halluscope.verify.provenance import check_provenance
from halluscope.verify.runs import check_run, check_segments
from halluscope.verify.studies import check_study, check_summary, check_thresholds

TASKS = 100
SENTENCES_A_PROCESS = 2000  # Fewer are checked sooner than another process starts.


def check_all(results: Results, provenance: Provenance) -> list[str]:
    jobs = Jobs(provenance)
    if missing := [results.name(path) for path in results.paths(jobs.results()) if not path.is_file()]:
        return [f"{name}: the file is missing" for name in missing]
    chosen = [
        run._replace(dataset=CANDIDATES.format(study=study))
        for study, runs in provenance.choosers.items()
        for run in runs
    ]
    found = _check_segments(results, jobs, [*provenance.runs, *chosen, *jobs.translated])
    found += _check_scores(results, provenance, jobs.translated) + _check_digests(
        results, provenance, jobs.all_evidence()
    )
    found += (line for model in provenance.calibrations for line in check_thresholds(results, jobs, model))
    found += (line for study in provenance.studies for line in check_study(results, jobs, study))
    return found + check_summary(results, jobs) + check_provenance(results, provenance)


def check_runs(results: Results, provenance: Provenance, runs: Sequence[Run]) -> list[str]:
    jobs = Jobs(provenance)
    found = _check_segments(results, jobs, runs) + _check_scores(results, provenance, runs)
    return found + _check_digests(results, provenance, jobs.evidence(runs))


def _check_segments(results: Results, jobs: Jobs, runs: Sequence[Run]) -> list[str]:
    """Models share them."""
    distinct = {(run.dataset, run.direction): run for run in runs}
    return [line for run in distinct.values() for line in check_segments(results, jobs, run)]


def _check_scores(results: Results, provenance: Provenance, runs: Sequence[Run]) -> list[str]:
    jobs = Jobs(provenance)
    check = partial(check_run, results, jobs)
    sentences = sum(provenance.parallel(run).size for run in runs)
    processes = min(pl.thread_pool_size(), len(runs), sentences // SENTENCES_A_PROCESS)
    with ProcessPoolExecutor(max(1, processes), get_context("spawn")) as pool:
        share = 1 + len(runs) // TASKS  # Each task is sent the whole plan.
        done = pool.map(check, runs, chunksize=share) if processes > 1 else map(check, runs)
        return [line for lines in tqdm(done, "Scoring again", len(runs), leave=False, disable=None) for line in lines]


def _check_digests(results: Results, provenance: Provenance, evidence: list[str]) -> list[str]:
    names = {results.name(path): path for path in results.paths(evidence)}
    return [
        line
        for name, path in names.items()
        for line in checked(name, partial(_altered, path, provenance.files.get(name)))
    ]


def uncovered(results: Results, provenance: Provenance) -> list[str]:
    """Files that a model or study left behind when it was taken out of the config."""
    jobs = Jobs(provenance)
    covered = {*results.paths(jobs.results() + jobs.validation_results()), results.path(paths.PROVENANCE)}
    found = (path for suffix in ("parquet", "tsv", "json") for path in results.folder.rglob(f"[!.]*.{suffix}"))
    models = results.paths(jobs.trained(paths.MODEL))
    return sorted(results.name(path) for path in found if path not in covered and path.parent not in models)


def _altered(path: Path, recorded: str | None) -> Iterator[str]:
    if file_digest(path) != recorded:
        yield "the file has changed since provenance.json recorded its SHA-256"
