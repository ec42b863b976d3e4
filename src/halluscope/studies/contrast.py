"""Whether another test set has other rates: section 5.4 of Guerreiro et al. 2023."""

import polars as pl

from halluscope import paths
from halluscope.aggregate import display, rates
from halluscope.aggregate.display import Row, Summary
from halluscope.aggregate.intervals import independent_difference_interval
from halluscope.aggregate.rates import DECIMALS, Cells
from halluscope.config.studies import ContrastStudy
from halluscope.studies.study import Study
from halluscope.tables import ANSWERED, ROW, TEXTS, VERDICTS, scan_tables

SIDES = ["", "against_"]
COMPARED = [
    *(prefix + name for prefix in SIDES for name in ("total", "hallucinations", "rate", "ci_low", "ci_high")),
    *["difference", "difference_ci_low", "difference_ci_high"],
]


class Contrast(Study[ContrastStudy]):
    """Its sentences are those of both studies, for the models and directions that they share."""

    SENTENCES = {"study": pl.String, **ROW, **TEXTS, "translation": pl.String, "status": pl.String, **VERDICTS}

    def sentences(self) -> pl.DataFrame:
        shared = pl.LazyFrame(self.runs, ["model", "dataset", "direction"], orient="row")
        return pl.concat(
            scan_tables([self.results.path(paths.SENTENCES, study=name)])
            .join(shared, on=["model", "direction"], how="semi", maintain_order="left")
            .with_columns(study=pl.lit(name))
            .select(*self.SENTENCES)
            for name in (self.entry.study, self.entry.against)
        ).collect()

    def by_direction(self) -> pl.DataFrame:
        rows = [self.names(run) | self._compared(run.model, own) for run, own in self.by_run(self.verdicts)]
        return rates.table_of(rows, ["model", "direction", "resource", *COMPARED])

    def by_resource(self) -> pl.DataFrame:
        levels = rates.resource_levels(self.shared_verdicts(), self.jobs.aggregation(self.name).resources)
        rows = [row | self._compared(row["model"], own) for row, own in levels]
        return rates.table_of(rows, ["model", "resource", "directions", *COMPARED])

    def shared_directions(self) -> list[str]:
        first, second = (rates.shared_directions(self.verdicts.filter(study=name)) for name in self._studies)
        return [direction for direction in first if direction in second]

    @property
    def _studies(self) -> list[str]:
        return [self.entry.study, self.entry.against]

    def _compared(self, model: str, rows: pl.DataFrame) -> Cells:
        """Each side's rate is the mean over the directions. Without ALTI+ there is none."""
        cells: Cells = {}
        ends = []
        for prefix, name in zip(SIDES, self._studies, strict=True):
            own = rows.filter(ANSWERED, study=name)
            cells[f"{prefix}total"] = own.height
            if own.height and self.plan.config.scorer(model):
                found = rates.over_directions(own, "hallucination", "hallucinations", self.seed)
                ends.append([found["mean_rate"], found["ci_low"], found["ci_high"]])
                cells |= {prefix + key: value for key, value in found.items()} | {f"{prefix}rate": found["mean_rate"]}
        if len(ends) == len(SIDES):
            values = ends[0][0] - ends[1][0], *independent_difference_interval(*ends)
            cells |= zip(COMPARED[-3:], (round(value, DECIMALS) for value in values), strict=True)
        return cells

    def summary(self) -> Summary:
        title = f"mean rates in {self.entry.study} less those in {self.entry.against}"
        return [self.shown(title, "by_resource", self._shown_row), *self.said_of_paper()]

    def details(self) -> Summary:
        return [self.shown("by direction", "by_direction", self._shown_row)]

    def _shown_row(self, row: Row) -> Row:
        cells: Row = {name: row[name] for name in ("model", "direction", "resource", "directions") if name in row}
        for prefix, name in zip(SIDES, self._studies, strict=True):
            rate = display.rate(row, prefix=prefix)
            cells[f"in {name}"] = display.opens(rate, row[f"{prefix}hallucinations"], "hallucination", of_study=name)
        ends = {end: row[f"difference_{end}"] for end in ("ci_low", "ci_high")}
        return cells | {"difference": display.rate(row | ends, "difference")}
