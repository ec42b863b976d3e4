"""One cell of a study's tables: what it rests on, and where its numbers come from."""

from typing import Any

import polars as pl
from tabulate import tabulate

from halluscope import paths
from halluscope.console import wrapped
from halluscope.errors import HalluscopeError, unknown
from halluscope.languages import RESOURCE_LEVELS
from halluscope.plan.jobs import Jobs
from halluscope.plan.studies import TABLES
from halluscope.provenance import Provenance
from halluscope.results import Results
from halluscope.settings import Run
from halluscope.studies import open_study
from halluscope.tables import ANSWERED, read_tsv
from halluscope.verify.folder import check_all, check_runs
from halluscope.verify.studies import check_study, check_thresholds

COUNTS = [
    "original",
    "direction",
    "kind",
    "total",
    "skipped",
    "hallucinations",
    "rate",
    "oscillatory",
    "detached",
    "reversed",
    "reversed_rate",
]


class Cell:
    """A model's row for a direction, or for a resource level."""

    def __init__(self, results: Results, provenance: Provenance, study: str, model: str, where: str) -> None:
        if study not in provenance.studies:
            raise unknown("study", study, provenance.studies)
        if "by_direction" not in TABLES[kind := provenance.config.studies[study].kind]:
            raise HalluscopeError(f"--explain is not for a {kind} study. Without it, `verify` checks all of {study}.")
        runs = [run for run in provenance.studies[study] if run.model == model]
        if not runs:
            raise unknown(f"model of {study}", model, {run.model for run in provenance.studies[study]})
        if where in RESOURCE_LEVELS:
            self._table = "by_resource"
            runs = [run for run in runs if provenance.direction(run.direction).resource == where]
        elif "-" in where:
            where = str(provenance.known_languages.direction(where))
            self._table = "by_direction"
            runs = [run for run in runs if run.direction == where]
        else:
            raise HalluscopeError(f"'{where}' is neither a direction nor one of {', '.join(RESOURCE_LEVELS)}.")
        if (entry := provenance.config.studies[study]).kind == "contrast":
            raise HalluscopeError(f"{study} only subtracts. Explain the rows of {entry.study} and {entry.against}.")
        self._jobs = Jobs(provenance)
        if not runs or self._table not in self._jobs.table_names(study):
            raise HalluscopeError(f"the study {study} has no row for {model} and {where}.")
        self._results, self._provenance, self.study, self._model = results, provenance, study, model
        self._where = str(where)
        self._judge = self._jobs.detection(study).thresholds_of.get(model)
        self._natural = kind == "natural"
        own = sorted({*runs, *provenance.calibrations.get(self._judge or "", [])})
        self.runs: list[Run] = own if self._natural else self._jobs.translated
        """Its own, and those that set its thresholds. In another kind of study, a row can rest on any run."""
        self._directions = [run.direction for run in runs]

    def check(self) -> list[str]:
        results, jobs = self._results, self._jobs
        if not self._natural:
            return check_all(results, self._provenance)
        found = check_runs(results, self._provenance, self.runs)
        found += check_thresholds(results, jobs, self._judge) if self._judge else []
        return found + check_study(results, jobs, self.study)

    def explanation(self) -> str:
        path = self._results.path(paths.SENTENCES, study=self.study)
        study = open_study(self._jobs, self._results, self.study)
        rows = self._rows(self._table).filter(pl.col(self._table.removeprefix("by_")) == self._where).to_dicts()
        if not rows:
            raise HalluscopeError("the study's models share no direction at that level, so it has no such row.")
        shared = study.shared_directions() if self._table == "by_resource" else self._directions
        directions = [direction for direction in self._directions if direction in shared]
        counts = self._rows("by_direction").filter(pl.col("direction").is_in(directions))
        counts, parts = (
            counts.select(name for name in COUNTS if name in counts),
            [_listed(self._table, row) for row in rows],
        )
        if "thresholds" in self._jobs.table_names(self.study):
            parts.append(_listed("thresholds", self._rows("thresholds").row(0, named=True)))
        if sets := self._provenance.calibrations.get(self._judge or ""):
            parts[-1] += "\n" + _wrapped("calibration sets", [f"{run.dataset} {run.direction}" for run in sets])
        parts.append(tabulate(counts.rows(), counts.columns, missingval="-", disable_numparse=True))
        if others := [direction for direction in self._directions if direction not in shared]:
            parts.append(_wrapped("Left out, because not every model has a rate there", others))
        flags = {name: pl.col(name) for name in (["oscillatory", "detached"] if self._natural else ["hallucination"])}
        ids = [
            _wrapped(f"{direction} {kind}", found)
            for direction in directions
            for kind, chosen in (flags | {"skipped": ~ANSWERED}).items()
            if (
                found := study.verdicts.filter(chosen, model=self._model, direction=direction)["id"]
                .unique()
                .sort()
                .to_list()
            )
        ]
        parts.append("\n".join([f"Sentence ids in {self._results.name(path)}:", *(ids or ["  none is flagged"])]))
        return "\n\n".join(parts)

    def _rows(self, table: str) -> pl.DataFrame:
        return read_tsv(self._results.table(self.study, table)).filter(model=self._model)


def _listed(table: str, row: dict[str, Any]) -> str:
    return f"In {table}.tsv:\n" + _wrapped("", [f"{name}={cell}" for name, cell in row.items() if cell is not None])


def _wrapped(label: str, items: list[Any]) -> str:
    return wrapped(f"{label and label + ': '}{', '.join(map(str, items))}", "  ")
