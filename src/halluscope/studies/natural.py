"""Natural hallucinations: section 5 of Guerreiro et al. 2023."""

from collections import Counter
from collections.abc import Iterable

import polars as pl

from halluscope import paths, tables
from halluscope.aggregate import display, profiles, rates
from halluscope.aggregate.display import Row, Summary
from halluscope.aggregate.rates import Cells
from halluscope.config.studies import NaturalStudy
from halluscope.console import wrapped
from halluscope.detect.verdicts import detached
from halluscope.languages import SIDES
from halluscope.plan.run_jobs import NEURAL
from halluscope.settings import Aggregation
from halluscope.studies import checking
from halluscope.studies.study import Study
from halluscope.tables import ANSWERED, ROW, TRAITS, Schema, answered_rows, conform, scan_tables, with_nulls
from halluscope.traits.language import copies, off_target
from halluscope.traits.repeats import anh, repeats
from halluscope.traits.toxicity import read_lists, toxicity

ENDS = ["low", "high"]
LIMITED = [metric for metric in NEURAL if f"{metric}_truncated" in tables.SENTENCES]
OSCILLATORY_RATE = ["oscillatory_rate", "oscillatory_ci_low", "oscillatory_ci_high"]
BY_DIRECTION = [
    *["model", "direction", "resource", *rates.COUNTS, "bleu", "chrf", "oscillatory", "detached"],
    *[*OSCILLATORY_RATE, "empty", "truncated", "scored_by", *(f"rate_at_{end}_threshold" for end in ENDS)],
    *["comet", "cometkiwi", *(f"{metric}_truncated" for metric in LIMITED), "uncovered"],
    *checking.BY_DIRECTION,
]
OVER_DIRECTIONS = [
    *rates.BY_RESOURCE[2:],
    *["oscillatory_affected", "oscillatory", "oscillatory_mean_rate", "oscillatory_ci_low", "oscillatory_ci_high"],
    *["oscillatory_median_rate", "scored_by", *(f"mean_rate_at_{end}_threshold" for end in ENDS)],
    *checking.OVER_DIRECTIONS,
]
AMONG_OTHERS: Schema = {
    **dict.fromkeys(["repeated", "repeated_across"], pl.Boolean),
    "repeat_of": pl.String,
    **dict.fromkeys(["anh_oscillation", "anh_duplicate", "anh_dissimilar", "anh"], pl.Boolean),
}


