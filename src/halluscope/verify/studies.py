"""Checks what is made from the scores: thresholds, verdicts, tables and the summary."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path

import polars as pl

from halluscope import paths
from halluscope.aggregate.rates import by_direction, by_resource, corpus_scores
from halluscope.aggregate.summary import summarise
from halluscope.detect.thresholds import Thresholds, calibrate
from halluscope.detect.verdicts import join_scores, judge, thresholds_table
from halluscope.job import read_record
from halluscope.plan.jobs import Jobs
from halluscope.results import Results
from halluscope.tables import ROW, SENTENCES, conform, read_table, read_tsv, read_verdicts
from halluscope.text import split_lines
from halluscope.verify.compare import checked, differences, mismatch


def check_thresholds(results: Results, jobs: Jobs, model: str) -> list[str]:
    path = results.path(paths.THRESHOLDS, model=model)

    def check() -> Iterator[str]:
        alti, labse = (results.paths(jobs.calibration_scores(model, metric)) for metric in ("alti", "labse"))
        stored, expected = read_record(Thresholds, path), calibrate(jobs.calibrating(model), alti, labse)
        theirs, ours = (pl.DataFrame([found.model_dump(mode="json")]) for found in (stored, expected))
        return differences(theirs, ours, ["model"])

    return checked(results.name(path), check)


def check_study(results: Results, jobs: Jobs, study: str) -> list[str]:
    sentences = results.path(paths.SENTENCES, study=study)
    scores = {metric: results.paths(names) for metric, names in jobs.study_scores(study).items()}
    settings = jobs.detection(study)

    def thresholds() -> pl.DataFrame:
        files = results.paths(jobs.study_thresholds(study))
        return thresholds_table(settings, [read_record(Thresholds, path) for path in files])

    def verdicts() -> Iterator[str]:
        scored = join_scores(results.paths(jobs.study_translations(study)), scores, list(settings.thresholds_of))
        return differences(read_table(sentences), conform(judge(scored, thresholds()), SENTENCES), list(ROW))

    def directions() -> pl.DataFrame:
        corpus = corpus_scores(scores["bleu"], scores["chrf"])
        return by_direction(read_verdicts(sentences), corpus, jobs.aggregation(study))

    def levels() -> pl.DataFrame:
        return by_resource(read_verdicts(sentences), jobs.aggregation(study))

    def table(name: str, expected: Callable[[], pl.DataFrame], *key: str) -> list[str]:
        path = results.table(study, name)
        return checked(results.name(path), lambda: _cell_differences(path, expected(), key))

    return [
        *table("thresholds", thresholds, "model"),
        *checked(results.name(sentences), verdicts),
        *table("by_direction", directions, "model", "direction"),
        *table("by_resource", levels, "model", "resource"),
    ]


def _cell_differences(path: Path, expected: pl.DataFrame, key: tuple[str, ...]) -> Iterator[str]:
    stored = read_tsv(path)
    yield from (f"the column {name!r} should not be there" for name in stored.columns if name not in expected.columns)
    yield from differences(stored, expected.cast(dict.fromkeys(key, pl.String)), key)


def check_summary(results: Results, jobs: Jobs) -> list[str]:
    path = results.path(paths.SUMMARY)

    def check() -> Iterator[str]:
        """Only the words count, because another release may space the columns in another way."""
        texts = path.read_bytes(), summarise(jobs.summary(), results).encode()
        stored, expected = ([" ".join(line.split()) for line in split_lines(text, path)] for text in texts)
        for number, (theirs, ours) in enumerate(zip_longest(stored, expected, fillvalue=""), 1):
            if theirs.strip("- ") != ours.strip("- "):
                yield mismatch(f"line {number}", theirs, ours)

    return checked(results.name(path), check)
