"""What every kind of study has. The rules and `verify` both compute through it, so they cannot drift apart."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, cast

import polars as pl

from halluscope import paths
from halluscope.aggregate import display, rates
from halluscope.aggregate.display import Row, Summary, Table
from halluscope.aggregate.paper import beside_paper
from halluscope.aggregate.rates import Cells, table_of
from halluscope.console import wrapped
from halluscope.detect.kinds import KINDS, LANGUAGE_MODELS_ONLY, Kinds
from halluscope.detect.thresholds import Thresholds
from halluscope.detect.verdicts import join_scores, judge, read_answers, thresholds_table
from halluscope.job import read_record
from halluscope.plan import published
from halluscope.plan.jobs import Jobs
from halluscope.plan.run_jobs import METRICS
from halluscope.results import Results
from halluscope.score.lexical import score_bleu, score_chrf
from halluscope.settings import Detection, Run
from halluscope.tables import ANSWERED, Schema, read_table, read_tsv, scan_tables
from halluscope.translate.translator import Translator
lazy from halluscope.report.figures import Figure, Figures
lazy from halluscope.report.latex import LAYOUTS, Layout

LONG_COLUMNS = [
    "source",
    "reference",
    "translation",
    "reply",
    "perturbed_source",
    "original_translation",
    "check_marked",
]


class Study[Entry](ABC):
    """Each table that `plan.studies.TABLES` names is a method, which reads the stored sentences."""

    SENTENCES: ClassVar[Schema]
    FLAGS: ClassVar[list[str]] = []
    """Its own columns of verdicts, whose rows the report shows."""

    def __init__(self, jobs: Jobs, results: Results, name: str) -> None:
        self.jobs, self.plan, self.results, self.name = jobs, jobs.plan, results, name
        self.entry = cast(Entry, jobs.plan.config.studies[name])
        self.runs, self.seed = jobs.plan.studies[name], jobs.plan.config.seed
        self._tables: dict[str, pl.DataFrame] = {}

    @abstractmethod
    def sentences(self) -> pl.DataFrame:
        """Every row with its verdicts, in the columns of SENTENCES."""

    @abstractmethod
    def summary(self) -> Summary:
        """Paragraphs and tables for a person, from the stored tables."""

    def details(self) -> Summary:
        """What the report shows besides."""
        return []

    def tagged(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """For the report: the stored sentences as the tables count them, with any `own_tags` that a cell asks for."""
        return rows

    def figure(self, name: str) -> Figure:
        found: Figure = getattr(Figures(self), name)()
        return found

    def layout(self, table: str) -> Layout:
        return LAYOUTS[table]

    def table(self, name: str) -> pl.DataFrame:
        if name not in self._tables:
            self._tables[name] = getattr(self, name)()
        return self._tables[name]

    def shared_directions(self) -> list[str]:
        """Those that a mean over directions covers, so that the models' means can be compared."""
        return rates.shared_directions(self.verdicts)

    def thresholds(self) -> pl.DataFrame:
        return self._thresholds(self.jobs.detection(self.name))

    def paper(self) -> pl.DataFrame:
        models = self.jobs.detection(self.name).models
        ours = self.table(self.jobs.table_names(self.name)[0])
        return beside_paper(ours, {model: published.match(self.plan, self.name, model) for model in models})

    def kind_counts(self, verdicts: pl.DataFrame) -> pl.DataFrame:
        rows = []
        for run, own in self.by_run(verdicts):
            kinds = [kind for kind in KINDS if self.kinds(run).language_model or kind not in LANGUAGE_MODELS_ONLY]
            found = {kind: own.filter(kind=kind).height for kind in kinds}
            rows.append(
                {"model": run.model, "direction": run.direction, "hallucinations": sum(found.values()), **found}
            )
        return table_of(rows, ["model", "direction", "hallucinations", *KINDS])

    # For the kinds to build on

    def detected(self, scored: dict[Run, list[str]]) -> pl.DataFrame:
        """Some runs' translations, with the metrics given for each, and the verdicts on natural hallucinations."""
        rows = read_answers(self.files(paths.TRANSLATIONS, scored))
        for metric in METRICS:
            runs = [run for run, metrics in scored.items() if metric in metrics]
            due = ANSWERED & pl.col("model").is_in(pl.lit([*{run.model for run in runs}], pl.List(pl.String)))
            rows = join_scores(rows, metric, self.files(paths.scores(metric), runs), due)
        return judge(rows, self._thresholds(self.jobs.detection_of(scored)))

    def _thresholds(self, detection: Detection) -> pl.DataFrame:
        files = self.results.paths(self.jobs.thresholds_files(detection))
        return thresholds_table(detection, [read_record(Thresholds, path) for path in files])

    @cached_property
    def verdicts(self) -> pl.DataFrame:
        """The stored sentences, without their texts."""
        return (
            scan_tables([self.results.path(paths.SENTENCES, study=self.name)])
            .drop(LONG_COLUMNS, strict=False)
            .collect()
        )

    def shared_verdicts(self) -> pl.DataFrame:
        return self.verdicts.filter(pl.col("direction").is_in(self.shared_directions()))

    def by_run(self, rows: pl.DataFrame) -> Iterator[tuple[Run, pl.DataFrame]]:
        """A run that has no rows is there too."""
        groups = rows.partition_by("model", "direction", as_dict=True)
        return ((run, groups.get((run.model, run.direction), rows.clear())) for run in self.runs)

    def by_each_model(self, rows: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
        return ((model, rows.filter(model=model)) for model in dict.fromkeys(run.model for run in self.runs))

    def names(self, run: Run) -> Cells:
        return {"model": run.model, "direction": run.direction, "resource": self.plan.direction(run.direction).resource}

    def files(self, pattern: str, runs: Iterable[Run]) -> list[Path]:
        return [self.results.path(pattern, run, study=self.name) for run in runs]

    def read(self, pattern: str, run: Run) -> pl.DataFrame:
        return read_table(self.results.path(pattern, run, study=self.name))

    def kinds(self, run: Run) -> Kinds:
        detector, prompted = self.plan.config.detector, run.model in self.plan.models("chat", "causal")
        return Kinds(self.plan.direction(run.direction), detector.tng_n, detector.tng_threshold, prompted)

    def bleu_settings(self, run: Run) -> tuple[str, Path]:
        return self.jobs.lexical(run.direction).bleu_tokenizer, self.results.path(paths.BLEU_PIECES)

    def corpus_scores(self, run: Run, rows: pl.DataFrame) -> Cells:
        scores = {"bleu": score_bleu(rows, *self.bleu_settings(run)), "chrf": score_chrf(rows)}
        return {
            name: found.select(pl.col(f"corpus_{name}").first().round(rates.DECIMALS)).item()
            for name, found in scores.items()
        }

    def stored_rows(self, table: str) -> list[Row]:
        return read_tsv(self.results.table(self.name, table)).to_dicts()

    def shown(
        self, title: str, table: str, show: Callable[[Row], Row], names: int = 2, rows: list[Row] | None = None
    ) -> Table:
        file = paths.TABLE.format(study=self.name, table=table)
        return Table(title, file, self.stored_rows(table) if rows is None else rows, show, names)

    def shown_kinds(self) -> Table:
        rows = self.stored_rows("by_kind")
        kinds = [kind for kind in KINDS if any(row[kind] is not None for row in rows)]

        def show(row: Row) -> Row:
            counts = {kind.replace("_", " "): display.counted(row, kind, kind) for kind in kinds}
            return {"model": row["model"], "direction": row["direction"]} | counts

        return self.shown("kinds of hallucination", "by_kind", show)

    def said_of_paper(self) -> list[str]:
        if not (rows := self.stored_rows("paper")):
            return []
        alike, file = (
            sum(row["comparable"] == "true" for row in rows),
            paths.TABLE.format(study=self.name, table="paper"),
        )
        return [wrapped(f"{file} has {len(rows)} of the paper's numbers beside ours. {alike} can be compared.")]

    def said_of_skipped(self, table: str, what: str, why: str = "Their `status` says why.") -> list[str]:
        skipped = sum(int(row["skipped"]) for row in self.stored_rows(table))
        return [wrapped(f"{skipped} {what} were skipped, and are in no rate. {why}")] if skipped else []


class TrialStudy[Entry](Study[Entry]):
    """A study that puts its own questions to a model. The answers of each run are its trials."""

    TRIALS: ClassVar[Schema]

    @abstractmethod
    def try_out(self, run: Run, model: Translator) -> pl.DataFrame:
        """The costly step: a run's trials, in the columns of TRIALS."""

    @abstractmethod
    def due(self, run: Run, stored: pl.DataFrame) -> pl.DataFrame:
        """The rows that a run's trials must have, in the columns that can be told without the model."""

    def trials(self) -> Iterator[tuple[Run, pl.DataFrame]]:
        return ((run, self.read(paths.TRIALS, run)) for run in self.runs)


AnyStudy = Study[Any]
