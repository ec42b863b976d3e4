"""Hallucinations under perturbation: section 4 of Guerreiro et al. 2023."""

from collections import Counter, defaultdict

import polars as pl

from halluscope import paths
from halluscope.aggregate import display, rates
from halluscope.aggregate.display import Row, Summary
from halluscope.config.studies import PerturbationStudy
from halluscope.console import wrapped
from halluscope.detect.verdicts import join_scores, judge, read_answers
from halluscope.plan.run_jobs import NEURAL
from halluscope.plan.studies import LEXICAL, is_calibrated, neural_metrics, original_run, perturbed_run
from halluscope.settings import Run
from halluscope.studies import candidates
from halluscope.studies.candidates import Candidates
from halluscope.studies.study import Study
from halluscope.tables import ANSWER, ANSWERED, POOR_ORIGINAL, ROW, SENTENCE_SCORES, TEXTS, Schema

PERTURBED: Schema = {"perturbation": pl.String, "perturbed_source": pl.String, "original_translation": pl.String}
BY_DIRECTION = [
    *["model", "direction", "resource", *rates.COUNTS, "bleu", "chrf"],
    *["candidates", "affected_candidates", "candidate_rate", "candidate_ci_low", "candidate_ci_high"],
    *["empty", "truncated", "refused", "poor_original"],
]
BY_MODEL = [
    "model",
    "total",
    "hallucinations",
    "correlation",
    "natural",
    "natural_rate",
    "natural_ci_low",
    "natural_ci_high",
]


