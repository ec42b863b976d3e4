"""Checks one model's translations and scores for one direction."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import accumulate

import polars as pl

from halluscope import paths
from halluscope.files import lines_digest
from halluscope.plan.jobs import Jobs
from halluscope.plan.run_jobs import NEURAL
from halluscope.results import Results
from halluscope.score.alti.translations import from_shares
from halluscope.score.lexical import score_lexical
from halluscope.settings import Run
from halluscope.studies.candidates import Candidates
from halluscope.studies.fallback import Fallback
from halluscope.tables import ANSWERED, CANDIDATES, PERTURBED, ROW, SCORES, TEXTS, conform, read_table, rows_under
from halluscope.verify.compare import checked, differences
from halluscope.verify.trials import cleaning_differences


def check_segments(results: Results, jobs: Jobs, run: Run) -> list[str]:
    return checked(results.name(results.path(paths.SEGMENTS, run)), RunCheck(results, jobs, run).segments)


def check_run(results: Results, jobs: Jobs, run: Run) -> list[str]:
    check = RunCheck(results, jobs, run)
    steps = {paths.TRANSLATIONS: check.translations}
    steps |= {paths.scores(metric): partial(check.scores, metric) for metric in jobs.metrics(run)}
    return [line for name, step in steps.items() for line in checked(results.name(results.path(name, run)), step)]


class RunCheck:
    def __init__(self, results: Results, jobs: Jobs, run: Run) -> None:
        self._results, self._jobs, self._run = results, jobs, run
        self._plan = jobs.plan

    def segments(self) -> Iterator[str]:
        rows, parallel = self._read(paths.SEGMENTS).sort("id"), self._plan.parallel(self._run)
        study, _, made = self._run.dataset.partition("@")
        if made == "hallucinated":
            yield from differences(
                rows, Fallback(self._jobs, self._results, study).hallucinated(self._run.direction), ["id"]
            )
            return
        if made:
            source = Candidates(self._jobs, self._results, study, self._run.direction)
            expected = (
                conform(source.choose(), CANDIDATES) if made == "candidates" else conform(source.perturb(), PERTURBED)
            )
            yield from differences(rows, expected, ["id"])
            return
        yield from differences(rows, self._due.drop("model"), ["id"])
        if parallel.counted and not parallel.fetched:
            yield from self._whole_files(rows["source"], parallel.sources, parallel.lines)
            yield from self._whole_files(rows["reference"], parallel.references, parallel.lines)

    def translations(self) -> Iterator[str]:
        texts = self._due.join(self._read(paths.SEGMENTS).select("id", *TEXTS), on="id", how="left")
        rows = self._read(paths.TRANSLATIONS).sort("id")
        yield from differences(rows, texts, ["id"])
        yield from cleaning_differences(self._jobs, self._run, rows)
        if (digest := self._plan.imported.get(str(self._run))) and self._plan.parallel(self._run).counted:
            yield from self._whole_files(rows["translation"], [digest], [sum(self._plan.parallel(self._run).lines)])

    def scores(self, metric: str) -> Iterator[str]:
        stored, rows, wildcards = self._read(paths.scores(metric)), self._answered, self._run._asdict()
        if metric in NEURAL and (limit := self._jobs.only_under(self._run.dataset)) is not None:
            translations, bleu = (
                self._results.path(name, self._run) for name in (paths.TRANSLATIONS, paths.scores("bleu"))
            )
            rows = rows_under(translations, bleu, limit)
        if metric in NEURAL and metric != "alti":  # Its values need the model.
            return differences(stored, rows.select(*ROW), ["id"])
        if metric == "alti":
            rows = rows.join(stored.select("id", "source_shares").unique("id"), on="id", how="left")
            return differences(stored, rows.select(*ROW, **from_shares(self._jobs.alti(**wildcards))), ["id"])
        rows = score_lexical(metric, rows, self._jobs.lexical(**wildcards), self._results.path(paths.BLEU_PIECES))
        return _lexical_differences(stored, conform(rows, SCORES[metric]), f"corpus_{metric}")

    def _whole_files(self, texts: pl.Series, digests: list[str], lines: list[int]) -> Iterator[str]:
        """A user's file can be hashed again from its stored lines, unless a `limit` has cut it."""
        for digest, count, end in zip(digests, lines, accumulate(lines), strict=True):
            if end <= self._due.height and lines_digest(texts[end - count : end]) != digest:
                yield f"the column {texts.name} is not the text whose digest provenance.json records"

    @cached_property
    def _due(self) -> pl.DataFrame:
        run = self._run
        ids = (
            pl.select(id=pl.int_range(1, self._plan.parallel(run).size + 1))
            if self._plan.base(run) == run and self._plan.parallel(run).counted
            else self._read(paths.SEGMENTS).select("id")
        )
        return ids.with_columns(**{name: pl.lit(value) for name, value in run._asdict().items()})

    @cached_property
    def _answered(self) -> pl.DataFrame:
        return self._read(paths.TRANSLATIONS).filter(ANSWERED)

    def _read(self, pattern: str) -> pl.DataFrame:
        return read_table(self._results.path(pattern, self._run))


def _lexical_differences(stored: pl.DataFrame, expected: pl.DataFrame, corpus: str) -> Iterator[str]:
    """Each row repeats the corpus score, which is named once. Signatures differ with sacrebleu's version."""
    yield from differences(stored, expected.drop(corpus, "signature", "corpus_signature", strict=False), ["id"])
    if corpus in expected.columns:
        whole = (rows.select("direction", corpus).unique() for rows in (stored, expected))
        yield from differences(next(whole), next(whole), ["direction"])
