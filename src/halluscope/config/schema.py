"""The one source of a config's keys, defaults and limits."""

import re
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictStr, model_validator

from halluscope.errors import HalluscopeError, unknown, without_secrets
from halluscope.families import FAMILIES, FamilyName
from halluscope.languages import Resource

T = TypeVar("T")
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
            "Put the password in ~/.netrc, or download the archive yourself and give its folder as `path`."
        )
    return url


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise HalluscopeError("this needs a number.")
    return value


Name = Annotated[str, AfterValidator(_usable_in_paths)]
Address = Annotated[str, AfterValidator(_without_secrets)]
Code = Annotated[str, Field(pattern=r"^\w+$")]
Count = Annotated[int, BeforeValidator(_not_a_flag), Field(ge=1)]
Quantile = Annotated[float, Field(gt=0, lt=1)]
OneOrMore = Annotated[
    list[T], BeforeValidator(lambda value: value if isinstance(value, list) else [value]), Field(min_length=1)
]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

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
    targets: OneOrMore[str] = Field(alias="to")
    both_ways: bool = False


def _spell_out(given: object) -> object:
    """Directions one by one, with grids expanded."""
    directions: list[object] = []
    for item in given if isinstance(given, list) else [given]:
        if not isinstance(item, dict):
            directions.append(item)
            continue
        grid = DirectionGrid.model_validate(item)
        pairs = [(source, target) for source in grid.sources for target in grid.targets if source != target]
        directions += ["-".join(pair) for pair in pairs]
        directions += ["-".join(reversed(pair)) for pair in pairs if grid.both_ways]
    return directions


Directions = Annotated[list[str], Field(min_length=1), BeforeValidator(_spell_out)]


class LanguageEntry(Section):
    name: str | None = None
    resource: Resource | None = None
    word_length: float | None = Field(None, ge=1)


class Selection(Section):
    """Some directions of a dataset."""

    dataset: Name
    directions: Directions
    skip_unsupported: bool = False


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


class ModelEntry(Section):
    directions: Directions | None = None
    calibration: Calibrations | None = None
    thresholds: FixedThresholds | None = None

    @model_validator(mode="after")
    def _one_source_of_thresholds(self) -> Self:
        if self.calibration and self.thresholds:
            raise HalluscopeError("give `calibration` or `thresholds`, not both.")
        return self


class CTranslate2Model(ModelEntry):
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


class FilesModel(ModelEntry):
    kind: Literal["files"]
    path: str
    scored_by: Name | None = None

    @model_validator(mode="after")
    def _thresholds_need_weights(self) -> Self:
        if (self.calibration or self.thresholds) and not self.scored_by:
            raise HalluscopeError("thresholds are for ALTI+, which these files get only with `scored_by`.")
        return self


class Flores101Dataset(Section):
    kind: Literal["flores101"]
    path: str | None = None
    split: Literal["dev", "devtest"] | None = None
    limit: Count | None = None
    url: Address = "https://dl.fbaipublicfiles.com/flores101/dataset/flores101_dataset.tar.gz"
    sha256: str = Field("49fa80207b09fcc0eca8253ed13303b3a0ae0f16081af862601c73ac76f2cba6", pattern="^[0-9a-f]{64}$")


class TextDataset(Section):
    kind: Literal["text"]
    path: str
    reference: str | None = None
    limit: Count | None = None


class NaturalStudy(Selection):
    kind: Literal["natural"]
    models: OneOrMore[Name]


class Metrics(Section):
    bleu_tokenizer: str = "flores101"
    bleu_tokenizer_into: dict[str, PlainTokenizer] = {}
    labse: str = "sentence-transformers/LaBSE"
    labse_revision: StrictStr | None = None


class Detector(Section):
    tng_n: Count = 4
    tng_threshold: Count = 2
    max_bleu: float = Field(9, ge=0, le=100)


class Config(Section):
    note: str | None = None
    languages: dict[Code, LanguageEntry] = {}
    models: dict[Name, Annotated[CTranslate2Model | FilesModel, Field(discriminator="kind")]]
    datasets: dict[Name, Annotated[Flores101Dataset | TextDataset, Field(discriminator="kind")]]
    studies: dict[Name, NaturalStudy] = Field(min_length=1)
    calibration: Calibrations | None = None
    metrics: Metrics = Metrics()
    detector: Detector = Detector()
    seed: int = Field(0, ge=0)

    def scorer(self, model: str) -> str | None:
        """The entry whose weights give a model's translations ALTI+."""
        entry = self.models[model]
        return entry.scored_by if isinstance(entry, FilesModel) else model

    def thresholds_of(self, model: str) -> str | None:
        """The entry whose thresholds judge a model: files take their scorer's unless they have their own."""
        entry = self.models[model]
        return model if entry.calibration or entry.thresholds else self.scorer(model)

    def calibration_sets(self, model: str) -> list[Calibration]:
        return self.models[model].calibration or self.calibration or []