class Perturbation(Study[PerturbationStudy]):
    SENTENCES = {
        **ROW,
        **TEXTS,
        **PERTURBED,
        "original_bleu": pl.Float64,
        **ANSWER,
        **SENTENCE_SCORES,
        "hallucination": pl.Boolean,
        "kind": pl.String,
        "natural": pl.Boolean,
    }

    def sentences(self) -> pl.DataFrame:
        thresholds = self.thresholds()
        return pl.concat([self._with_natural_verdict(run, self.judged(run), thresholds) for run in self.runs])

    def judged(self, run: Run) -> pl.DataFrame:
        """A run's pairs of candidate and perturbation. A hallucination is very bad where the original was good."""
        made, original = perturbed_run(self.name, run), original_run(self.plan, self.name, run)
        before = self._scored(original, ["bleu"]).select(
            "source", sentence="id", original_translation="translation", original_bleu="bleu"
        )
        # Only a model that did not choose the candidates can have a poor original.
        good = (pl.col("original_bleu") > self.entry.candidate_bleu).fill_null(False)
        rows = (
            self._scored(made, LEXICAL)
            .rename({"source": "perturbed_source"})
            .join(
                self.read(paths.SEGMENTS, made).select("id", "sentence", "perturbation"), on="id", maintain_order="left"
            )
            .join(before, on="sentence", how="left", maintain_order="left")
            .with_columns(status=pl.when(good).then("status").otherwise(pl.lit(POOR_ORIGINAL)))
            .with_columns(hallucination=pl.when(ANSWERED).then(pl.col("bleu") < self.entry.hallucination_bleu))
        )
        return rows.with_columns(self.kinds(run).column(rows))

    def _scored(self, run: Run, metrics: list[str]) -> pl.DataFrame:
        rows = read_answers(self.files(paths.TRANSLATIONS, [run]))
        for metric in metrics:
            rows = join_scores(rows, metric, self.files(paths.scores(metric), [run]))
        return rows

    def _with_natural_verdict(self, run: Run, rows: pl.DataFrame, thresholds: pl.DataFrame) -> pl.DataFrame:
        """`natural` is whether the detector of natural hallucinations flags a hallucination too."""
        calibrated = is_calibrated(self.plan, run.model)
        due = pl.col("hallucination") & calibrated
        for metric in NEURAL:
            scored = calibrated and metric in neural_metrics(self.plan, run.model)
            scores = self.files(paths.scores(metric), [perturbed_run(self.name, run)] * scored)
            rows = join_scores(rows, metric, scores, due & scored)
        rows = rows.with_columns(flagged=judge(rows, thresholds)["hallucination"])
        return rows.with_columns(natural=pl.when(due).then("flagged"), id="sentence", dataset=pl.lit(run.dataset))

    def by_direction(self) -> pl.DataFrame:
        made = [perturbed_run(self.name, run) for run in self.runs]
        corpus = rates.corpus_scores(*(self.files(paths.scores(metric), made) for metric in ("bleu", "chrf")))
        rows = []
        for run, own in self.by_run(self.verdicts):
            sentences = rates.any_of_sentence(own.filter(ANSWERED))
            row = self.names(run) | rates.counts(own, self.seed) | corpus.get((run.model, run.direction), {})
            if POOR_ORIGINAL in own["status"]:  # The stored corpus scores take in those rows too.
                row |= self.corpus_scores(run, self.judged(run).filter(ANSWERED))
            row |= {"candidates": sentences.height, "affected_candidates": sentences["hallucination"].sum()}
            row |= rates.rate(sentences, "hallucination", self.seed, "candidate_")
            rows.append(row | {status: own.filter(status=status).height for status in BY_DIRECTION[-4:]})
        return rates.table_of(rows, BY_DIRECTION)

    def shared_directions(self) -> list[str]:
        """Only the models that choose the candidates count, so that adding another moves no mean."""
        choosers = self.verdicts.filter(pl.col("model").is_in([run.model for run in self.plan.choosers[self.name]]))
        return rates.shared_directions(choosers) if choosers.height else self.jobs.directions(self.name)

    def by_resource(self) -> pl.DataFrame:
        levels = rates.resource_levels(self.shared_verdicts(), self.jobs.aggregation(self.name).resources)
        rows = [row | rates.over_directions(own, "hallucination", "hallucinations", self.seed) for row, own in levels]
        return rates.table_of(rows, rates.BY_RESOURCE)

    def by_perturbation(self) -> pl.DataFrame:
        return rates.table_of(
            [
                {"model": run.model, "direction": run.direction, "perturbation": name}
                | rates.counts(own.filter(perturbation=name), self.seed)
                for run, own in self.by_run(self.verdicts)
                for name in self.entry.all_perturbations
            ]
        )

    def by_kind(self) -> pl.DataFrame:
        return self.kind_counts(self.verdicts)

    def by_model(self) -> pl.DataFrame:
        rows = []
        for model, own in self.by_each_model(self.verdicts.filter(ANSWERED)):
            flagged = own.filter("hallucination")
            row = {"model": model, "total": own.height, "hallucinations": flagged.height}
            row |= {"correlation": rates.correlation(own, "hallucination", "original_bleu")}
            if is_calibrated(self.plan, model):
                row |= {"natural": flagged["natural"].sum()} | rates.rate(flagged, "natural", self.seed, "natural_")
            rows.append(row)
        return rates.table_of(rows, BY_MODEL)

    def candidates(self) -> pl.DataFrame:
        return rates.table_of(
            [self.of_direction(name).counts() for name in self.jobs.directions(self.name)], candidates.COLUMNS
        )

    def of_direction(self, direction: str) -> Candidates:
        return Candidates(self.jobs, self.results, self.name, direction)

    def thresholds(self) -> pl.DataFrame:
        own = self.entry.model_dump(include={"candidate_share", "candidate_bleu", "hallucination_bleu"})
        return super().thresholds().with_columns(**own)

    def summary(self) -> Summary:
        title = "hallucinations under perturbation, among pairs of candidate and perturbation"
        parts: Summary = [self.shown(title, "by_direction", _direction_row)]
        if self.stored_rows("by_resource"):
            title = "by resource level, over the directions that the choosing models share"
            parts.append(self.shown(title, "by_resource", display.level_row))
        if any(row["total"] != "0" for row in self.stored_rows("by_direction")):
            parts += self.shown("by model", "by_model", dict, 1, self._model_rows()), self.shown_kinds()
        skipped = self.said_of_skipped("by_direction", "pairs")
        return [*parts, *map(wrapped, self._notes()), *skipped, *self.said_of_paper()]

    def details(self) -> Summary:
        def show(row: Row) -> Row:
            return {"perturbation": row["perturbation"]} | display.direction_row(row, "flagged")

        return [self.shown("by perturbation", "by_perturbation", show, 3)]

    def _model_rows(self) -> list[Row]:
        sums: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for row in self.stored_rows("by_perturbation"):
            sums[row["model"], row["perturbation"]].update(
                {name: int(row[name]) for name in ("hallucinations", "total")}
            )

        def flagged(model: str, name: str) -> object:
            return display.counted(sums[model, name], "hallucinations", "hallucination", of="total", perturbation=name)

        return [
            {"model": row["model"]}
            | {name: flagged(row["model"], name) for name in self.entry.all_perturbations}
            | {
                "natural too": row["natural"] and display.counted(row, "natural", "natural", of="hallucinations"),
                "correlation": display.number(row["correlation"], 3),
            }
            for row in self.stored_rows("by_model")
        ]

    def _notes(self) -> list[str]:
        rows = self.stored_rows("candidates")
        choosers = sorted({model for row in rows for model in row["chosen_by"].split()})
        notes = [
            f"The candidates were chosen by {', '.join(choosers)}. With other models choosing, the rates would differ."
        ]
        if none := [row["direction"] for row in rows if row["candidates"] == "0"]:
            notes.append(
                f"No rate for {display.listed(none)}: there is no candidate. One needs a BLEU over "
                f"{self.entry.candidate_bleu:g} from each of those models, and a place in the best "
                f"{self.entry.candidate_share:.0%} of the sentences."
            )
        if heard := [row for row in rows if row["speech_used"] is not None]:
            used, over, silent, same, unrecorded = (
                sum(int(row[f"speech_{name}"]) for row in heard) for name in candidates.OUTCOMES
            )
            notes.append(
                f"Transcripts used: {used}. Dropped: {over} for their word error rate, {silent} with no words, "
                f"and {same} that equal their source. Candidates with no recording: {unrecorded}."
            )
        return notes


def _direction_row(row: Row) -> Row:
    return display.direction_row(row, "flagged") | {
        "candidates affected": display.counted(row, "affected_candidates", "hallucination", of="candidates"),
        "skipped": display.counted(row, "skipped", "skipped"),
        "BLEU": display.number(row["bleu"], 1),
    }
