"""What a study's cards show besides their own rows: the tokens' source shares, other models, and the thresholds."""

from collections import defaultdict

import polars as pl

from halluscope import paths
from halluscope.report.cards import DIGITS, Card, cards
from halluscope.report.selection import stored
from halluscope.risk.verdicts import THRESHOLD
from halluscope.studies import open_study
from halluscope.studies.study import AnyStudy, TrialStudy

# For each column of thresholds.tsv, the score that it judges, and how. A later one replaces an earlier.
RULES = {
    "alti_threshold": ("alti", "detached under"),
    "labse_veto": ("labse", "not detached over"),
    "cometkiwi_veto": ("cometkiwi", "not detached over"),
    "tng_threshold": ("tng", "oscillatory from"),
    "max_bleu": ("bleu", "not oscillatory over"),
    "hallucination_bleu": ("bleu", "hallucination under"),
    "candidate_bleu": ("original_bleu", "candidate over"),
    "hallucination_score": ("adjusted_bleu", "hallucination under"),
    "candidate_score": ("original_score", "searched over"),
}


def study_cards(study: AnyStudy, rows: pl.DataFrame, lists: pl.DataFrame) -> dict[str, list[Card]]:
    """By direction. Each has its row's `rank`."""
    made = {}
    rows = _with_shares(study, _with_others(study, rows)).sort("id", maintain_order=True)
    groups = rows.partition_by("direction", as_dict=True)
    for name in study.jobs.directions(study.name):
        if (own := groups.get((name,))) is not None:
            found = cards(own.iter_rows(named=True), study.plan.direction(name), lists)
            made[name] = [card | {"rank": rank} for card, rank in zip(found, own["rank"], strict=True)]
    return made


def limits(study: AnyStudy) -> dict[str, dict[str, str]]:
    """By model and score, the threshold in words."""
    if study.entry.kind in ("contrast", "resampling"):
        return limits(open_study(study.jobs, study.results, study.entry.study))
    if isinstance(study, TrialStudy):
        rows = [{"model": run.model, **dict(study.entry)} for run in study.runs]
    else:
        rows = study.stored_rows("thresholds")
    found: dict[str, dict[str, str]] = defaultdict(lambda: {"check_risk": f"flagged from {THRESHOLD}"})
    for row in rows:
        for name, (score, rule) in RULES.items():
            if row.get(name) is not None:
                found[row["model"]][score] = f"{rule} {round(float(row[name]), DIGITS):g}"
    return found


def _with_others(study: AnyStudy, rows: pl.DataFrame) -> pl.DataFrame:
    if isinstance(study, TrialStudy):  # Each model has trials of its own.
        return rows
    key = [name for name in ("dataset", "direction", "id", "perturbation", "original") if name in rows]
    said = stored(study).join(rows.lazy().select(key), on=key, how="semi", maintain_order="left")
    others = said.group_by(key).agg(others=pl.struct("model", "translation", "hallucination"))
    return rows.join(others.collect(), on=key, how="left", maintain_order="left")


def _with_shares(study: AnyStudy, rows: pl.DataFrame) -> pl.DataFrame:
    """Found by their texts, because a perturbation study numbers its rows in another way."""
    if "alti" not in rows:
        return rows
    key = ["model", "direction", "asked", "translation"]
    rows = rows.with_columns(asked="perturbed_source" if "perturbed_source" in rows else "source")
    wanted, parts = rows.drop_nulls("alti").select(key).partition_by("model", "direction", as_dict=True), []
    for name in study.jobs.starts_from(study.name) if study.entry.kind == "contrast" else [study.name]:
        for run, metrics in study.jobs.of_study[name].items():
            if "alti" in metrics and (run.model, run.direction) in wanted:
                own = study.read(paths.TRANSLATIONS, run).rename({"source": "asked"})
                own = own.join(wanted[run.model, run.direction], on=key, how="semi")
                shares = study.read(paths.scores("alti"), run).select("id", "source_shares")
                parts.append(own.join(shares, on="id").select(*key, "output_tokens", "source_shares"))
    return rows.join(pl.concat(parts).unique(key), on=key, how="left", maintain_order="left") if parts else rows
