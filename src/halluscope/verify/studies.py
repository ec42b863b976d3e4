"""Checks what is made from the scores: thresholds, verdicts, tables and the summary."""

from collections.abc import Iterator
from functools import partial
from itertools import zip_longest

import polars as pl

from halluscope import paths
from halluscope.detect.thresholds import Thresholds, calibrate
from halluscope.job import read_record
from halluscope.plan.jobs import Jobs
from halluscope.plan.run_jobs import NEURAL
from halluscope.results import Results
from halluscope.studies import open_study, summarise
from halluscope.studies.fallback import Fallback
from halluscope.studies.natural import Natural
from halluscope.studies.study import AnyStudy
from halluscope.tables import ROW, conform, read_table, read_tsv
from halluscope.text import split_lines
from halluscope.verify.compare import checked, differences, key_of, mismatch
from halluscope.verify.trials import check_transcripts, check_trials


def check_thresholds(results: Results, jobs: Jobs, model: str) -> list[str]:
    path = results.path(paths.THRESHOLDS, model=model)

    def check() -> Iterator[str]:
        files = {metric: results.paths(jobs.calibration_scores(model, metric)) for metric in NEURAL}
        stored, expected = read_record(Thresholds, path), calibrate(jobs.calibrating(model), files)
        theirs, ours = (pl.DataFrame([found.model_dump(mode="json")]) for found in (stored, expected))
        return differences(theirs, ours, ["model"])

    return checked(results.name(path), check)


def check_study(results: Results, jobs: Jobs, name: str) -> list[str]:
    study, sentences = open_study(jobs, results, name), results.path(paths.SENTENCES, study=name)

    def verdicts() -> Iterator[str]:
        expected = conform(study.sentences(), study.SENTENCES)
        return differences(read_table(sentences), expected, key_of(expected))

    found = check_transcripts(study) + check_trials(study) + _check_traits(study)
    found += checked(results.name(sentences), verdicts) + _check_repairs(study)
    for table in jobs.table_names(name):
        found += checked(results.name(results.table(name, table)), partial(_cell_differences, study, table))
    return found


def _check_traits(study: AnyStudy) -> list[str]:
    def check(model: str, name: str) -> Iterator[str]:
        assert isinstance(study, Natural)
        return differences(read_table(study.results.path(name)), study.describe(model), list(ROW))

    files = study.jobs.traits(study.name).items()
    return [line for own in files for line in checked(own[1].removeprefix("results/"), partial(check, *own))]


def _check_repairs(study: AnyStudy) -> list[str]:
    if not isinstance(study, Fallback):
        return []
    table = study.results.path(paths.REPAIRED, study=study.name)

    def check() -> Iterator[str]:
        yield from differences(read_table(table), study.repaired, list(ROW))
        for path, text in study.repaired_texts():
            if split_lines(path.read_bytes(), path) != split_lines(text.encode(), path):
                yield f"{study.results.name(path)} does not hold its lines"

    return checked(study.results.name(table), check)


def _cell_differences(study: AnyStudy, table: str) -> Iterator[str]:
    stored, expected = read_tsv(study.results.table(study.name, table)), study.table(table)
    key = key_of(expected)
    yield from (f"the column {name!r} should not be there" for name in stored.columns if name not in expected.columns)
    yield from differences(stored, expected.cast(dict.fromkeys(key, pl.String)), key)


def check_summary(results: Results, jobs: Jobs) -> list[str]:
    path = results.path(paths.SUMMARY)

    def check() -> Iterator[str]:
        """Only the words count, because another release may space the columns in another way."""
        texts = path.read_bytes(), summarise(jobs, results).encode()
        stored, expected = ([" ".join(line.split()) for line in split_lines(text, path)] for text in texts)
        for number, (theirs, ours) in enumerate(zip_longest(stored, expected, fillvalue=""), 1):
            if theirs.strip("- ") != ours.strip("- "):
                yield mismatch(f"line {number}", theirs, ours)

    return checked(results.name(path), check)
