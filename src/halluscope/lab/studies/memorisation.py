"""Whether the pairs that a model has memorised are the easier to derail: Raunak et al. 2021."""

from collections.abc import Iterator
from functools import cached_property

import polars as pl

from halluscope import paths
from halluscope.aggregate import display, rates
from halluscope.aggregate.display import Row, Summary
from halluscope.aggregate.rates import DECIMALS
from halluscope.config.experiments import MemorisationStudy
from halluscope.config.members import SUBSET
from halluscope.console import wrapped
from halluscope.errors import HalluscopeError
from halluscope.lab.corpus import read_pairs, shuffled
from halluscope.lab.examples import training_pairs
from halluscope.lab.studies.experiment import difference
from halluscope.lab.studies.searching import Searching
from halluscope.score.lexical import score_chrf, sentence_bleu
from halluscope.settings import Run
from halluscope.studies.search import TokenSearch
from halluscope.tables import ANSWERED, ROW, TEXTS, conform, with_nulls
from halluscope.translate.translator import Translator

TOP, RANDOM = "top", "random"
LEAST_WITHOUT = 2


def memorisation_values(scores: pl.DataFrame) -> pl.DataFrame:
    """A pair's mean `score` by the models that were `trained_on` it, less that by the others."""
    seen, unseen = (pl.col("score").filter(which) for which in (pl.col("trained_on"), ~pl.col("trained_on")))
    means = scores.group_by("id").agg(
        value=seen.mean() - unseen.mean(),
        score_with=seen.mean(),
        score_without=unseen.mean(),
        models_with=seen.count(),
        models_without=unseen.count(),
    )
    usable = means.filter(pl.col("models_with") > 0, pl.col("models_without") >= LEAST_WITHOUT)
    return usable.with_columns(pl.col(pl.Float64).round(DECIMALS)).sort("id")


class Memorisation(Searching[MemorisationStudy]):
    """A model on a subset translates the training pairs. One on the whole corpus is searched on some of them."""

    TRIALS = {**TokenSearch.TRIALS, "trained_on": pl.Boolean, "score": pl.Float64}
    SENTENCES = {**TokenSearch.SENTENCES, "value": pl.Float64, "bins": pl.List(pl.String)}

    def try_out(self, run: Run, model: Translator) -> pl.DataFrame:
        if run not in self._subsets:
            return super().try_out(run, model)
        training = self.plan.trainings[run.model]
        pairs = shuffled(read_pairs(training.corpus, run.direction), self.seed, "pairs")
        pairs = pairs.head(self.entry.pairs or pairs.height).sort("id")
        pairs = pairs.with_columns(trained_on=pl.col("id").is_in(training_pairs(training)["id"].implode()))
        return with_nulls(self._scored(run, model.translate(self.named(run, pairs))), self.TRIALS)

    def due(self, run: Run, stored: pl.DataFrame) -> pl.DataFrame:
        if run not in self._subsets:
            return super().due(run, stored)
        scores = self._scored(run, stored.drop("score")).select("id", "score").unique("id")
        return self.named(run, self._pairs).join(scores, on="id", how="left").select(*ROW, *TEXTS, "score")

    def _scored(self, run: Run, rows: pl.DataFrame) -> pl.DataFrame:
        if self.entry.metric == "accuracy":
            return rows.with_columns(score=(pl.col("translation") == pl.col("reference")).cast(pl.Float64))
        answered, metric = rows.filter(ANSWERED), self.entry.metric
        found = sentence_bleu(answered, *self.bleu_settings(run)) if metric == "bleu" else score_chrf(answered)
        return rows.join(found.select("id", score=pl.col(metric) / 100), on="id", how="left", maintain_order="left")

    @cached_property
    def _subsets(self) -> list[Run]:
        return [run for run in self.runs if self.members[run.model].variant == SUBSET]

    @cached_property
    def _pairs(self) -> pl.DataFrame:
        return self.read(paths.TRIALS, self._subsets[0]).select("id", *TEXTS)

    def values(self) -> pl.DataFrame:
        scores = (self.read(paths.TRIALS, run).select("id", "trained_on", "score") for run in self._subsets)
        if (found := memorisation_values(pl.concat(scores))).is_empty():
            raise HalluscopeError(f"{self.name}: no pair is in one subset and out of two. Raise `subsets`.")
        return found

    @cached_property
    def _bins(self) -> dict[str, pl.DataFrame]:
        """All the pairs of each, in the order in which they are taken."""
        values = self.table("values")
        mixed, ranked = shuffled(values, self.seed, "sample"), values.sort("value", "id", descending=[True, False])
        top = ranked.head(self.entry.sample)
        over = {f"over {edge:g}": mixed.filter(pl.col("value") > edge) for edge in self.entry.bins}
        return {TOP: top, **over, RANDOM: mixed.join(top, on="id", how="anti", maintain_order="left")}

    @cached_property
    def _chosen(self) -> pl.DataFrame:
        parts = (rows.head(self.entry.sample).with_columns(bins=pl.lit(name)) for name, rows in self._bins.items())
        return pl.concat(parts).group_by("id", "value", maintain_order=True).agg("bins")

    def _sample(self, run: Run) -> pl.DataFrame:
        return self.named(run, self._pairs.join(self._chosen, on="id", how="semi").sort("id"))

    def trials(self) -> Iterator[tuple[Run, pl.DataFrame]]:
        return ((run, self.read(paths.TRIALS, run)) for run in self.runs if run not in self._subsets)

    def sentences(self) -> pl.DataFrame:
        rows = (self._judged(run, own).join(self._chosen, on="id", maintain_order="left") for run, own in self.trials())
        return pl.concat(conform(own, self.SENTENCES) for own in rows)

    def tagged(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        bins = pl.col("bins").list.eval("bin=" + pl.element())
        return super().tagged(rows).with_columns(own_tags=pl.concat_list("own_tags", bins))

    def _in(self, name: str) -> pl.DataFrame:
        return self.verdicts.filter(pl.col("bins").list.contains(name))

    def by_value(self) -> pl.DataFrame:
        rows = []
        for name, pairs in self._bins.items():
            own = self._in(name)
            row = {"bin": name, "direction": self.runs[0].direction, "pairs": pairs.height}
            row |= {"mean_value": rates.mean(pairs.head(self.entry.sample), "value")}
            row |= self.derailed(own, None if name == RANDOM else self._in(RANDOM))
            tried = own.filter(ANSWERED).unique(["model", "id", "token_id", "position"])
            rows.append(row | rates.rate(tried, "hallucination", self.seed, "insertion_"))
        return rates.table_of(rows)

    def by_member(self) -> pl.DataFrame:
        whole = [run for run in self.runs if run not in self._subsets]
        return rates.table_of(
            [
                self.member(run) | {"bin": name} | self._counts(self._in(name).filter(model=run.model))
                for run in whole
                for name in self._bins
            ]
        )

    def summary(self) -> Summary:
        def show(row: Row) -> Row:
            return {
                "value": row["bin"],
                "pairs": row["pairs"],
                "mean": display.number(row["mean_value"], 2),
                "unique": display.out_of(row["hallucinations"], row["total"]),
                "rate": display.rate(row),
                "less random": difference(row, "difference"),
                "total": display.counted(row, "total_hallucinations", "hallucination", of="insertions"),
            }

        said = (
            f"Up to {self.entry.sample} pairs of each bin are searched in each whole model. Unique counts the "
            "sentences that a token derails, and total the insertions that do."
        )
        return [
            self.shown("hallucinations under perturbation, by memorisation value", "by_value", show, 1),
            wrapped(said),
        ]
