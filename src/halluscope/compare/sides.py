"""The two models of a comparison: where their results are, and whether they were measured alike."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from halluscope import paths
from halluscope.detect.verdicts import VETOES
from halluscope.errors import HalluscopeError, named
from halluscope.files import lines_digest
from halluscope.plan.jobs import Jobs
from halluscope.provenance import Provenance, read_provenance
from halluscope.results import Results, find_results
from halluscope.settings import Run
from halluscope.tables import read_table, scan_tables

KINDS = ("natural", "perturbation")


class Side(NamedTuple):
    results: Results
    provenance: Provenance
    study: str
    model: str
    detector: str = "paper"

    @property
    def kind(self) -> str:
        return self.provenance.config.studies[self.study].kind

    @property
    def judge(self) -> str | None:
        """The entry whose thresholds its verdicts rest on."""
        uses_alti = self.kind == "natural" and self.detector == "paper"
        return self.provenance.config.thresholds_of(self.model) if uses_alti else None

    @property
    def verdict(self) -> str:
        """Its column. Without ALTI+, the paper's detector can tell only whether a translation oscillates."""
        if self.detector == "check":
            return "check_hallucination"
        return "oscillatory" if self.kind == "natural" and not self.judge else "hallucination"

    @property
    def thresholds(self) -> list[float | None]:
        return [self.provenance.thresholds[self.judge].get(name) for name in ("alti", *VETOES)] if self.judge else []

    def sentences(self) -> pl.DataFrame:
        path = self.results.path(paths.SENTENCES, study=self.study)
        return scan_tables([path]).filter(model=self.model).collect()


def find_sides(old: str, new: str, folder: Path, study: str | None) -> tuple[Side, Side]:
    """Each is a results folder, a model of the one in `folder`, or FOLDER:MODEL."""
    (first, first_model), (second, second_model) = (_locate(word, folder) for word in (old, new))
    olds, news = _candidates(first, first_model, study), _candidates(second, second_model, study)
    pairs = [(one, other) for one in olds for other in news]
    # Where there is a choice, a study or model that has one name on both sides is the one that is meant.
    pairs = [(one, other) for one, other in pairs if one.study == other.study] or pairs
    if first.folder.resolve() != second.folder.resolve():
        pairs = [(one, other) for one, other in pairs if one.model == other.model] or pairs
    if len(studies := sorted({side.study for pair in pairs for side in pair})) > 1 and len(pairs) > 1:
        raise HalluscopeError(f"say which study, with --study: {', '.join(studies)}.")
    if len(pairs) > 1:
        models = sorted({side.model for pair in pairs for side in pair})
        raise HalluscopeError(f"say which models, as FOLDER:MODEL. There are {', '.join(models)}.")
    return pairs[0]


def _locate(word: str, folder: Path) -> tuple[Results, str | None]:
    """A model's name wins over a folder of that name with no results, such as that of its weights."""
    if any((Path(word) / inner / "provenance.json").is_file() for inner in ("", "results")):
        return find_results(Path(word)), None
    place, colon, model = word.rpartition(":")
    if not colon and "/" in word:
        return find_results(Path(word)), None
    return find_results(Path(place) if colon else folder), model


def judged_studies(results: Results, provenance: Provenance, study: str | None) -> dict[str, list[Run]]:
    """The one that is named, or all whose rows each have a verdict."""
    studies = {name: runs for name, runs in provenance.studies.items() if provenance.config.studies[name].kind in KINDS}
    if not studies:
        raise HalluscopeError(f"{results.folder} has no natural or perturbation study.")
    return {study: named("natural or perturbation study", study, studies)} if study else studies


def _candidates(results: Results, model: str | None, study: str | None) -> list[Side]:
    provenance = read_provenance(results.folder / "provenance.json")
    studies = judged_studies(results, provenance, study)
    found = dict.fromkeys((name, run.model) for name, runs in studies.items() for run in runs)
    if model:
        named("model", model, {own: None for _, own in found})
    return [Side(results, provenance, name, own) for name, own in found if model in (None, own)]


def require_one_detector(old: Side, new: Side, directions: list[str]) -> None:
    theirs = dict(_detector(new, directions))
    for name, value in _detector(old, directions):
        if value != theirs[name]:
            raise HalluscopeError(f"the detectors differ in {name}: {value} against {theirs[name]}.")
    if old.thresholds != new.thresholds and not ((own := _calibration(old)) and own == _calibration(new)):
        raise HalluscopeError(
            f"the thresholds differ ({old.thresholds} against {new.thresholds}), and do not come from the same "
            "quantiles of the same calibration sets. Give both one `calibration`, or use `thresholds_from`."
        )


def _detector(side: Side, directions: list[str]) -> Iterator[tuple[str, object]]:
    """In an order in which a difference is met before a name that only one side has."""
    provenance, jobs = side.provenance, Jobs(side.provenance)
    yield "the kind of study", side.kind
    if side.detector == "check":
        yield from _check_detector(side)
        return
    for direction in directions:
        yield f"BLEU's tokenizer for {direction}", jobs.lexical(direction).bleu_tokenizer
    for stage in "lexical", "detect":
        yield f"the version of the stage {stage}", provenance.stage_versions[stage]
    if side.kind == "perturbation":
        yield from (
            provenance.perturbation(side.study).model_dump(include={"candidate_bleu", "hallucination_bleu"}).items()
        )
        return
    yield from provenance.config.detector
    for direction in directions:
        yield f"`word_length` for {direction}", [language.word_length for language in provenance.direction(direction)]
    yield "whether they have ALTI+", "yes" if side.judge else "no"
    if side.judge and provenance.encoder_checkpoint:
        yield "the sentence encoder", provenance.encoder_checkpoint.digest[:12]
        kiwi = provenance.comet_checkpoints.get("cometkiwi")
        yield "CometKiwi's model", kiwi.digest[:12] if kiwi else "none"
        yield from (
            (f"the version of the stage {stage}", provenance.stage_versions[stage]) for stage in ("alti", "labse")
        )


def _check_detector(side: Side) -> Iterator[tuple[str, object]]:
    provenance = side.provenance
    if not (side.kind == "natural" and provenance.config.metrics.check and provenance.encoder_checkpoint):
        raise HalluscopeError("--detector check needs a natural study that ran with `metrics: {check: true}`.")
    yield "the sentence encoder", provenance.encoder_checkpoint.digest[:12]
    yield from (("the weights of check", provenance.risk_weights), ("the lists of toxic words", provenance.word_lists))
    yield from ((f"the version of the stage {own}", provenance.stage_versions[own]) for own in ("alignment", "traits"))


def _calibration(side: Side) -> object:
    """Its quantiles and texts. None if its thresholds are fixed."""
    if not (runs := side.provenance.calibrations[str(side.judge)]):
        return None
    tables = (read_table(side.results.path(paths.SEGMENTS, run)) for run in runs)
    texts = sorted((rows["direction"][0], lines_digest(rows["source"])) for rows in tables)
    return Jobs(side.provenance).calibrating(str(side.judge)).rule, texts
