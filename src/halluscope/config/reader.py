"""From YAML files to a validated config, or to one message about the first mistake."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from halluscope.config.schema import Config
from halluscope.errors import HalluscopeError, cause, unknown
from halluscope.text import decode


def read_yaml(path: Path, kind: str = "a config. It needs the keys models, datasets and studies") -> dict[str, Any]:
    """Read as YAML 1.2, in which Norwegian's `no` is text and a repeated key is an error."""
    try:
        content = YAML(typ="safe", pure=True).load(decode(path.read_bytes(), path))
    except OSError as error:
        raise HalluscopeError(f"cannot read {path}: {error.strerror}.") from None
    except MarkedYAMLError as error:
        hint = " Put quotes round a value that holds braces." if "'{'" in error.problem else ""
        problem = error.problem.partition(" with value")[0]
        raise HalluscopeError(f"{path}, line {error.problem_mark.line + 1}: {problem}.{hint}") from None
    except HalluscopeError:
        raise
    except (YAMLError, ValueError) as error:  # A value that looks like a date can fail as one.
        raise HalluscopeError(f"{path} is not YAML: {cause(error)}") from None
    if not isinstance(content, dict):
        raise HalluscopeError(f"{path} is not {kind}.")
    return content


def read_config(paths: Sequence[Path], overrides: Mapping[str, Any]) -> Config:
    """Later files, and then the overrides, replace single keys of earlier ones, as in Snakemake."""
    content: dict[str, Any] = {}
    for layer in *map(read_yaml, paths), overrides:
        content = _merged(content, layer)
    return validated(Config, content)


def validated[Model: BaseModel](kind: type[Model], content: object) -> Model:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        raise HalluscopeError(_explain(error.errors()[0])) from None


def _merged(base: Any, layer: Any) -> Any:
    if isinstance(base, Mapping) and isinstance(layer, Mapping):
        return {**base, **{key: _merged(base.get(key), value) for key, value in layer.items()}}
    return layer


def _explain(error: ErrorDetails) -> str:
    keys = [str(key) for key in error["loc"] if key != "[key]" and not isinstance(key, int)]
    if keys[:1] in (["models"], ["datasets"], ["studies"], ["validation"]):
        del keys[2:3]  # Pydantic puts the entry's kind here.
    context = error.get("ctx", {})
    match error["type"]:
        case "value_error":
            problem = str(context["error"])
        case "missing":
            problem = f"the key '{keys.pop()}' is missing."
        case "union_tag_not_found":
            problem = "the key 'kind' is missing."
        case "union_tag_invalid":
            problem = str(unknown("kind", context["tag"], re.findall("'(.*?)'", context["expected_tags"])))
        case "literal_error":
            problem = str(unknown("value", str(error["input"]), re.findall("'(.*?)'", context["expected"])))
        case "string_type" if not isinstance(error["input"], dict | list | None):
            problem = f"this needs text, and YAML read {error['input']!r}. Put quotes round it."
        case "model_type" | "dict_type" | "model_attributes_type":
            problem = f"this needs keys and values, not {error['input']!r}."
        case _:
            problem = f"{error['msg']} (found {error['input']!r})."
    return f"{'.'.join(keys) or 'config'}: {problem}"
