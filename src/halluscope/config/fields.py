"""The kinds of value that a config's sections are made of."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from halluscope.errors import HalluscopeError, unknown, without_secrets

Precision = Literal["float32", "float16", "bfloat16", "int8"]
PlainTokenizer = Literal["13a", "zh", "intl", "char", "none", "ja-mecab", "ko-mecab"]


def _usable_in_paths(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        raise HalluscopeError(
            f"'{name}' cannot name a file. Use up to 100 letters, digits and . _ + -, a letter or digit first."
        )
    return name


def _without_secrets(url: str) -> str:
    if without_secrets(url) != url:
        raise HalluscopeError(
            "an address with a password or a query would be copied into logs and results. "
            "For a download, put the password in ~/.netrc or give a copy as `path`. For a key, use `api_key_env`."
        )
    return url


def as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise HalluscopeError("this needs a number.")
    return value


Name = Annotated[str, AfterValidator(_usable_in_paths)]
Address = Annotated[str, AfterValidator(_without_secrets)]
Code = Annotated[str, Field(pattern=r"^\w+$")]
Count = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=1)]
Seed = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=0, lt=2**32)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Share = Annotated[float, BeforeValidator(_not_a_flag), Field(gt=0, le=1)]
Bleu = Annotated[float, BeforeValidator(_not_a_flag), Field(ge=0, le=100)]
Quantile = Annotated[float, Field(gt=0, lt=1)]
type OneOrMore[T] = Annotated[list[T], BeforeValidator(as_list), Field(min_length=1)]


class Section(BaseModel):
    # A default is validated too, so that 9 is 9.0 both before and after a plan is saved.
    model_config = ConfigDict(frozen=True, validate_default=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in keys:
                raise unknown("key", str(key), keys)
        return given


class DirectionGrid(Section):
    """Every direction from one of these languages to another of those."""

    sources: OneOrMore[str] = Field(alias="from")
    """A language or a list"""
    targets: OneOrMore[str] = Field(alias="to")
    """A language or a list"""
    both_ways: bool = False
    """Add the reverse of each"""


def _spell_out(given: object) -> object:
    """Directions one by one, with grids expanded."""
    directions: list[object] = []
    for item in as_list(given):
        if not isinstance(item, dict):
            directions.append(item)
            continue
        grid = DirectionGrid.model_validate(item)
        pairs = [(source, target) for source in grid.sources for target in grid.targets if source != target]
        directions += ["-".join(pair) for pair in pairs]
        directions += ["-".join(reversed(pair)) for pair in pairs if grid.both_ways]
    return directions


Directions = Annotated[list[str], Field(min_length=1), BeforeValidator(_spell_out)]


class Selection(Section):
    """Some directions of a dataset."""

    dataset: Name
    """A name under `datasets`"""
    directions: Directions
    """Directions and grids"""
    skip_unsupported: bool = False
    """Leave out a direction that a model cannot translate, instead of stopping. Means then cover the shared directions
    only. Where only its vocabulary shows that a tag is missing, list the model's `directions`."""
