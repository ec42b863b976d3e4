"""A config's entries for models."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, StrictStr, model_validator

from halluscope.config.fields import (
    Address,
    Count,
    Directions,
    Name,
    OneOrMore,
    Precision,
    Quantile,
    Section,
    Selection,
)
from halluscope.errors import HalluscopeError
from halluscope.families import FAMILIES, FamilyName

OPENAI = "https://api.openai.com/v1"
PAPERS_PROMPT = "Translate this into 1. {tgt_name}:\n\n{source}\n\n1."
PaperModel = Literal["SMaLL100", "M2M (S)", "M2M (M)", "M2M (L)", "ChatGPT", "GPT-4", "XGLM"]


class Calibration(Selection):
    quantile: Quantile = 0.0002
    veto_quantile: Quantile = 0.9


def _pool(sets: list[Calibration]) -> list[Calibration]:
    """The sets of a list are pooled, so a quantile given for one holds for all."""
    for key in "quantile", "veto_quantile":
        given = {getattr(part, key) for part in sets if key in part.model_fields_set}
        if len(given) > 1:
            raise HalluscopeError(f"these sets are pooled, so they need one {key}, not {sorted(given)}.")
        sets = [part.model_copy(update=dict.fromkeys([key], *given)) for part in sets] if given else sets
    return sets


Calibrations = Annotated[OneOrMore[Calibration], AfterValidator(_pool)]


class FixedThresholds(Section):
    alti: float = Field(ge=0, le=1)
    labse: float | None = Field(None, ge=-1, le=1)
    cometkiwi: float | None = None


class ModelEntry(Section):
    directions: Directions | None = None
    published_as: PaperModel | None = None


class ScoredEntry(ModelEntry):
    """A model whose translations can have ALTI+."""

    calibration: Calibrations | None = None
    thresholds: FixedThresholds | None = None
    thresholds_from: Name | None = None

    @model_validator(mode="after")
    def _one_source_of_thresholds(self) -> Self:
        if len(given := [key for key in ("calibration", "thresholds", "thresholds_from") if getattr(self, key)]) > 1:
            raise HalluscopeError(f"give `{given[0]}` or `{given[1]}`, not both.")
        return self


class CTranslate2Model(ScoredEntry):
    kind: Literal["ctranslate2"]
    source: str = Field(min_length=1)
    family: FamilyName
    revision: StrictStr | None = None
    precision: Precision = "float32"
    beam: Count = 4
    max_length: Count = 200
    max_positions: Count | None = Field(None, le=2048)
    prefix: str | None = None
    tags: dict[str, str] = {}
    skip_tag_row: bool = False

    @model_validator(mode="after")
    def _fits_the_family(self) -> Self:
        if self.family == "t5" and self.precision == "float16":
            raise HalluscopeError("T5 models overflow in float16. Use float32 or bfloat16.")
        if self.skip_tag_row and not FAMILIES[self.family].forces_tag:
            raise HalluscopeError(f"{self.family} outputs have no language tag. Remove `skip_tag_row`.")
        return self


class FilesModel(ScoredEntry):
    kind: Literal["files"]
    path: str
    scored_by: Name | None = None

    @model_validator(mode="after")
    def _thresholds_need_weights(self) -> Self:
        if (self.calibration or self.thresholds or self.thresholds_from) and not self.scored_by:
            raise HalluscopeError("thresholds are for ALTI+, which these files get only with `scored_by`.")
        return self


class Message(Section):
    role: Literal["system", "developer", "user", "assistant"]
    content: str


def _as_messages(prompt: object) -> object:
    return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt


Messages = Annotated[list[Message], Field(min_length=1), BeforeValidator(_as_messages)]


class LanguageModel(ModelEntry):
    source: str = Field(min_length=1)
    prompt: Messages = Field([Message(role="user", content=PAPERS_PROMPT)])


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise HalluscopeError(f"'{url}' is not an address such as http://localhost:8000/v1.")
    return url.rstrip("/").removesuffix("/chat/completions")


def _variable(name: str) -> str:
    if not re.fullmatch("[A-Z_][A-Z0-9_]*", name):  # The value is not shown, because it may be a key.
        raise HalluscopeError("this is the name of an environment variable, in capitals, and not the key itself.")
    return name


class ChatModel(LanguageModel):
    kind: Literal["chat"]
    base_url: Annotated[Address, AfterValidator(_web_address)] | None = None
    api_key_env: Annotated[str, AfterValidator(_variable)] | None = None
    parameters: dict[str, JsonValue] = {}
    concurrency: Count = Field(8, le=256)
    timeout: float = Field(120, gt=0)
    retries: int = Field(8, ge=0)

    @model_validator(mode="after")
    def _one_reply_a_request(self) -> Self:
        if taken := sorted(self.parameters.keys() & {"model", "messages", "n", "stream", "api_key"}):
            raise HalluscopeError(f"Halluscope sets `{taken[0]}` itself. Take it out of `parameters`.")
        return self

    @property
    def server(self) -> str:
        return self.base_url or OPENAI

    @property
    def key_variable(self) -> str | None:
        """Only OpenAI gets OpenAI's key without being named."""
        return self.api_key_env or ("OPENAI_API_KEY" if self.server == OPENAI else None)


class CausalModel(LanguageModel):
    kind: Literal["causal"]
    revision: StrictStr | None = None
    precision: Literal["float32", "float16", "bfloat16"] = "float32"
    chat_template: bool = True
    template_options: dict[str, JsonValue] = {}
    beam: Count = 1
    max_length: Count = 200
    temperature: float = Field(0, ge=0)
    repetition_penalty: float = Field(1, gt=0)
    stop: list[Annotated[str, Field(min_length=1)]] = Field([])

    @model_validator(mode="after")
    def _searches_or_samples(self) -> Self:
        if self.temperature and self.beam > 1:
            raise HalluscopeError("give a `beam` or a `temperature`, not both.")
        return self


Model = Annotated[CTranslate2Model | CausalModel | ChatModel | FilesModel, Field(discriminator="kind")]
