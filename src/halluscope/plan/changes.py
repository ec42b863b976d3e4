"""Says in the config's own terms why a dry run has work to do."""

from collections.abc import Iterator
from typing import Any

from halluscope.console import wrapped
from halluscope.plan.plan import Plan

MOST_CHANGES = 30


def print_changes(finished: Plan | None, plan: Plan) -> None:
    if finished and (found := changes(finished, plan)):
        more = [f"and {len(found) - MOST_CHANGES} more"] if len(found) > MOST_CHANGES else []
        print("\nChanged since the last finished run:", *found[:MOST_CHANGES], *more, sep="\n  ")
        print("A model's job computes only the sentences that the store lacks.")
        for study in plan.choosers.keys() & finished.choosers.keys():
            before, now = ({run.model for run in own.choosers[study]} for own in (finished, plan))
            if before != now:
                print(
                    wrapped(
                        f"Other models now choose the candidates of {study}, which can move every model's rate. "
                        f"To keep the rates, add `candidates_from: [{', '.join(sorted(before))}]` to the study."
                    )
                )


def changes(old: Plan, new: Plan) -> list[str]:
    found = list(_keys_changed("", old.config.model_dump(), new.config.model_dump()))
    found += _keys_changed("the version of the stage ", old.stage_versions, new.stage_versions)
    before, now = _contents(old), _contents(new)
    return found + [f"{name}: other content" for name in now if name in before and before[name] != now[name]]


def _keys_changed(prefix: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key, value in (old | new).items():
        if key not in old or key not in new:
            yield f"{prefix}{key}: {'added' if key in new else 'removed'}"
        elif isinstance(old[key], dict) and isinstance(value, dict):
            yield from _keys_changed(f"{prefix}{key}.", old[key], value)
        elif old[key] != value:
            yield from _value_changed(prefix + key, old[key], value)


def _value_changed(name: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list):
        if len(old) == len(new) == 1 and isinstance(old[0], dict):
            yield from _keys_changed(f"{name}.", old[0], new[0])
            return
        steps = [f"+{item}" for item in new if item not in old] + [f"-{item}" for item in old if item not in new]
        yield f"{name}: {' '.join(steps) or 'reordered'}"
    else:
        yield f"{name}: was {old}, now {new}"


def _contents(plan: Plan) -> dict[str, object]:
    """The digests of the user's files and folders."""
    contents: dict[str, object] = {f"the weights of {model}": origin.digest for model, origin in plan.weights.items()}
    contents |= {"the sentence encoder": plan.encoder and plan.encoder.digest, "BLEU's tokenizer": plan.pieces}
    contents |= {"the lists of toxic words": plan.word_lists, "the weights of check": plan.risk_weights}
    contents |= {f"the labelled set {name}": file for name, file in plan.labelled.items()}
    contents |= {f"the model of {metric}": [own.weights.digest, own.tokenizer] for metric, own in plan.comets.items()}
    contents |= {f"the corpus of {study}": sorted({*digests.values()}) for study, digests in plan.corpora.items()}
    contents |= {f"the corpus that {study} back-translates": key for study, key in plan.monolingual.items()}
    for study, speech in plan.speech.items():
        contents |= {
            f"the recordings of {study}": speech.digest,
            f"the recogniser of {study}": speech.recogniser.digest,
        }
    contents |= {f"the translations of {run}": digest for run, digest in plan.imported.items()}
    for dataset, directions in plan.data.items():
        for direction, parallel in directions.items():
            contents[f"the sources of {dataset} {direction}"] = parallel.sources
            contents[f"the references of {dataset} {direction}"] = parallel.references
    return contents