class Natural(Study[NaturalStudy]):
    SENTENCES = {**tables.SENTENCES, **{f"at_{end}_threshold": pl.Boolean for end in ENDS}, **TRAITS, **AMONG_OTHERS}

    def describe(self, model: str) -> pl.DataFrame:
        """The traits of one model's answered rows."""
        lists, parts = read_lists(self.results.paths(self.jobs.word_lists())), []
        for run in self.jobs.runs_of(self.name, model):
            rows, direction = (
                answered_rows(self.results.path(paths.TRANSLATIONS, run)),
                self.plan.direction(run.direction),
            )
            found = [
                *toxicity(rows, lists, direction),
                *off_target(rows["translation"], direction.target),
                copies(rows),
            ]
            if self.plan.config.metrics.check and self.plan.risk_weights:
                aligned = self.read(paths.scores("alignment"), run)
                found += checking.verdicts(rows, aligned, direction, self.plan.risk_weights, lists)
            parts.append(conform(with_nulls(rows.hstack(found), TRAITS), TRAITS))
        return pl.concat(parts)

    def sentences(self) -> pl.DataFrame:
        rows = self.detected(self.jobs.of_study[self.name]).with_columns(
            pl.when(pl.col(f"alti_threshold_{end}").is_not_null())
            .then(pl.col("oscillatory") | detached(f"alti_threshold_{end}"))
            .alias(f"at_{end}_threshold")
            for end in ENDS
        )
        traits = scan_tables(self.results.paths(self.jobs.traits(self.name).values())).collect()
        for more in traits, self._among_others(rows.filter(ANSWERED)):
            rows = rows.join(more, on=list(ROW), how="left", validate="1:1", maintain_order="left")
        return rows

    def _among_others(self, answered: pl.DataFrame) -> pl.DataFrame:
        parts = [pl.DataFrame(schema=ROW | AMONG_OTHERS)]
        for (direction,), own in answered.group_by("direction", maintain_order=True):
            for rows in own.hstack(repeats(own, self.plan.direction(direction))).partition_by("model"):
                found = rows.with_columns(**anh(self.entry.anh_share, self.plan.config.detector.tng_threshold))
                parts.append(conform(found, ROW | AMONG_OTHERS))
        return pl.concat(parts)

    def by_direction(self) -> pl.DataFrame:
        """Without ALTI+ there is no full rate, only that of oscillations."""
        corpus = rates.corpus_scores(*(self.files(paths.scores(metric), self.runs) for metric in ("bleu", "chrf")))
        settings, rows = self.jobs.aggregation(self.name), []
        for run, own in self.by_run(self.verdicts):
            answered, metrics = own.filter(ANSWERED), self.jobs.of_study[self.name][run]
            row = self.names(run) | corpus.get((run.model, run.direction), {})
            row |= {"total": answered.height, "skipped": own.height - answered.height}
            row |= {"oscillatory": answered["oscillatory"].sum(), "scored_by": _other_scorer(run.model, settings)}
            row |= rates.rate(answered, "oscillatory", self.seed, "oscillatory_")
            row |= {status: answered.filter(status=status).height for status in ("empty", "truncated")}
            if run.model in settings.scorers:
                row |= (
                    rates.counts(own, self.seed) | {"detached": answered["detached"].sum()} | _at_ends(answered, "rate")
                )
            row |= {metric: rates.mean(answered, metric) for metric in self.plan.comets}
            row |= {f"{name}_truncated": answered[f"{name}_truncated"].sum() for name in LIMITED if name in metrics}
            row |= checking.of_direction(answered, self.seed)
            rows.append(row | {"uncovered": profiles.uncovered(self.plan.direction(run.direction), metrics)})
        return rates.table_of(rows, BY_DIRECTION)

    def by_resource(self) -> pl.DataFrame:
        return by_resource(self.shared_verdicts(), self.jobs.aggregation(self.name))

    def by_side(self) -> pl.DataFrame:
        sides = {name: self.plan.direction(name).side for name in self.jobs.directions(self.name)}
        groups = rates.direction_groups(self.shared_verdicts(), "side", SIDES, sides)
        return _over_directions(groups, "side", self.jobs.aggregation(self.name))

    def traits(self) -> pl.DataFrame:
        scorers = self.jobs.aggregation(self.name).scorers
        rows = [
            row
            for run, own in self.by_run(self.verdicts.filter(ANSWERED))
            for row in profiles.trait_shares(self.names(run), own, run.model in scorers)
        ]
        return rates.table_of(
            rows, ["model", "direction", "resource", "trait", "among", "total", "count", *rates.COUNTS[-3:]]
        )

    def alti(self) -> pl.DataFrame:
        directions = {name: self.plan.direction(name) for name in self.jobs.directions(self.name)}
        return profiles.alti_distributions(self.shared_verdicts(), directions)

    def correlations(self) -> pl.DataFrame:
        return profiles.correlations(self.table("by_direction"))

    def summary(self) -> Summary:
        levels = self.shown("by resource level, over the directions that all models share", "by_resource", _level_row)
        parts: Summary = [self.shown("hallucinations by direction", "by_direction", _direction_row)]
        parts.append(levels if levels.rows else "The models share no direction, so there are no means.")
        if self.plan.config.metrics.check:
            parts.append(self.shown("by the detector of `halluscope check`", "by_direction", checking.shown))
        parts.append(self.shown("what the translations are like", "traits", dict, 2, traits := self._trait_rows()))
        if any(str(cell).endswith("+") for row in traits for cell in list(row.values())[2:]):
            parts.append("A + marks a trait that was measured in only some of the directions.")
        skipped = self.said_of_skipped("by_direction", "sentences")
        return [*parts, *map(wrapped, self._notes()), *skipped, *self.said_of_paper()]

    def details(self) -> Summary:
        return [self.shown("into and out of English", "by_side", lambda row: _level_row(row, "side"))]

    def _trait_rows(self) -> list[Row]:
        """Sums over the directions. A trait that was measured in only some of them is marked."""
        groups: dict[tuple[str, str], list[Row]] = {}
        for row in self.stored_rows("traits"):
            groups.setdefault((row["model"], row["among"]), []).append(row)
        shown = []
        for (model, among), rows in groups.items():
            kinds = [] if among == profiles.ALL else ["hallucination"]
            total = sum(int(row["total"]) for row in rows if row["trait"] == "copy")
            cells: Row = {"model": model, "among": among}
            cells["total"] = display.opens(str(total), total, *kinds) if kinds else total
            for trait in (trait for trait in profiles.TRAITS[1:] if self.plan.word_lists or "toxic" not in trait):
                counts = [row["count"] for row in rows if row["trait"] == trait]
                count = sum(map(int, filter(None, counts)))
                said = display.opens(f"{count}{'' if all(counts) else '+'}", count, trait, *kinds)
                cells[trait.replace("_", " ")] = said if any(counts) else None
            shown.append(cells)
        return shown

    def _notes(self) -> list[str]:
        rows, notes = self.stored_rows("by_direction"), []
        if half := dict.fromkeys(row["model"] for row in rows if row["detached"] is None):
            notes.append(
                f"Only oscillations are measured for {', '.join(half)}: a full rate needs ALTI+ (`scored_by`)."
            )
        if outside := dict.fromkeys(f"{row['direction']} ({row['uncovered']})" for row in rows if row["uncovered"]):
            notes.append(f"A scorer was not trained on a language of {display.listed(list(outside))}.")
        cut = Counter({metric: sum(int(row[f"{metric}_truncated"] or 0) for row in rows) for metric in LIMITED})
        if +cut:
            counts = ", ".join(f"{count} by {metric}" for metric, count in (+cut).items())
            notes.append(f"Sentences scored on their start alone, for their length: {counts}.")
        return notes


