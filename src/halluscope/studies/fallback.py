"""Whether another model translates what one hallucinates on: section 6 of Guerreiro et al. 2023."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import polars as pl

from halluscope import paths
from halluscope.aggregate import display, profiles, rates
from halluscope.aggregate.display import Row, Summary
from halluscope.aggregate.rates import Cells
from halluscope.config.studies import FallbackStudy
from halluscope.console import wrapped
from halluscope.languages import RESOURCE_LEVELS
from halluscope.plan.studies import HALLUCINATED, originals
from halluscope.settings import Run
from halluscope.studies.study import Study
from halluscope.tables import ANSWERED, ROW, SEGMENTS, SENTENCES, Schema, conform, scan_tables
from halluscope.text import LINE_END

KINDS = {"all": "hallucination", "oscillatory": "oscillatory", "detached": "detached"}
BEFORE = ["translation", "oscillatory", "detached", "hallucination", "chrf", "comet", "comet_truncated"]
REVERSAL = ["checks", "total", "skipped", "reversed", "reversed_rate", "reversed_ci_low", "reversed_ci_high"]
QUALITY = ["comet_before", "comet_after", "chrf_before", "chrf_after", "comet_truncated", "uncovered"]
OSCILLATIONS = ["oscillatory", "oscillatory_rate", "oscillatory_ci_low", "oscillatory_ci_high"]
WHOLE, HALF = "tng alti", "tng"
OUTCOMES = ["kept", "repaired", "remains", "skipped"]
REPAIRED: Schema = {**ROW, **dict.fromkeys(["source", "translation", "system", "checks", "outcome"], pl.String)}
SENTENCE = ["direction", "id"]


class Fallback(Study[FallbackStudy]):
    """In its rows, `model` is a fallback, and `original` is the model that hallucinated."""

    SENTENCES = {
        **SENTENCES,
        "original": pl.String,
        **{f"original_{name}": SENTENCES[name] for name in BEFORE},
        "checks": pl.String,
        "reversed": pl.Boolean,
    }

    def hallucinated(self, direction: str) -> pl.DataFrame:
        """The segments that any of the originals hallucinates on."""
        rows = self.detected(self.jobs.originals(self.name, direction)).filter("hallucination")
        dataset = HALLUCINATED.format(study=self.name)
        return conform(rows.unique("id").sort("id").with_columns(dataset=pl.lit(dataset)), SEGMENTS)

    def sentences(self) -> pl.DataFrame:
        """A fallback reverses a hallucination if it gives a whole output that its own checks pass."""
        flagged = self._first().filter("hallucination")
        before = flagged.select(*SENTENCE, pl.col(BEFORE).name.prefix("original_"), original="model").collect()
        after = self.detected(self.jobs.of_study[self.name]).with_columns(dataset=pl.lit(self.runs[0].dataset))
        passed = (pl.col("status") == "ok") & ~pl.col("hallucination").fill_null(False)
        return (
            after.join(before, on=SENTENCE, maintain_order="left_right")
            .filter(pl.col("model") != pl.col("original"))
            .with_columns(checks=self._checks_of("model"), reversed=pl.when(ANSWERED).then(passed))
        )

    @cached_property
    def repaired(self) -> pl.DataFrame:
        """Every line of the originals, with each hallucination replaced by the first fallback that reverses it."""
        stored = scan_tables([self.results.path(paths.SENTENCES, study=self.name)]).filter("reversed")
        first = stored.unique(["original", *SENTENCE], keep="first")  # The rows are in the order of `models`.
        fixes = first.select(*SENTENCE, system="model", model="original", fixed="translation")
        outcome = (
            pl.when(~ANSWERED)
            .then(pl.lit("skipped"))
            .when(pl.col("system").is_not_null())
            .then(pl.lit("repaired"))
            .when("hallucination")
            .then(pl.lit("remains"))
            .otherwise(pl.lit("kept"))
        )
        rows = (
            self._first()
            .join(fixes, on=["model", *SENTENCE], how="left", maintain_order="left")
            .with_columns(
                outcome=outcome, translation=pl.coalesce("fixed", "translation"), system=pl.coalesce("system", "model")
            )
            .with_columns(checks=pl.when(ANSWERED).then(self._checks_of("system")))
        )
        return rows.select(*REPAIRED).collect()

    def repaired_texts(self) -> Iterator[tuple[Path, str]]:
        """A line for each segment, so a line end inside a reply becomes a space."""
        for run, own in self._by_original():
            lines = own["translation"].fill_null("").str.replace_all(LINE_END, " ")
            yield self.results.path(paths.REPAIRED_TEXT, run, study=self.name), "".join(f"{line}\n" for line in lines)

    def by_direction(self) -> pl.DataFrame:
        rows: list[Cells] = []
        for pair, directions, own in self._pairs():
            groups = own.partition_by("direction", as_dict=True)
            for direction in directions:
                names = pair | {"direction": direction, "resource": self.plan.direction(direction).resource}
                rows += self._reversals(names, groups.get((direction,), own.clear()))
        return rates.table_of(rows, ["model", "original", "direction", "resource", "kind", *REVERSAL])

    def by_kind(self) -> pl.DataFrame:
        rows = [
            row
            for pair, shared, own in self._pairs()
            for row in self._reversals(pair | {"directions": len(shared)}, own)
        ]
        return rates.table_of(rows, ["model", "original", "kind", "directions", *REVERSAL])

    def by_resource(self) -> pl.DataFrame:
        rows = []
        for pair, shared, own in self._pairs():
            for level in RESOURCE_LEVELS:
                if names := [name for name in shared if self.plan.direction(name).resource == level]:
                    group = own.filter(pl.col("direction").is_in(names))
                    rows.append(pair | {"resource": level, "directions": len(names)} | self._quality(group))
        columns = ["model", "original", "resource", "directions", "total", "skipped", *QUALITY, *OSCILLATIONS]
        return rates.table_of(rows, [*columns, "empty", "truncated"])

    def repairs(self) -> pl.DataFrame:
        return rates.table_of(
            [
                {"model": run.model, "direction": run.direction, "lines": own.height}
                | {outcome: own.filter(outcome=outcome).height for outcome in OUTCOMES}
                | {"repaired_without_alti": own.filter(outcome="repaired", checks=HALF).height}
                for run, own in self._by_original()
            ]
        )

    def shared_directions(self) -> list[str]:
        return self.jobs.directions(self.name)

    def _first(self) -> pl.LazyFrame:
        models = {run.model for run in originals(self.plan, self.name)}
        rows = scan_tables([self.results.path(paths.SENTENCES, study=self.entry.study)])
        return rows.filter(pl.col("model").is_in(models))

    def _by_original(self) -> Iterator[tuple[Run, pl.DataFrame]]:
        groups = self.repaired.partition_by("model", "direction", as_dict=True)
        return ((run, groups[run.model, run.direction]) for run in originals(self.plan, self.name))

    def _checks_of(self, column: str) -> pl.Expr:
        scored = [model for model in self.plan.config.models if self.plan.config.scorer(model)]
        return (
            pl.when(pl.col(column).is_in(pl.lit(scored, pl.List(pl.String))))
            .then(pl.lit(WHOLE))
            .otherwise(pl.lit(HALF))
        )

    def _pairs(self) -> Iterator[tuple[Cells, list[str], pl.DataFrame]]:
        """Each original with each fallback: the directions that both have, and their rows."""
        first = originals(self.plan, self.name)
        for original in dict.fromkeys(run.model for run in first):
            theirs = {run.direction for run in first if run.model == original}
            for model, own in self.by_each_model(self.verdicts.filter(original=original)):
                shared = [run.direction for run in self.jobs.runs_of(self.name, model) if run.direction in theirs]
                if shared and model != original:
                    yield {"model": model, "original": original}, shared, own

    def _reversals(self, names: Cells, rows: pl.DataFrame) -> Iterator[Cells]:
        """Without ALTI+ on both sides, only oscillations can be seen to come and go."""
        found, checked = (bool(self.plan.config.scorer(names[side])) for side in ("original", "model"))
        for kind, verdict in KINDS.items():
            cells = names | {"kind": kind, "checks": WHOLE if checked else HALF}
            if found or kind == "oscillatory":
                own = rows.filter(f"original_{verdict}")
                answered = own.filter(ANSWERED)
                cells |= {"total": answered.height, "skipped": own.height - answered.height}
                if checked or kind == "oscillatory":
                    cells |= {"reversed": answered["reversed"].sum()}
                    cells |= rates.rate(answered, "reversed", self.seed, "reversed_")
                yield cells

    def _quality(self, rows: pl.DataFrame) -> Cells:
        """Before and after are means over the same sentences."""
        answered = rows.filter(ANSWERED)
        cells: Cells = {"total": answered.height, "skipped": rows.height - answered.height}
        for score in "comet", "chrf":
            cells |= {
                f"{score}_before": rates.mean(answered, f"original_{score}"),
                f"{score}_after": rates.mean(answered, score),
            }
        if "comet" in self.plan.comets:
            lacking = [
                d
                for d in answered["direction"].unique().sort()
                if profiles.uncovered(self.plan.direction(d), ["comet"])
            ]
            cells |= {
                "comet_truncated": (answered["comet_truncated"] | answered["original_comet_truncated"]).sum(),
                "uncovered": " ".join(lacking) or None,
            }
        cells |= {"oscillatory": answered["oscillatory"].sum()} | rates.rate(
            answered, "oscillatory", self.seed, "oscillatory_"
        )
        return cells | {status: answered.filter(status=status).height for status in ("empty", "truncated")}

    def summary(self) -> Summary:
        def quality(row: Row) -> Row:
            def change(score: str, decimals: int) -> str:
                return " to ".join(display.number(row[f"{score}_{when}"], decimals) for when in ("before", "after"))

            names = {"original": row["original"], "fallback": row["model"], "resource": row["resource"]}
            scores = ({"COMET": change("comet", 3)} if "comet" in self.plan.comets else {}) | {
                "chrF++": change("chrf", 1)
            }
            return names | scores | {"oscillatory": display.counted(row, "oscillatory", "oscillatory", of="total")}

        parts = [self.shown(f"hallucinations of {self.entry.study} that a fallback reverses", "by_kind", _reversal, 4)]
        if tried := [row for row in self.stored_rows("by_resource") if row["total"] != "0"]:
            parts.append(self.shown("those sentences before and after", "by_resource", quality, 3, tried))
        repaired, remain, half = (
            sum(int(row[name]) for row in self.stored_rows("repairs"))
            for name in ("repaired", "remains", "repaired_without_alti")
        )
        unchecked = f" Of the repairs, {half} had no ALTI+ to check that they are not detached." if half else ""
        folder = paths.REPAIRED.format(study=self.name).removesuffix(".parquet")
        return [
            *parts,
            wrapped(f"Lines repaired: {repaired}. Hallucinations left: {remain}.{unchecked} See {folder}/."),
        ]

    def details(self) -> Summary:
        rows = [row for row in self.stored_rows("by_direction") if row["total"] != "0"]
        return [
            self.shown(
                "by direction", "by_direction", lambda row: {"direction": row["direction"]} | _reversal(row), 5, rows
            )
        ]


def _reversal(row: Row) -> Row:
    names = {"original": row["original"], "fallback": row["model"], "kind": row["kind"], "checks": row["checks"]}
    return names | display.reversal_cells(row, **{} if row["kind"] == "all" else {"was": row["kind"]})
