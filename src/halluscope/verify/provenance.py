"""Checks that provenance.json agrees with itself and with the files that it describes."""

from collections.abc import Iterator

from halluscope.aggregate.provenance import record
from halluscope.config.experiments import Experiment
from halluscope.config.fields import Selection
from halluscope.config.members import members
from halluscope.config.studies import ContrastStudy, FallbackStudy
from halluscope.config.training import TrainedModel
from halluscope.plan.studies import originals
from halluscope.provenance import Provenance
from halluscope.results import Results
from halluscope.settings import Run
from halluscope.verify.compare import checked, mismatch


def check_provenance(results: Results, provenance: Provenance) -> list[str]:
    def check() -> Iterator[str]:
        for name, expected in record(provenance, results):
            if getattr(provenance, name) != expected:
                yield mismatch(name, getattr(provenance, name), expected)
        yield from _runs_of_config(provenance)
        yield from _weights_of_config(provenance)

    return checked("provenance.json", check)


def _runs_of_config(provenance: Provenance) -> Iterator[str]:
    config = provenance.config
    for study in sorted({*config.studies, *provenance.studies}):
        entry, done = config.studies.get(study), provenance.studies.get(study, [])
        if isinstance(entry, FallbackStudy | ContrastStudy):
            asked = _following(provenance, study, entry)
            yield from _unmatched(f"the study {study}", asked - set(provenance.left_out[study]), asked, done)
            continue
        if isinstance(entry, Experiment):
            asked = set()
            for model, (_, own, _) in members(config, study).items():
                asked |= _asked(provenance, [model], Selection(dataset=own.corpus, directions=[own.direction]))
                yield from [f"{model} is not the model that the study {study} trains"] * (config.models[model] != own)
            yield from _unmatched(f"the study {study}", asked, asked, done)
            continue
        if entry is None or entry.kind == "resampling":
            first = provenance.studies.get(entry.study, []) if entry else []
            asked = {run for run in first if entry and run.model in (entry.models or [run.model])}
            yield from _unmatched(f"the study {study}", asked, asked, done)
            continue
        asked = _asked(provenance, entry.models, entry)
        skipped = provenance.left_out.get(study, []) if entry.skip_unsupported else []
        yield from _unmatched(f"the study {study}", asked - set(skipped), asked, done)
        if entry.kind == "perturbation":
            asked = _asked(provenance, entry.candidates_from, entry) if entry.candidates_from else set(done)
            needed = asked & set(done) if entry.skip_unsupported else asked
            yield from _unmatched(f"the choice of candidates in {study}", needed, asked, provenance.choosers[study])
    for model, done in provenance.calibrations.items():
        sets = config.calibration_sets(model)
        allowed = {run for part in sets for run in _asked(provenance, [model], part)}
        needed = {run for part in sets if not part.skip_unsupported for run in _asked(provenance, [model], part)}
        yield from _unmatched(f"the calibration of {model}", needed, allowed, done)


def _following(provenance: Provenance, study: str, entry: FallbackStudy | ContrastStudy) -> set[Run]:
    if isinstance(entry, FallbackStudy):
        first = originals(provenance, study)
        return {run._replace(model=model) for run in first for model in entry.models if model != run.model}
    theirs = {(run.model, run.direction) for run in provenance.studies[entry.against]}
    return {run for run in provenance.studies[entry.study] if (run.model, run.direction) in theirs}


def _asked(provenance: Provenance, models: list[str], selection: Selection) -> set[Run]:
    directions = map(provenance.known_languages.direction, selection.directions)
    return {Run(model, selection.dataset, str(direction)) for direction in directions for model in models}


def _unmatched(name: str, needed: set[Run], allowed: set[Run], done: list[Run]) -> Iterator[str]:
    yield from (f"{name} lacks {run}, which its config asks for" for run in sorted(needed - set(done)))
    yield from (f"{name} has {run}, which its config does not ask for" for run in sorted(set(done) - allowed))


def _weights_of_config(provenance: Provenance) -> Iterator[str]:
    config = provenance.config
    pairs = [("the encoder", config.metrics.labse, provenance.encoder, provenance.encoder_checkpoint)]
    for model, weights in provenance.weights.items():
        if not isinstance(own := provenance.local(model), TrainedModel):
            pairs.append((model, own.source, weights, provenance.checkpoints[model]))
            continue
        training, named = provenance.trainings[model], {"noise": {"unrelated"}}
        same = training.recipe.model_dump(exclude=named) == own.recipe.model_dump(exclude=named)
        if not same or weights.digest != provenance.checkpoints[model].training:
            yield f"the weights of {model} were not trained as its config says"
    for metric, comet in provenance.comets.items():
        pairs.append((metric, getattr(config.metrics, metric), comet.weights, provenance.comet_checkpoints[metric]))
    for study, speech in provenance.speech.items():
        entry = provenance.perturbation(study).speech
        pairs.append(
            (
                f"the recogniser of {study}",
                entry.model if entry else "",
                speech.recogniser,
                provenance.recognisers[study],
            )
        )
    for name, source, origin, checkpoint in pairs:
        if not (origin and checkpoint):
            continue
        if not (source == origin.hub == checkpoint.hub if origin.hub else origin.digest == checkpoint.digest):
            yield f"the weights of {name} are not those that its config names"
    for used in provenance.computed_with:
        if used["stage"] == "translate" and used["model"] in provenance.weights:
            precision = provenance.local(used["model"]).precision
            if not used["precision"].startswith(precision):  # CTranslate2 reports int8 as int8_float32.
                yield mismatch(f"the precision of {used['model']}", precision, used["precision"])
