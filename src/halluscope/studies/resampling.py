"""Whether a hallucination under perturbation goes away when the model is asked again: the end of section 4.2."""

from collections.abc import Callable
from functools import cached_property

import polars as pl

from halluscope.aggregate import display, rates
from halluscope.aggregate.display import Row, Summary
from halluscope.config.studies import ResamplingStudy
from halluscope.console import wrapped
from halluscope.score.lexical import sentence_bleu
from halluscope.settings import Run, Sampling
from halluscope.studies.perturbation import Perturbation
from halluscope.studies.study import TrialStudy
from halluscope.tables import ANSWER, ANSWERED, COMPUTED_WITH, ROW, TEXTS, Schema, conform, with_nulls
from halluscope.translate.translator import Translator

DRAW: Schema = {**ROW, **TEXTS, "perturbation": pl.String, "sample": pl.Int32}
PAIR = ["model", "direction", "id", "perturbation"]


class Resampling(TrialStudy[ResamplingStudy]):
    """In its trials, `source` is the perturbed one."""

    TRIALS = {**DRAW, **ANSWER, **COMPUTED_WITH}
    SENTENCES = {
        **DRAW,
        "perturbed_source": pl.String,
        **ANSWER,
        "identical": pl.Boolean,
        "bleu": pl.Float64,
        "hallucination": pl.Boolean,
    }

    def try_out(self, run: Run, model: Translator) -> pl.DataFrame:
        sampling = Sampling(temperature=self.entry.temperature, seed=self.seed)
        return self._draw(run, lambda rows: model.sample(rows, sampling))

    def due(self, run: Run, stored: pl.DataFrame) -> pl.DataFrame:
        answers = stored.select(*PAIR, "sample", *ANSWER).unique([*PAIR, "sample"])
        return self._draw(run, lambda rows: rows.join(answers, on=[*PAIR, "sample"], how="left")).select(*DRAW)

    def _draw(self, run: Run, sample: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        """Round by round, so that nothing is drawn for a hallucination that has gone."""
        flagged = self._first.judged(run).filter("hallucination")
        left = flagged.with_columns(id="sentence", source="perturbed_source", dataset=pl.lit(run.dataset)).select(
            *ROW, *TEXTS, "perturbation"
        )
        rounds = [pl.DataFrame(schema=self.TRIALS)]
        while left.height and len(rounds) <= self.entry.samples:
            drawn = sample(left.with_columns(sample=pl.lit(len(rounds), pl.Int32)))
            rounds.append(conform(with_nulls(drawn, self.TRIALS), self.TRIALS))
            gone = self._judged(run, rounds[-1]).filter(~pl.col("hallucination"))
            left = left.join(gone, on=PAIR, how="anti", maintain_order="left")
        return pl.concat(rounds).sort(*PAIR, "sample")

    def _judged(self, run: Run, rows: pl.DataFrame) -> pl.DataFrame:
        scored = sentence_bleu(rows, *self.bleu_settings(run))
        return scored.with_columns(
            hallucination=pl.when(ANSWERED).then(pl.col("bleu") < self._first.entry.hallucination_bleu)
        )

    @property
    def _first(self) -> Perturbation:
        return Perturbation(self.jobs, self.results, self.entry.study)

    def sentences(self) -> pl.DataFrame:
        parts = []
        for run, trials in self.trials():
            first = self._first.judged(run).select("perturbation", "source", id="sentence", before="translation")
            rows = self._judged(run, trials).rename({"source": "perturbed_source"})
            parts.append(rows.join(first, on=["id", "perturbation"], maintain_order="left"))
        return pl.concat(parts).with_columns(identical=pl.col("translation") == pl.col("before"))

    def by_direction(self) -> pl.DataFrame:
        rows = [self.names(run) | self._reversed(own, self.entry.samples) for run, own in self.by_run(self.verdicts)]
        return rates.table_of(rows)

    def by_samples(self) -> pl.DataFrame:
        return rates.table_of(
            [
                {"model": model, "samples": samples} | self._reversed(own, samples)
                for model, own in self.by_each_model(self.verdicts)
                for samples in range(1, self.entry.samples + 1)
            ]
        )

    def _reversed(self, draws: pl.DataFrame, samples: int) -> rates.Cells:
        """A hallucination none of whose samples was answered is skipped."""
        gone = draws.with_columns(hallucination=~pl.col("hallucination") & (pl.col("sample") <= samples))
        pairs = rates.any_of_sentence(gone, "direction", "perturbation")
        answered = pairs.filter(ANSWERED)
        counts = {
            "total": answered.height,
            "skipped": pairs.height - answered.height,
            "reversed": answered["hallucination"].sum(),
        }
        measured = answered.clear() if set(draws["model"]) & set(self._not_sampling) else answered
        return counts | rates.rate(measured, "hallucination", self.seed, "reversed_")

    @cached_property
    def _not_sampling(self) -> list[str]:
        """Some servers decode greedily whatever the temperature. Their rate would be a false 0."""
        chats = self.verdicts.filter(ANSWERED, pl.col("model").is_in(self.plan.models("chat")))
        return [model for model, own in self.by_each_model(chats) if own.height and own["identical"].all()]

    def summary(self) -> Summary:
        def show(row: Row) -> Row:
            names = {"model": row["model"], "within samples": row["samples"]}
            return names | display.reversal_cells(row, within=row["samples"])

        title = f"hallucinations of {self.entry.study} that go away, at temperature {self.entry.temperature:g}"
        notes = [
            wrapped(f"No rate for {model}: each sample is its hallucination again, so its server may not be sampling.")
            for model in self._not_sampling
        ]
        return [
            self.shown(title, "by_samples", show, 1),
            *notes,
            *self.said_of_skipped("by_direction", "hallucinations"),
        ]

    def details(self) -> Summary:
        def show(row: Row) -> Row:
            return {"model": row["model"], "direction": row["direction"]} | display.reversal_cells(row)

        return [self.shown(f"by direction, within {self.entry.samples} samples", "by_direction", show)]
