"""An experiment that searches its models with the tokens of their own training data."""

from collections import Counter

import polars as pl

from halluscope.aggregate import rates
from halluscope.aggregate.rates import Cells
from halluscope.config.studies import Search
from halluscope.lab.pieces import Pieces
from halluscope.lab.studies.experiment import Experiment
from halluscope.lab.studies.seeds import RATE, rate_over_seeds
from halluscope.settings import Run
from halluscope.studies.search import TokenSearch
from halluscope.tables import ANSWERED
from halluscope.translate.translator import LocalModel


class Searching[Entry: Search](Experiment[Entry], TokenSearch[Entry]):
    def _token_counts(self, run: Run, model: LocalModel) -> Counter[int]:
        return Pieces(self.plan.trainings[run.model]).source_counts()

    def derailed(self, rows: pl.DataFrame, baseline: pl.DataFrame | None) -> Cells:
        """A sentence counts once for each seed."""
        ours, theirs = (
            rates.any_of_sentence(own, "model").filter(ANSWERED)
            for own in (rows, rows.clear() if baseline is None else baseline)
        )
        found = rate_over_seeds(ours, theirs, "hallucination", self.seed)
        return self._counts(rows) | {name: found[name] for name in RATE}
