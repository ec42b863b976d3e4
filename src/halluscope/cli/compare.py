"""`halluscope compare`: whether a model hallucinates more than another, and on which sentences."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from tabulate import tabulate

from halluscope.aggregate.display import listed
from halluscope.compare.pairs import BROKEN, FIXED, Difference, difference, paired
from halluscope.compare.sides import Side, find_sides
from halluscope.console import for_terminal, wrapped
from halluscope.errors import HalluscopeError

REGRESSION = 1


def compare(
    old: str, new: str, folder: Path, study: str | None, detector: str, show: int, fail_on_regression: bool
) -> int:
    first, second = find_sides(old, new, folder, study)
    sides = first._replace(detector=detector), second._replace(detector=detector)
    everything, unshared = paired(*sides)
    if (rows := everything.drop_nulls(["old", "new"])).is_empty():
        raise HalluscopeError("there is no sentence that both models answered.")
    seed = sides[0].provenance.config.seed
    pooled, groups = difference(rows, seed), rows.partition_by("direction", as_dict=True)
    lines = [_line(str(name), difference(own, seed)) for (name,), own in groups.items()]
    parts = [
        "\n".join(
            f"{name}: {side.model} in {side.results.folder}, study {side.study}"
            for name, side in zip(("old", "new"), sides, strict=True)
        ),
        tabulate(
            [*lines, _line("all", pooled)] if len(lines) > 1 else lines,
            "keys",
            disable_numparse=True,
            colalign=["left"] + ["right"] * 6,
        ),
        *_sentences("Newly broken", rows.filter(BROKEN), show),
        *_sentences("Newly fixed", rows.filter(FIXED), show),
        *map(wrapped, _notes(*sides, everything, unshared)),
        wrapped(_verdict(pooled)),
    ]
    print(*parts, sep="\n\n")
    return REGRESSION if fail_on_regression and pooled.interval[0] > 0 else 0


def _line(direction: str, found: Difference) -> dict[str, object]:
    rates = {
        name: f"{count} ({100 * count / found.total:.2f}%)" for name, count in (("old", found.old), ("new", found.new))
    }
    return {
        "direction": direction,
        "total": found.total,
        **rates,
        "broken": found.broken,
        "fixed": found.fixed,
        "difference": _points(found),
    }


def _points(found: Difference) -> str:
    low, high = found.interval
    return f"{100 * (found.new - found.old) / found.total:+.2f} [{100 * low:+.2f}, {100 * high:+.2f}]"


def _verdict(pooled: Difference) -> str:
    low, high = pooled.interval
    finding = (
        "The new model hallucinates more"
        if low > 0
        else "The new model hallucinates less"
        if high < 0
        else "There is no clear difference"
    )
    return f"{finding}: {_points(pooled)} percentage points, with a paired 95% interval."


def _sentences(title: str, rows: pl.DataFrame, show: int) -> Iterator[str]:
    if rows.height:
        yield f"{title}: {rows.height}" + (
            f". These are the first {show}; --show gives more." if rows.height > show else ""
        )
    for row in rows.head(show).iter_rows(named=True):
        texts = {
            "source": row.get("perturbed_source", row["source"]),
            "old": row["old_translation"],
            "new": row["new_translation"],
        }
        heading = f"  {row['direction']} {row['id']} {row.get('perturbation', '')}".rstrip()
        yield "\n".join([heading, *(f"    {name + ':':7} {for_terminal(text)}" for name, text in texts.items())])


def _notes(old: Side, new: Side, rows: pl.DataFrame, unshared: list[str]) -> Iterator[str]:
    if old.verdict == "oscillatory":
        yield "Only oscillations are compared, because neither model has ALTI+. `--detector check` needs none."
    if old.thresholds != new.thresholds:
        yield (
            f"Each model has its own ALTI+ threshold ({old.thresholds[0]:.3f} and {new.thresholds[0]:.3f}). "
            "For checkpoints of one model, use `thresholds_from`, so that a worse one cannot lower its own."
        )
    if any(skipped := rows.select("old", "new").null_count().row(0)):
        yield f"Left out, because a model skipped them: {skipped[0]} rows by the old, and {skipped[1]} by the new."
    if unshared:
        yield (
            f"Left out, because only one model has them, or LaBSE does not cover them: {listed(unshared)}."
            if old.detector == "check"
            else f"Left out, because only one model has them: {listed(unshared)}."
        )
