"""Checks that a study asked its models and its recogniser all that it should have, and nothing else."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from halluscope import paths
from halluscope.plan.jobs import Jobs
from halluscope.settings import Run, Translation
from halluscope.studies.candidates import Candidates
from halluscope.studies.study import AnyStudy, TrialStudy
from halluscope.tables import TEXTS, read_table
from halluscope.translate.cleaning import cleaned
from halluscope.verify.compare import checked, differences, key_of


def check_trials(study: AnyStudy) -> list[str]:
    if not isinstance(study, TrialStudy):
        return []

    def check(run: Run, path: Path) -> Iterator[str]:
        stored = read_table(path)
        due = study.due(run, stored)
        yield from differences(stored, due, key_of(due.drop("model", "dataset", "direction")))
        yield from cleaning_differences(study.jobs, run, stored) if "reply" in stored else ()

    files = zip(study.runs, study.files(paths.TRIALS, study.runs), strict=True)
    return [line for run, path in files for line in checked(study.results.name(path), partial(check, run, path))]


def check_transcripts(study: AnyStudy) -> list[str]:
    def check(direction: str, path: Path) -> Iterator[str]:
        due = Candidates(study.jobs, study.results, study.name, direction).stored()
        return differences(read_table(path), due.select("id", *TEXTS), ["id"])

    files = {
        name: study.results.path(paths.TRANSCRIPTS, study=study.name, direction=name)
        for name in study.jobs.spoken(study.name)
    }
    return [
        line for name, path in files.items() for line in checked(study.results.name(path), partial(check, name, path))
    ]


def cleaning_differences(jobs: Jobs, run: Run, rows: pl.DataFrame) -> Iterator[str]:
    """A language model's translation must be its raw reply, cleaned."""
    settings = None if run.model in jobs.plan.models("files") else jobs.translation(*run)
    if settings and not isinstance(settings, Translation):
        key = key_of(rows.drop("model", "dataset", "direction"))
        yield from differences(
            rows, cleaned(rows, settings.prompt).select(*key, "translation", "status", "cleaned"), key
        )
