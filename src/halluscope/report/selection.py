"""The rows of a study that a number can open, and the tags by which it finds them."""

import polars as pl

from halluscope import paths
from halluscope.aggregate.profiles import TRAITS
from halluscope.studies.study import AnyStudy
from halluscope.tables import ANSWERED, ROW, scan_tables

VERDICTS = ["hallucination", "oscillatory", "detached", "check_hallucination", "natural", "extractable", "reversed"]
VERDICTS += ["not_reversed"]
DESCRIPTIONS = [*TRAITS[1:], "check_reference", "skipped"]
NAMES = ["model", "original", "direction", "perturbation", "position", "language", "variant", "set", "method"]
LATER = 2**32  # Rows that only have a trait, or were skipped, rank after all others.


def stored(study: AnyStudy) -> pl.LazyFrame:
    """Each row as the tables count it. `own_tags` are those that only its kind of study has."""
    rows, entry = _sentences(study, study.name).with_columns(own_tags=pl.lit([], pl.List(pl.String))), study.entry
    match entry.kind:
        case "fallback":
            was = {f"was={kind}": pl.col(f"original_{kind}") for kind in ("oscillatory", "detached")}
            rows = rows.with_columns(not_reversed=~pl.col("reversed"), own_tags=_those_that_hold(was))
        case "contrast":
            both = pl.concat(_sentences(study, name) for name in (entry.study, entry.against))
            own = rows.select(*ROW, own_tags=pl.concat_list("of_study=" + pl.col("study")))
            rows = own.join(both, on=list(ROW), maintain_order="left")
        case "resampling":
            within = pl.int_ranges("sample", entry.samples + 1).list.eval("within=" + pl.element().cast(pl.String))
            rows = rows.with_columns(
                reversed=~pl.col("hallucination"), own_tags=pl.when(~pl.col("hallucination")).then(within)
            )
    return study.tagged(rows).with_columns(skipped=~ANSWERED)


def selected(study: AnyStudy) -> pl.DataFrame:
    """With their `tags`, and a `rank` from 0: a page that cannot hold them all keeps the lowest."""
    rows = stored(study)
    columns = rows.collect_schema().names()
    verdicts = dict.fromkeys(VERDICTS + study.FLAGS)
    kinds = {f"kind={name}": pl.col(name) for name in [*verdicts, *DESCRIPTIONS] if name in columns}
    judged = pl.any_horizontal(name for name in verdicts if name in columns).fill_null(False)
    tags = pl.concat_list(
        *(f"{name}=" + pl.col(name) for name in NAMES if name in columns),
        pl.col("direction").replace_strict(_of_directions(study), return_dtype=pl.List(pl.String)),
        _those_that_hold(kinds),
        *["kind=" + pl.col("kind")] * ("kind" in columns),
        pl.when("skipped").then("status=" + pl.col("status")),
        pl.col("own_tags").fill_null([]),
    )
    return (
        rows.filter(pl.any_horizontal(*kinds.values()))
        .with_columns(tags=tags.list.drop_nulls(), judged=judged)
        .with_columns(rank=pl.int_range(pl.len()).over("model", "direction", "judged"))
        .with_columns(rank=pl.when("judged").then("rank").otherwise(LATER + pl.col("rank")))
        .collect()
    )


def _sentences(study: AnyStudy, name: str) -> pl.LazyFrame:
    return scan_tables([study.results.path(paths.SENTENCES, study=name)])


def _those_that_hold(conditions: dict[str, pl.Expr]) -> pl.Expr:
    return pl.concat_list(pl.when(holds).then(pl.lit(tag)) for tag, holds in conditions.items())


def _of_directions(study: AnyStudy) -> dict[str, list[str]]:
    shared = set(study.shared_directions())
    return {
        name: [f"resource={direction.resource}", f"side={direction.side}", *["directions=shared"] * (name in shared)]
        for name in study.jobs.directions(study.name)
        for direction in [study.plan.direction(name)]
    }
