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
    """One set, or a list of sets that are pooled. Use text that the model translates well."""

    quantile: Quantile = 0.0002
    """The ALTI+ threshold is this quantile of the model's scores. It needs at least 1/quantile sentences."""
    veto_quantile: Quantile = 0.9
    """A translation whose LaBSE or CometKiwi is above this quantile is not detached. Lower vetoes more."""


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
    """A scorer that is left out vetoes nothing."""

    alti: float = Field(ge=0, le=1)
    """A translation with a lower ALTI+ is detached"""
    labse: float | None = Field(None, ge=-1, le=1)
    """Unless its LaBSE is over this"""
    cometkiwi: float | None = None
    """Or its CometKiwi over this"""


class ModelEntry(Section):
    directions: Directions | None = None
    """The only directions that it can translate; by default, all that it has tags for"""
    published_as: PaperModel | None = None
    """Which of the paper's models it is, where its hub name does not say"""


class ScoredEntry(ModelEntry):
    """A model whose translations can have ALTI+."""

    calibration: Calibrations | None = None
    """Its own, in place of the top-level one"""
    thresholds: FixedThresholds | None = None
    """Fixed values in place of a calibration"""
    thresholds_from: Name | None = None
    """Another entry with ALTI+, whose thresholds judge this one. It is for checkpoints of one model."""

    @model_validator(mode="after")
    def _one_source_of_thresholds(self) -> Self:
        if len(given := [key for key in ("calibration", "thresholds", "thresholds_from") if getattr(self, key)]) > 1:
            raise HalluscopeError(f"give `{given[0]}` or `{given[1]}`, not both.")
        return self


class EncoderDecoderModel(ScoredEntry):
    precision: Precision = "float32"
    """The 16-bit ones need a GPU, and T5 cannot take `float16`. Lower precision changes translations, so treat it as
    another system."""
    beam: Count = 4
    """Hypotheses in the search"""
    max_length: Count = 200
    """Output tokens, the tag included. A run is refused if over 1% of a direction's references exceed it."""


class CTranslate2Model(EncoderDecoderModel):
    kind: Literal["ctranslate2"]
    source: str = Field(min_length=1)
    """A folder with a `transformers` checkpoint and its tokenizer, or else a name on the hub"""
    family: FamilyName
    """It is never guessed, because the first three share an architecture."""
    revision: StrictStr | None = None
    """A branch, tag or commit on the hub"""
    max_positions: Count | None = Field(None, le=2048)
    """A source of more tokens is skipped as `too_long`. By default the checkpoint's limit, or 512 for T5. At most
    2,048."""
    prefix: str | None = None
    """Text before each source, with `{src}`, `{tgt}`, `{src_name}` or `{tgt_name}`. T5's default is `translate
    {src_name} to {tgt_name}:`, and MADLAD-400 needs `"<2{tgt}>"`."""
    tags: dict[str, str] = {}
    """A language's code for this model, such as `{gsw: deu_Latn}`. It also sets `{src}` and `{tgt}` in `prefix`."""
    skip_tag_row: bool = False
    """Leave the row that predicts the tag out of the ALTI+ score, as the paper does for M2M-12B"""

    @model_validator(mode="after")
    def _fits_the_family(self) -> Self:
        if self.family == "t5" and self.precision == "float16":
            raise HalluscopeError("T5 models overflow in float16. Use float32 or bfloat16.")
        if self.skip_tag_row and not FAMILIES[self.family].forces_tag:
            raise HalluscopeError(f"{self.family} outputs have no language tag. Remove `skip_tag_row`.")
        return self


class FilesModel(ScoredEntry):
    """Translations made elsewhere. A file has a line for each segment of the dataset, or of its `limit`. For FLORES
    without `split`, that is dev and then devtest."""

    kind: Literal["files"]
    path: str
    """It can use `{direction}`, `{src}`, `{tgt}` and `{dataset}`."""
    scored_by: Name | None = None
    """An entry whose weights give these translations ALTI+. Its thresholds apply too, unless this entry
    has its own `calibration`, which reads its own files, or `thresholds`. Without it, only oscillations are
    measured."""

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
    """A chat server's name for the model. For a causal one, a folder or a name on the hub."""
    prompt: Messages = Field([Message(role="user", content=PAPERS_PROMPT)])
    """A text, or a list of messages with a `role` and `content`"""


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
    """By default OpenAI's. `OPENAI_BASE_URL` is not used in its place: the run stops if that names another server."""
    api_key_env: Annotated[str, AfterValidator(_variable)] | None = None
    """The environment variable that holds the key. By default `OPENAI_API_KEY` for OpenAI, and no key for any other
    server."""
    parameters: dict[str, JsonValue] = {}
    """Sent as they are, such as `{temperature: 0, max_tokens: 400}`. Without them, as in the paper, the server's
    defaults apply, which usually sample."""
    concurrency: Count = Field(8, le=256)
    """Requests in flight. One job asks a server at a time, so this holds for the whole run."""
    timeout: float = Field(120, gt=0)
    """Seconds for each request"""
    retries: int = Field(8, ge=0)
    """For each request. Waits double from half a second to a minute, or are as long as `Retry-After` asks, up to ten
    minutes."""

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
    """A branch, tag or commit on the hub"""
    precision: Literal["float32", "float16", "bfloat16"] = "float32"
    """Lower precision changes translations."""
    chat_template: bool = True
    """Put the prompt in the tokenizer's chat template, if it has one. Otherwise the model continues the prompt's
    text."""
    template_options: dict[str, JsonValue] = {}
    """For the template, such as `{enable_thinking: false}`. One that asks for the date gets a fixed one."""
    beam: Count = 1
    """1 is greedy."""
    max_length: Count = 200
    """Output tokens. A run is refused if over 1% of a direction's references exceed it."""
    temperature: float = Field(0, ge=0)
    """Over 0, it samples, with the config's `seed`."""
    repetition_penalty: float = Field(1, gt=0)
    """Any value but 1 hides loops."""
    stop: list[Annotated[str, Field(min_length=1)]] = Field([])
    """Texts that end the reply once it has begun, such as `["\\n"]` for a base model that would go on to another
    example"""

    @model_validator(mode="after")
    def _searches_or_samples(self) -> Self:
        if self.temperature and self.beam > 1:
            raise HalluscopeError("give a `beam` or a `temperature`, not both.")
        return self