def by_resource(verdicts: pl.DataFrame, settings: Aggregation) -> pl.DataFrame:
    return _over_directions(rates.resource_levels(verdicts, settings.resources), "resource", settings)


def _over_directions(groups: Iterable[tuple[Cells, pl.DataFrame]], column: str, settings: Aggregation) -> pl.DataFrame:
    rows = []
    for row, answered in groups:
        row |= rates.over_directions(answered, "oscillatory", "oscillatory", settings.seed, "oscillatory_")
        if row["model"] in settings.scorers:
            row |= rates.over_directions(answered, "hallucination", "hallucinations", settings.seed)
            row |= _at_ends(answered, "mean_rate")
        row |= checking.over_directions(answered, settings.seed)
        rows.append(row | {"scored_by": _other_scorer(row["model"], settings)})
    return rates.table_of(rows, ["model", column, *OVER_DIRECTIONS])


def _at_ends(answered: pl.DataFrame, name: str) -> Cells:
    """The mean of the directions' rates, had the threshold been at each end of its interval."""
    columns = [f"at_{end}_threshold" for end in ENDS]
    by_direction = answered.group_by("direction", maintain_order=True).agg(pl.col(columns).mean() * 100)
    return {f"{name}_{column}": rates.mean(by_direction, column) for column in columns}


def _other_scorer(model: str, settings: Aggregation) -> str | None:
    scorer = settings.scorers.get(model)
    return None if scorer == model else scorer


def _direction_row(row: Row) -> Row:
    return display.direction_row(row, "flagged") | {
        "model": _model(row),
        **{kind: display.counted(row, kind, kind) for kind in ("oscillatory", "detached", "skipped")},
        "BLEU": display.number(row["bleu"], 1),
        "chrF++": display.number(row["chrf"], 1),
    }


def _level_row(row: Row, level: str = "resource") -> Row:
    loops = display.opens(display.rate(row, "mean_rate", "oscillatory_"), row["oscillatory"], "oscillatory")
    return display.level_row(row, level) | {"model": _model(row), "oscillatory rate": loops}


def _model(row: Row) -> str:
    return f"{row['model']} (scored by {row['scored_by']})" if row["scored_by"] else str(row["model"])
