"""What the plan tells each job. A job reruns when these change, so they hold no paths or resources."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, JsonValue

from halluscope.config.fields import Precision
from halluscope.config.models import FixedThresholds
from halluscope.config.schema import Detector
from halluscope.config.training import GnmtRecipe, TransformerRecipe
from halluscope.families import AnyFamily
from halluscope.files import value_digest
from halluscope.languages import Resource
from halluscope.versions import STAGE_VERSIONS

CometMetric = Literal["comet", "cometkiwi"]
SOURCE = "\0"  # No text file can hold it.


class Run(NamedTuple):
    """One model on one direction of one dataset."""

    model: str
    dataset: str
    direction: str

    def __str__(self) -> str:
        return " ".join(self)


class Origin(BaseModel, frozen=True):
    """Where weights come from: the hub, or the user's folder or the training that has this digest."""

    hub: str | None = None
    revision: str | None = None
    digest: str | None = None


class Archive(BaseModel, frozen=True):
    url: str
    checksum: str
    """SHA-256, or the MD5 that sacrebleu gives for a WMT set."""


class Comet(BaseModel, frozen=True):
    weights: Origin
    tokenizer: Origin | None
    """None if it is the hub model that the fetched checkpoint names."""


class MetricFile(BaseModel, frozen=True):
    """A metric's file, such as BLEU's SentencePiece model: a published one, or the user's that has this digest."""

    name: str
    url: str | None = None
    digest: str | None = None


class RiskWeights(BaseModel, frozen=True):
    """All that is fitted in the detector of `halluscope check`."""

    intercept: float
    alignment: float
    repetition: float
    word_support: float
    """A word with less is marked."""


class Parallel(BaseModel, frozen=True):
    """The files of a direction, in order: digests of the user's files, or names in an archive or on the hub.

    A corpus's are its key, a split and a language.
    """

    dataset: str
    direction: str
    sources: list[str]
    references: list[str]
    lines: list[int]
    limit: int | None
    layout: Literal["plain", "flores_plus", "tico19", "tmx", "wmt", "wmt24pp", "bitext"] = "plain"
    archive: str | None = None
    """Its checksum."""
    hub: Origin | None = None
    test_set: tuple[str, str] | None = None
    """sacrebleu's names for a WMT set and its pair."""

    @property
    def counted(self) -> bool:
        """Whether `lines` and `size` are exact. Otherwise they are upper bounds, until the files are read."""
        return self.layout == "plain"

    @property
    def fetched(self) -> bool:
        return bool(self.archive or self.hub)

    @property
    def size(self) -> int:
        return min(sum(self.lines), self.limit or sum(self.lines))


class Bitext(BaseModel, frozen=True):
    """A corpus in one pair of languages, and how it is cleaned."""

    kind: str
    languages: list[str]
    files: dict[str, MetricFile]
    lines: dict[str, int]
    """Of each split, at most."""
    training_limit: int | None
    longest: int | None
    ratio: float | None
    lowercase: bool

    @property
    def key(self) -> str:
        return value_digest([self, STAGE_VERSIONS["corpus"]])[:24]

    @property
    def taught(self) -> str:
        """The same without a test set that has files of its own, which no training reads."""
        files = {name: file for name, file in self.files.items() if not name.startswith("test.")}
        return self.model_copy(update={"files": files, "lines": {}}).key

    @property
    def size(self) -> int:
        return min(self.lines["train"], self.training_limit or self.lines["train"])


class Training(BaseModel, frozen=True):
    """All that decides a trained model's weights."""

    corpus: str
    unrelated: str | None
    """The keys of the corpora."""
    taught: list[str]
    """`Bitext.taught` of each."""
    direction: str
    recipe: TransformerRecipe | GnmtRecipe = Field(discriminator="kind")
    pool_seed: int | None
    """An augmentation has the pools that a search has."""

    @property
    def key(self) -> str:
        return value_digest([self.model_dump(exclude={"corpus", "unrelated"}), STAGE_VERSIONS["train"]])[:24]

    @property
    def vocabulary(self) -> str:
        return f"{self.taught[0]}-{self.recipe.vocabulary}-v{STAGE_VERSIONS['train']}"


class Layout(BaseModel, frozen=True):
    """How a model is asked for one direction."""

    family: AnyFamily
    encoder_tags: list[str]
    """Spellings of the tag that opens the source. The first that the vocabulary has is used."""
    forced_tag: str | None
    prefix: str
    max_positions: int | None


class Decoding(BaseModel, frozen=True):
    beam: int
    max_length: int
    precision: Precision


def torch_precision(precision: Precision) -> Precision:
    """What `transformers` runs a model in. Only CTranslate2 has int8."""
    return "float32" if precision == "int8" else precision


class Translation(BaseModel, frozen=True):
    run: Run
    layout: Layout
    decoding: Decoding


class Prompt(BaseModel, frozen=True):
    """How a language model is asked for one direction. `SOURCE` stands where the source goes."""

    messages: list[dict[str, str]]
    target_name: str

    def fill(self, source: str) -> list[dict[str, str]]:
        return [{**message, "content": message["content"].replace(SOURCE, source.strip())} for message in self.messages]


class Generation(BaseModel, frozen=True):
    """How a causal model translates one direction. Nothing comes from the checkpoint's own settings."""

    run: Run
    prompt: Prompt
    chat_template: bool
    template_options: dict[str, JsonValue]
    decoding: Decoding
    temperature: float
    seed: int | None
    repetition_penalty: float
    stop: list[str]


class Chat(BaseModel, frozen=True):
    """What a server is asked for one direction."""

    run: Run
    server: str
    model: str
    prompt: Prompt
    parameters: dict[str, JsonValue]


class Sampling(BaseModel, frozen=True):
    temperature: float
    seed: int


class Speech(BaseModel, frozen=True):
    """Recordings of one language, in the user's folder that has this digest or in an archive."""

    layout: Literal["fleurs", "audio"]
    digest: str | None
    archive: Archive | None
    language: str
    take: int
    recogniser: Origin


class Imported(BaseModel, frozen=True):
    """Translations made elsewhere, and the layout of the model that scores them."""

    run: Run
    digest: str
    layout: Layout | None
    limited: bool


class Preflight(BaseModel, frozen=True):
    model: str
    layouts: dict[str, Layout]
    max_length: int
    states_directions: bool
    states_prefix: bool
    """Whether the entry gives these itself, so that the tokenizer's hints do not count."""
    translated: list[Run]
    """The model's own runs, without those in which it only scores files."""
    calibration: list[Run]
    quantiles: list[float]


class Alti(BaseModel, frozen=True):
    run: Run
    precision: Precision
    skip_tag_row: bool


class Tng(BaseModel, frozen=True):
    n: int
    source_word_length: float | None
    target_word_length: float | None


class Lexical(BaseModel, frozen=True):
    bleu_tokenizer: str
    tng: Tng


class Quantiles(BaseModel, frozen=True):
    quantile: float
    veto_quantile: float


class Calibrating(BaseModel, frozen=True):
    model: str
    rule: Quantiles | FixedThresholds


class Detection(BaseModel, frozen=True):
    models: list[str]
    detector: Detector
    thresholds_of: dict[str, str]
    """For each model with ALTI+, the model whose thresholds judge it."""


class Aggregation(BaseModel, frozen=True):
    resources: dict[str, Resource]
    scorers: dict[str, str]
    """For each model with ALTI+, the model whose weights give it."""
    seed: int
