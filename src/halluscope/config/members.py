"""The models of an experiment. Each is an ordinary entry, made from one that the user wrote."""

from collections.abc import Iterator
from typing import NamedTuple

from halluscope.config.experiments import AmplificationStudy, Experiment, MemorisationStudy, NoiseStudy, VariantsStudy
from halluscope.config.schema import Config
from halluscope.config.training import CorpusNoise, InvalidPairs, TrainedModel
from halluscope.errors import HalluscopeError, at, named

SUBSET, WHOLE = "subset", "whole"


class Member(NamedTuple):
    variant: str
    """What the members that differ only in their seed are called"""
    entry: TrainedModel
    reverse: bool = False


def members(config: Config, name: str) -> dict[str, Member]:
    match study := config.studies[name]:
        case VariantsStudy():
            return dict(_variants(config, study))
        case NoiseStudy():
            return dict(_noisy(_trained(config, study.model), name, study))
        case AmplificationStudy():
            if not isinstance(first := named("study", study.study, config.studies), NoiseStudy):
                raise HalluscopeError(f"this needs a noise study, and {study.study} is of the kind {first.kind}.")
            return members(config, study.study)
        case MemorisationStudy():
            return dict(_memorising(_trained(config, study.model), name, study))
    return {}


def with_members(config: Config) -> Config:
    models = dict(config.models)
    for name, study in config.studies.items():
        with at(f"studies.{name}"):
            for model, member in members(config, name).items() if isinstance(study, Experiment) else ():
                if model in config.without:
                    raise HalluscopeError(f"`without` cannot leave out {model}. Take its seed or variant out here.")
                if models.setdefault(model, member.entry) != member.entry:
                    raise HalluscopeError(f"this study trains a model called {model}. Rename the entry of that name.")
    return Config.model_validate(dict(config) | {"models": models})


def _variants(config: Config, study: VariantsStudy) -> Iterator[tuple[str, Member]]:
    for model in study.models:
        for seed in study.seeds:
            yield f"{model}+seed{seed}", Member(model, _trained(config, model).model_copy(update={"seed": seed}))


def _noisy(entry: TrainedModel, name: str, study: NoiseStudy) -> Iterator[tuple[str, Member]]:
    for reverse in (False, True)[: 1 + study.both_ways]:
        for pattern in study.patterns:
            noise = CorpusNoise(pattern=pattern, **study.model_dump(include={*InvalidPairs.model_fields}))
            direction = "-".join(entry.direction.split("-")[:: -1 if reverse else 1])
            for seed in study.seeds:
                own = entry.model_copy(update={"noise": noise, "direction": direction, "seed": seed})
                yield f"{name}+{pattern}{'+reverse' * reverse}+seed{seed}", Member(pattern, own, reverse)


def _memorising(entry: TrainedModel, name: str, study: MemorisationStudy) -> Iterator[tuple[str, Member]]:
    if entry.subset or entry.noise:
        raise HalluscopeError(f"{study.model} must train on the whole corpus, without `subset` or `noise`.")
    for seed in study.seeds:
        yield f"{study.model}+seed{seed}", Member(WHOLE, entry.model_copy(update={"seed": seed}))
    for seed in range(1, study.subsets + 1):
        own = entry.model_copy(update={"seed": seed, "subset": study.subset_share})
        yield f"{name}+subset{seed}", Member(SUBSET, own)


def _trained(config: Config, model: str) -> TrainedModel:
    if not isinstance(entry := named("model", model, config.models), TrainedModel):
        raise HalluscopeError(
            f"this study trains its models, so it needs the kind transformer or gnmt. {model} is {entry.kind}."
        )
    return entry
