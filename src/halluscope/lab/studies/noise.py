"""How the pattern of a corpus's invalid pairs decides a model's natural hallucinations: Raunak et al. 2021."""

import polars as pl

from halluscope import paths
from halluscope.aggregate import rates
from halluscope.aggregate.display import Row, Summary
from halluscope.aggregate.rates import Cells
from halluscope.config.experiments import NoiseStudy
from halluscope.console import wrapped
from halluscope.lab.examples import noisy, training_pairs
from halluscope.lab.pieces import Pieces
from halluscope.lab.studies.experiment import INTERVALS, SENTENCE, Experiment, ranged, share
from halluscope.lab.studies.seeds import mean_over_seeds
from halluscope.risk.stored import stored_alignment
from halluscope.risk.verdicts import judge
from halluscope.settings import Run
from halluscope.tables import ALIGNMENT, ANSWER, ANSWERED, COMPUTED_WITH, ROW, TEXTS, Schema, conform, with_nulls
from halluscope.traits.toxicity import read_lists
from halluscope.translate.translator import LocalModel, Translator

ASKED: Schema = {**ROW, "set": pl.String, **TEXTS, "invalid_reference": pl.String}
SETS, BLEU_SETS = ["irs", "test"], ["test", "irs", "vrs"]
JUDGED = (
    "Raunak et al. judged their outputs by hand. Here the detector of `halluscope check` says which are detached or "
    "oscillatory. An output is recited if it is exactly a target of the model's training set. The invalid and valid "
    "reference sets, irs and vrs, have the same sources."
)


class Noise(Experiment[NoiseStudy]):
    TRIALS = {**ASKED, **ANSWER, "recited": pl.Boolean, **ALIGNMENT, **COMPUTED_WITH}
    FLAGS = ["detached", "oscillatory", "recited"]
    SENTENCES = {
        **ASKED,
        **{"variant": pl.String, "sentence": pl.Int64, **ANSWER, "check_risk": pl.Float64, "check_marked": pl.String},
        **dict.fromkeys(FLAGS, pl.Boolean),
    }

    def try_out(self, run: Run, model: Translator) -> pl.DataFrame:
        assert isinstance(model, LocalModel)
        training = self.plan.trainings[run.model]
        rows = model.translate(self._asked(run, noisy(training).probes))
        targets = Pieces(training).as_written(training_pairs(training)["reference"])
        rows = rows.with_columns(recited=pl.col("translation").is_in(targets.implode()))
        if (answered := rows.filter(ANSWERED)).height:
            aligned = stored_alignment(answered, self.encoder(), model.hardware).select("set", "id", *ALIGNMENT)
            rows = rows.join(aligned, on=["set", "id"], how="left", maintain_order="left")
        return with_nulls(rows, self.TRIALS)

    def due(self, run: Run, stored: pl.DataFrame) -> pl.DataFrame:
        """The models of one seed and direction have the same probes."""
        seed = self.members[run.model].entry.seed
        first = next(
            own for own in self.runs if (own.direction, self.members[own.model].entry.seed) == (run.direction, seed)
        )
        return self._asked(run, self.read(paths.TRIALS, first).filter(set="irs").head(self.entry.sentences))

    def _asked(self, run: Run, probes: pl.DataFrame) -> pl.DataFrame:
        parts = zip(SETS, [probes, self.read(paths.SEGMENTS, run)], strict=True)
        return pl.concat(
            conform(with_nulls(self.named(run, rows).with_columns(set=pl.lit(name)), ASKED), ASKED)
            for name, rows in parts
        )

    def sentences(self) -> pl.DataFrame:
        assert self.plan.risk_weights
        parts = []
        for run, rows in self.trials():
            answered = rows.filter(ANSWERED)
            found = judge(answered, self.plan.direction(run.direction), self.plan.risk_weights, read_lists([]))
            found = found.select(
                answered["set"], answered["id"], "detached", "oscillatory", check_risk="risk", check_marked="marked"
            )
            parts.append(self.named(run, rows.join(found, on=["set", "id"], how="left", maintain_order="left")))
        return pl.concat(parts).with_columns(SENTENCE)

    def by_pattern(self) -> pl.DataFrame:
        return rates.table_of(list(self.measured("set", lambda _: SETS)))

    def by_member(self) -> pl.DataFrame:
        rows = []
        for run, trials in self.trials():
            test, probes = (trials.filter(ANSWERED, set=name) for name in ("test", "irs"))
            scored = zip(BLEU_SETS, [test, probes.with_columns(reference="invalid_reference"), probes], strict=True)
            row = self.member(run) | {f"{name}_bleu": self.corpus_scores(run, own)["bleu"] for name, own in scored}
            for name in SETS:
                row |= self.flagged(self.verdicts.filter(ANSWERED, model=run.model, set=name), f"{name}_")
            rows.append(row)
        return rates.table_of(rows)

    def bleu(self) -> pl.DataFrame:
        def scores(variant: str | None, direction: str, name: str) -> list[float]:
            own = self.table("by_member").filter(variant=variant or "", direction=direction)
            return own[f"{name}_bleu"].drop_nulls().to_list()

        rows: list[Cells] = []
        for variant, direction in self.groups:
            rows.append({"variant": variant, "direction": direction})
            for name in BLEU_SETS:
                ours, theirs = (scores(own, direction, name) for own in (variant, self.baseline(variant, direction)))
                rows[-1] |= mean_over_seeds(ours, theirs, name)
        return rates.table_of(rows)

    def summary(self) -> Summary:
        def shares(row: Row) -> Row:
            return {"noise": row["variant"], "direction": row["direction"], "set": row["set"]} | {
                flag: share(row[flag]) for flag in self.FLAGS
            }

        def scores(row: Row) -> Row:
            return {"noise": row["variant"], "direction": row["direction"]} | {
                name: ranged(row, name) for name in BLEU_SETS
            }

        rows = sorted(self.wide("by_pattern", "variant", "direction", "set"), key=lambda row: row["set"])
        return [
            self.shown(
                "outputs of each kind, by the noise that their model was trained on", "by_pattern", shares, 3, rows
            ),
            self.shown("BLEU, with the range of the seeds", "bleu", scores),
            *map(wrapped, [JUDGED, INTERVALS]),
        ]
