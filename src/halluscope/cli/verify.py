"""`halluscope verify`: check a folder of results, and say what that has shown."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import polars as pl

from halluscope import paths
from halluscope.console import wrapped
from halluscope.errors import HalluscopeError
from halluscope.plan.jobs import Jobs
from halluscope.provenance import Provenance, read_provenance
from halluscope.results import find_results
from halluscope.tables import scan_tables
from halluscope.verify.cell import Cell
from halluscope.verify.folder import check_all, uncovered
from halluscope.versions import STAGE_VERSIONS
lazy from halluscope.verify.rescore import Rescoring, draw_sample

MOST_IN_A_FILE = 100
DISAGREEMENT = 1


def verify(folder: Path, explain: Sequence[str] | None, rescore: int | None, weights: list[Path], seed: int) -> int:
    if weights and not rescore:
        raise HalluscopeError("--weights is for --rescore.")
    results = find_results(folder)
    provenance = read_provenance(results.folder / "provenance.json")
    cell = Cell(results, provenance, *explain) if explain else None
    jobs = Jobs(provenance)
    runs = cell.runs if cell else jobs.translated
    if found := cell.check() if cell else check_all(results, provenance):
        return _disagree(found, provenance)
    if cell:
        print(cell.explanation(), end="\n\n")
    trials = [name for study in provenance.studies if not cell or study == cell.study for name in jobs.trials(study)]
    answers = [*(results.path(paths.TRANSLATIONS, run) for run in runs), *results.paths(trials)]
    total = sum(scan_tables([path]).select(pl.len()).collect().item() for path in answers)
    _say(
        f"{'This row agrees' if cell else 'All agree'}. None of {'its' if cell else 'the'} {total:,} translations is "
        "missing, calibration included. BLEU, chrF++, TNG, the thresholds, the verdicts and the tables follow from "
        "the stored texts and the stored ALTI+ and LaBSE scores."
    )
    if not cell and (others := uncovered(results, provenance)):
        print("Not checked, because no study in provenance.json uses them:", *others, sep="\n  ")
    if not rescore:
        _say("That does not show that the models gave those scores (--rescore checks a sample), or those translations.")
        return 0
    if not (sample := draw_sample(results, provenance, runs, rescore, seed)):
        _say("There is no ALTI+ or LaBSE score to compute again.")
        return 0
    if found := Rescoring(results, provenance, weights).check(sample):
        print("But the models give other scores.")
        return _disagree(found, provenance)
    _say(
        f"The recorded weights give the stored scores for a sample of {sum(map(len, sample.values()))} translations "
        f"(seed {seed}). That does not show that the models wrote them: only a new run does."
    )
    return 0


def _disagree(found: list[str], provenance: Provenance) -> int:
    for place, group in groupby(found, lambda line: line.partition(": ")[0]):
        lines = list(group)
        print(*lines[:MOST_IN_A_FILE], sep="\n")
        if len(lines) > MOST_IN_A_FILE:
            print(f"{place}: and {len(lines) - MOST_IN_A_FILE:,} more")
    print(f"\nDisagreements: {len(found):,}.")
    if changed := [stage for stage, then in provenance.stage_versions.items() if STAGE_VERSIONS.get(stage) != then]:
        _say(
            f"Halluscope {provenance.halluscope} made them, with another {', '.join(changed)} stage. Try that release."
        )
    return DISAGREEMENT


def _say(text: str) -> None:
    print(wrapped(text), flush=True)
