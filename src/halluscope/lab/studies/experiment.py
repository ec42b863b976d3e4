"""What the experiments share: their models come in variants and seeds, and have curves."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import product

import polars as pl

from halluscope import paths
from halluscope.aggregate import display, rates
from halluscope.aggregate.display import Row, Summary
from halluscope.aggregate.rates import Cells
from halluscope.checkpoint import Checkpoint
from halluscope.config.members import Member, members
from halluscope.job import read_record
from halluscope.lab.studies.seeds import rate_over_seeds
from halluscope.report.figures import Figure
from halluscope.report.latex import Layout
from halluscope.settings import Run
from halluscope.studies.study import TrialStudy
from halluscope.tables import ANSWERED, read_tsv
lazy from halluscope.lab.studies.figures import LAYOUTS, LabFigures

INTERVALS = (
    "A rate pools the seeds. Its interval, and the first of a difference, is over the sentences and holds for these "
    "very models. The second is over the seeds, and is wide if they are few."
)
# Rows of one source are resampled together, whichever model or line has them.
SENTENCE = pl.col("source").rank("dense").cast(pl.Int64).alias("sentence")


class Experiment[Entry](TrialStudy[Entry]):
    @cached_property
    def members(self) -> dict[str, Member]:
        return members(self.plan.config, self.name)

    @cached_property
    def groups(self) -> dict[tuple[str, str], list[Run]]:
        """The runs of each variant and direction. A direction's first variant is its baseline."""
        found: dict[tuple[str, str], list[Run]] = {}
        for run in self.runs:
            found.setdefault((self.members[run.model].variant, run.direction), []).append(run)
        return found

    def baseline(self, variant: str, direction: str) -> str | None:
        first = next(name for name, own in self.groups if own == direction)
        return None if variant == first else first

    def member(self, run: Run) -> Cells:
        own = self.members[run.model]
        return {"model": run.model, "variant": own.variant, "direction": run.direction, "seed": own.entry.seed}

    def named(self, run: Run, rows: pl.DataFrame) -> pl.DataFrame:
        names = run._asdict() | {"variant": self.members[run.model].variant}
        return rows.with_columns(**{name: pl.lit(value) for name, value in names.items()})

    def encoder(self) -> Checkpoint:
        return read_record(Checkpoint, self.results.path(paths.ENCODER))

    def measured(self, column: str, parts: Callable[[Run], Sequence[str]]) -> Iterator[Cells]:
        """The rate of each of FLAGS, for each variant, direction and value of a column."""
        answered = self.verdicts.filter(ANSWERED).with_columns(id="sentence")
        for (variant, direction), runs in self.groups.items():
            for part, flag in product(parts(runs[0]), self.FLAGS):
                rows, first = answered.filter(direction=direction, **{column: part}), self.baseline(variant, direction)
                found = rate_over_seeds(
                    rows.filter(variant=variant), rows.filter(variant=first) if first else None, flag, self.seed
                )
                yield {
                    "variant": variant,
                    "direction": direction,
                    column: part,
                    "measure": flag,
                    "seeds": len(runs),
                } | found

    def flagged(self, answered: pl.DataFrame, prefix: str = "") -> Cells:
        """Empty for what could not be measured."""
        return {prefix + flag: None if answered[flag].has_nulls() else answered[flag].sum() for flag in self.FLAGS}

    def wide(self, table: str, *names: str) -> list[Row]:
        """The stored rows of a table of measures, as one row for each value of some columns."""
        found: dict[tuple[str, ...], Row] = {}
        for row in self.stored_rows(table):
            found.setdefault(tuple(row[name] for name in names), {name: row[name] for name in names})[
                row["measure"]
            ] = row
        return list(found.values())

    def curves(self) -> pl.DataFrame:
        rows = (
            self.member(run) | {name: int(cell) if name == "step" else float(cell) for name, cell in point.items()}
            for run in self.runs
            for point in read_tsv(self.results.path(paths.CURVE, run)).to_dicts()
        )
        return rates.table_of(list(rows))

    def figure(self, name: str) -> Figure:
        found: Figure = getattr(LabFigures(self), name)()
        return found

    def layout(self, table: str) -> Layout:
        return LAYOUTS[table]

    def details(self) -> Summary:
        return [self.shown("each model", "by_member", _plain)]


def share(row: Row) -> display.Link | str:
    """A cell for a row of `measured`."""
    return display.opens(display.rate(row), row["count"], row["measure"])


def difference(row: Row, over: str) -> str:
    """With its interval over `seeds`, or else over sentences."""
    if row[f"{over}_ci_low"] is None:
        return display.NOT_MEASURED
    return display.rate({"rate": row["difference"], "ci_low": row[f"{over}_ci_low"], "ci_high": row[f"{over}_ci_high"]})


def ranged(row: Row, name: str) -> str:
    """A mean over seeds, with their range."""
    mean, low, high = (display.number(row[name + end], 1) for end in ("", "_lowest", "_highest"))
    return mean if low == high else f"{mean} ({low} to {high})"


def _plain(row: Row) -> Row:
    def cell(name: str) -> str | None:
        return display.number(row[name], 2) if name.endswith(("bleu", "rate", "_low", "_high")) else row[name]

    return {name.replace("_", " "): cell(name) for name in row if name != "seed"}
