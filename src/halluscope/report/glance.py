"""What the page opens with: for each model, how often it hallucinates, where most, and of what kind."""

from collections import Counter

from halluscope.aggregate import display
from halluscope.aggregate.display import Link, Row, Table, opens
from halluscope.detect.kinds import KINDS
from halluscope.studies.study import AnyStudy

SEARCHES = ["lee", "raunak"]
RATED = ["natural", "perturbation", *SEARCHES]


def at_a_glance(study: AnyStudy) -> Table:
    """A kind of study that has no rate of hallucinations gives its first table."""
    if study.entry.kind not in RATED:
        return next(part for part in study.summary() if isinstance(part, Table))
    rates = study.stored_rows("by_direction")
    kinds = rates if study.entry.kind == "natural" else study.stored_rows("by_kind")

    def show(row: Row) -> Row:
        own_rates, own_kinds = ([other for other in rows if other["model"] == row["model"]] for rows in (rates, kinds))
        return row | _findings(own_rates, own_kinds, searched=study.entry.kind in SEARCHES)

    models = [{"model": model} for model in dict.fromkeys(row["model"] for row in rates)]
    return study.shown("hallucinations of each model", "by_direction", show, 1, models)


def _findings(rates: list[Row], kinds: list[Row], searched: bool) -> Row:
    """Without ALTI+ only loops are known, and the row says so."""
    half = any(row["hallucinations"] is None for row in rates)
    count, prefix, kind = (
        ("oscillatory", "oscillatory_", "oscillatory") if half else ("hallucinations", "", "hallucination")
    )
    measured = [row for row in rates if row[f"{prefix}rate"] is not None]
    flagged, total = (sum(int(row[name]) for row in measured) for name in (count, "total"))
    by_kind = Counter({name: sum(int(row.get(name) or 0) for row in kinds) for name in KINDS})
    nothing = "none" if measured else "not measured"
    worst: list[str | Link] = []
    for row in sorted(measured, key=lambda row: -float(row[f"{prefix}rate"]))[:3]:
        if int(row[count]):
            said = f"{row['direction']} {display.rate(row, prefix=prefix)}"
            worst.append(opens(said, row[count], kind, direction=row["direction"]))
    return {
        "flagged": opens(display.out_of(flagged, total) + " (loops only)" * half, flagged, kind),
        "directions affected": display.out_of(sum(int(row[count]) > 0 for row in measured), len(measured)),
        "highest rates, %": worst or nothing,
        "kinds of the insertions that did it" if searched else "kinds": [
            opens(f"{n} {name.replace('_', ' ')}", n, name) for name, n in (+by_kind).most_common()
        ]
        or nothing,
    }
