"""A part of a config: without some of its models, or with only some of its studies."""

from collections.abc import Collection

from halluscope.config.schema import Config, StudyEntry
from halluscope.config.studies import followed
from halluscope.errors import HalluscopeError, at, named

MODEL_LISTS = ["models", "originals", "candidates_from"]


def narrowed(config: Config, targets: Collection[str]) -> Config:
    """A study that loses all its models goes, with those that follow it."""
    with at("without"):
        for model in config.without:
            named("model", model, config.models)
    kept = {name: own for name, study in config.studies.items() if (own := _without(study, config.without))}
    gone = config.studies.keys() - kept.keys()
    kept = {name: study for name, study in kept.items() if not gone.intersection(followed(study))}
    kept = {name: study for name, study in kept.items() if not (config.without and _is_alone(study, kept))}
    wanted = config.studies.keys() & targets
    if (config.studies and not kept) or wanted - kept.keys():
        raise HalluscopeError(f"without: no model is left for {min(wanted - kept.keys(), default='any study')}.")
    if wanted:
        for _ in kept:
            wanted |= {first for name in wanted & kept.keys() for first in followed(kept[name])}
        kept = {name: study for name, study in kept.items() if name in wanted}
    return config.model_copy(update={"studies": kept})


def _without(study: StudyEntry, models: list[str]) -> StudyEntry | None:
    if getattr(study, "model", None) in models:
        return None
    lists = {
        key: [name for name in own if name not in models] for key in MODEL_LISTS if (own := getattr(study, key, None))
    }
    if lists.get("candidates_from") == []:
        raise HalluscopeError("without: no model is left for `candidates_from`.")
    return study.model_copy(update=lists) if all(lists.values()) else None


def _is_alone(study: StudyEntry, studies: dict[str, StudyEntry]) -> bool:
    """A fallback study needs two models, and a contrast needs one that both of its studies have."""
    if study.kind == "contrast":
        first, second = (getattr(studies.get(name), "models", None) for name in followed(study))
        return bool(first and second and not {*first} & {*second})
    if study.kind != "fallback" or study.study not in studies:
        return False
    return len({*study.models, *(study.originals or getattr(studies[study.study], "models", []))}) == 1
