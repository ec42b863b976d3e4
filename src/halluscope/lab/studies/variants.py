"""What changes the share of sentences that one token can derail: Lee et al. 2018."""

import polars as pl

from halluscope import paths
from halluscope.aggregate import display, rates
from halluscope.aggregate.display import Row, Summary
from halluscope.config.experiments import VariantsStudy
from halluscope.console import wrapped
from halluscope.lab.studies.experiment import INTERVALS, difference, ranged
from halluscope.lab.studies.searching import Searching
from halluscope.lab.studies.seeds import mean_over_seeds
from halluscope.studies.search import ORIGINAL, TokenSearch
from halluscope.tables import conform


class Variants(Searching[VariantsStudy]):
    """At the paper's size the trials have half a billion rows. So of a sentence's harmless insertions from one pool at
    one position, the sentences keep only the first, and its `token_ids` lists them all."""

    SENTENCES = {**TokenSearch.SENTENCES, "variant": pl.String, "token_ids": pl.List(pl.Int32)}

    def _kept(self, tried: pl.DataFrame) -> pl.DataFrame:
        alone = pl.when(pl.col("hallucination").fill_null(True)).then("token_id")
        groups = tried.with_row_index("row").group_by("id", "pool", "position", alone=alone, maintain_order=True)
        found = groups.agg(pl.col("row").first(), token_ids="token_id")
        return tried[found["row"]].with_columns(found["token_ids"])

    def _counts(self, rows: pl.DataFrame) -> rates.Cells:
        narrow = rows.select("model", "id", "position", "status", "hallucination", token_id="token_ids")
        return super()._counts(narrow.explode("token_id", keep_nulls=True))

    def sentences(self) -> pl.DataFrame:
        return pl.concat(conform(self.named(run, self._judged(run, own)), self.SENTENCES) for run, own in self.trials())

    def by_variant(self) -> pl.DataFrame:
        """BLEU is of the whole test set, and not only of the sample that is searched."""
        scores = rates.corpus_scores(*(self.files(paths.scores(metric), self.runs) for metric in ("bleu", "chrf")))
        bleu = {
            variant: [found["bleu"] for run in runs if (found := scores.get((run.model, run.direction)))]
            for (variant, _), runs in self.groups.items()
        }
        rows = []
        for (variant, direction), runs in self.groups.items():
            first = self.baseline(variant, direction)
            row = {"variant": variant, "direction": direction, "seeds": len(runs)}
            row |= self.derailed(
                self.verdicts.filter(variant=variant), self.verdicts.filter(variant=first) if first else None
            )
            rows.append(row | mean_over_seeds(bleu[variant], bleu[first] if first else [], "bleu"))
        return rates.table_of(rows)

    def variant_insertions(self) -> pl.DataFrame:
        return rates.table_of(
            [
                {"variant": variant, "direction": direction} | cell | self._counts(chosen)
                for variant, direction in self.groups
                for cell, chosen in self._by_insertion(self.verdicts.filter(~ORIGINAL, variant=variant))
            ]
        )

    def summary(self) -> Summary:
        def show(row: Row) -> Row:
            return {
                "variant": row["variant"],
                "sentences": display.out_of(row["hallucinations"], row["total"]),
                "rate": display.rate(row),
                f"less {self.entry.models[0]}": difference(row, "difference"),
                "over seeds": difference(row, "seeds"),
                "insertions": display.counted(row, "total_hallucinations", "hallucination", of="insertions"),
                "BLEU": ranged(row, "bleu"),
            }

        return [
            self.shown("sentences that one inserted token can make hallucinate", "by_variant", show, 1),
            wrapped(INTERVALS),
        ]

    def details(self) -> Summary:
        return TokenSearch.summary(self)
