"""results/provenance.json: the plan that made the results, and what really computed them."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError, model_validator

from halluscope.checkpoint import Checkpoint
from halluscope.errors import HalluscopeError
from halluscope.plan.plan import Plan
from halluscope.text import decode
from halluscope.versions import require_readable


class Format(BaseModel, frozen=True):
    format: int


class Record(BaseModel, frozen=True):
    """What the result files say of themselves."""

    checkpoints: dict[str, Checkpoint]
    encoder_checkpoint: Checkpoint | None
    comet_checkpoints: dict[str, Checkpoint] = {}
    recognisers: dict[str, Checkpoint] = {}
    thresholds: dict[str, dict[str, Any]]
    signatures: dict[str, list[str]]
    computed_with: list[dict[str, Any]]
    """How many sentences of each stage and model were computed with each device, precision and versions."""


class Software(Format, frozen=True):
    halluscope: str
    packages: dict[str, str]


class Provenance(Plan, Record, Software, frozen=True):
    files: dict[str, str]
    """The SHA-256 of each result that cannot be recomputed without the models and data."""

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        try:
            for run in self.runs:
                self.parallel(run), self.direction(run.direction), self.layout(run)
        except KeyError, TypeError:
            raise ValueError(f"the run {run} is not fully described") from None
        return self


class DamagedProvenance(HalluscopeError):
    pass


def read_provenance(path: Path) -> Provenance:
    text = decode(path.read_bytes(), path).removeprefix("\ufeff")
    try:
        require_readable(path, Format.model_validate_json(text).format)
        return Provenance.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise DamagedProvenance(f"{path} is damaged{place and ' at ' + place}: {first['msg']}.") from None
