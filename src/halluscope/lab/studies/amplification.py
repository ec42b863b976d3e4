"""Whether distillation and back-translation pass a corpus's noise on as hallucinations: Raunak et al. 2021."""

import polars as pl

from halluscope.aggregate import display, rates
from halluscope.aggregate.display import Row, Summary
from halluscope.config.experiments import AmplificationStudy
from halluscope.console import wrapped
from halluscope.errors import HalluscopeError
from halluscope.lab.corpus import read_pairs, shuffled
from halluscope.lab.examples import noisy, training_pairs
from halluscope.lab.studies.experiment import SENTENCE, Experiment
from halluscope.score.labse import StoredLabse
from halluscope.score.tng import score_tng
from halluscope.settings import Run
from halluscope.tables import ANSWER, ANSWERED, COMPUTED_WITH, ROW, TEXTS, Schema, conform, with_nulls
from halluscope.traits.repeats import anh
from halluscope.translate.translator import LocalModel, Translator

PAIR: Schema = {**ROW, "method": pl.String, **TEXTS, **ANSWER, "labse": pl.Float64}
ORIGINAL, DISTILLATION, BACK_TRANSLATION = "original", "distillation", "back_translation"
TITLES = {
    "looping": "F1",
    "duplicate": "F2",
    "dissimilar_looping": "S∩F1",
    "dissimilar_duplicate": "S∩F2",
    "anh": "ANH",
}


class Amplification(Experiment[AmplificationStudy]):
    """A model that distils also has its `original` pairs as rows, with each target as the translation."""

    TRIALS = {**PAIR, **COMPUTED_WITH}
    FLAGS = list(TITLES)
    SENTENCES = {
        **PAIR,
        "variant": pl.String,
        "sentence": pl.Int64,
        "tng": pl.Int32,
        **dict.fromkeys(FLAGS, pl.Boolean),
    }

    def try_out(self, run: Run, model: Translator) -> pl.DataFrame:
        assert isinstance(model, LocalModel)
        pairs = shuffled(self._pairs(run), self.seed, "sample")
        pairs = self.named(run, pairs.head(self.entry.sample or pairs.height).sort("id"))
        rows = pl.concat(
            conform(with_nulls(own.with_columns(method=pl.lit(method)), self.TRIALS), self.TRIALS)
            for method in self._methods(run)
            for own in [_as_given(pairs) if method == ORIGINAL else model.translate(pairs)]
        ).drop("labse")
        answered = rows.filter(ANSWERED)
        scores = StoredLabse(self.encoder(), model.hardware).score(answered)["labse"]
        return rows.join(
            answered.select("method", "id", labse=scores), on=["method", "id"], how="left", maintain_order="left"
        )

    def _methods(self, run: Run) -> list[str]:
        return [BACK_TRANSLATION] if self.members[run.model].reverse else [ORIGINAL, DISTILLATION]

    def _pairs(self, run: Run) -> pl.DataFrame:
        training = self.plan.trainings[run.model]
        if not self.members[run.model].reverse:
            return training_pairs(training)
        if monolingual := self.plan.monolingual.get(self.name):
            pairs = read_pairs(monolingual, run.direction)
        else:
            pairs = pl.concat(read_pairs(training.corpus, run.direction, split) for split in ("validation", "test"))
            pairs = pairs.with_columns(id=pl.int_range(1, pl.len() + 1))
        # A model that recited its own noise would seem to amplify it.
        known = noisy(training)
        unseen = pairs.join(pl.concat([known.clean, known.drawn]), on="source", how="anti", maintain_order="left")
        if unseen.is_empty():
            raise HalluscopeError(f"{self.name}: the models have seen all of the text. Name other `monolingual` text.")
        return unseen

    def due(self, run: Run, stored: pl.DataFrame) -> pl.DataFrame:
        pairs = self.named(run, stored.select("id", *TEXTS).unique("id", keep="first")).drop("variant")
        return pairs.join(pl.DataFrame({"method": self._methods(run)}), how="cross")

    def sentences(self) -> pl.DataFrame:
        rule, parts = anh(self.entry.anh_share, self.plan.config.detector.tng_threshold), []
        looping, duplicate, dissimilar = (rule[f"anh_{name}"] for name in ("oscillation", "duplicate", "dissimilar"))
        flags = [
            looping,
            duplicate,
            *(pl.when(dissimilar.is_not_null()).then(dissimilar & own) for own in (looping, duplicate)),
            rule["anh"],
        ]
        for run, trials in self.trials():
            for rows in trials.partition_by("method"):
                answered = score_tng(rows.filter(ANSWERED), self.jobs.lexical(run.direction).tng)
                found = answered.select("id", "tng", **dict(zip(self.FLAGS, flags, strict=True)))
                parts.append(self.named(run, rows.join(found, on="id", how="left", maintain_order="left")))
        return pl.concat(parts).with_columns(SENTENCE)

    def by_method(self) -> pl.DataFrame:
        return rates.table_of(list(self.measured("method", self._methods)))

    def by_member(self) -> pl.DataFrame:
        rows = []
        for run in self.runs:
            for method in self._methods(run):
                own = self.verdicts.filter(ANSWERED, model=run.model, method=method)
                counts = self.flagged(own)
                rows.append(self.member(run) | {"method": method, "total": own.height} | counts)
        return rates.table_of(rows)

    def summary(self) -> Summary:
        def show(row: Row) -> Row:
            counts = {
                title: display.counted(row[flag], "count", flag) if row[flag]["rate"] else None
                for flag, title in TITLES.items()
            }
            names = {"data": row["method"].replace("_", "-"), "noise": row["variant"], "pairs": row["looping"]["total"]}
            return names | counts | {"ANH rate": display.rate(row["anh"])}

        order = [ORIGINAL, DISTILLATION, BACK_TRANSLATION]
        rows = sorted(self.wide("by_method", "method", "variant"), key=lambda row: order.index(row["method"]))
        said = (
            f"F1 repeats an n-gram, F2 is the output of two different sources, and S is the {self.entry.anh_share:.1%} "
            "of each model's pairs with the lowest LaBSE. ANH is in S and in F1 or F2. Counts are over all seeds."
        )
        return [
            self.shown("approximate natural hallucinations in made data", "by_method", show, 2, rows),
            wrapped(said),
        ]


def _as_given(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.with_columns(translation="reference", status=pl.lit("ok"))
