"""A config's entries for studies."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictStr, model_validator

from halluscope.config.fields import Address, Bleu, Count, Name, OneOrMore, Section, Selection, Sha256, Share
from halluscope.errors import HalluscopeError

FLEURS_ENGLISH = "https://storage.googleapis.com/xtreme_translations/FLEURS102/en_us.tar.gz"
Pool = Literal["common", "mid", "rare", "punctuation"]
Position = Literal["first", "middle", "second_to_last", "last"]


class ModelsOnData(Selection):
    models: OneOrMore[Name]


class NaturalStudy(ModelsOnData):
    kind: Literal["natural"]
    anh_share: Share = 0.01


class FallbackStudy(Section):
    kind: Literal["fallback"]
    study: Name
    models: OneOrMore[Name]
    originals: OneOrMore[Name] | None = None
    skip_unsupported: bool = False


class ContrastStudy(Section):
    kind: Literal["contrast"]
    study: Name
    against: Name


class Noise(Section):
    misspelling_operation: Literal["delete", "substitute"] = "delete"
    misspelling_unit: Literal["word", "letter"] = "word"
    misspelling_probability: Share = 0.1
    capitalisation_probability: Share = 0.1
    insertion_pool: Count = 100
    repetitions: Count = Field(5, le=100)


class SpeechEntry(Section):
    kind: Literal["fleurs", "audio"]
    path: str | None = None
    url: Address = FLEURS_ENGLISH
    sha256: Sha256 = "37b347ec27b4c9c99c1baf6d1871adaaa02353cde6c8b3b451a90d05e2647ce4"
    language: str = "en"
    take: Count = 1
    model: str = "openai/whisper-base.en"
    revision: StrictStr | None = None
    max_wer: float = Field(100, ge=0)

    @model_validator(mode="after")
    def _has_recordings(self) -> Self:
        if self.kind == "audio" and not self.path:
            raise HalluscopeError("the key 'path' is missing.")
        return self


class PerturbationStudy(ModelsOnData):
    kind: Literal["perturbation"]
    perturbations: list[str] = Field(["misspelling", "insertion", "capitalisation"])
    noise: Noise = Noise()
    speech: SpeechEntry | None = None
    candidates_from: OneOrMore[Name] | None = None
    candidate_share: Share = 0.2
    candidate_bleu: Bleu = 9
    hallucination_bleu: Bleu = 3

    @model_validator(mode="after")
    def _can_find_something(self) -> Self:
        if "speech" in self.perturbations and not self.speech:
            raise HalluscopeError("speech needs recordings. Add `speech: {kind: fleurs}`.")
        if not self.all_perturbations:
            raise HalluscopeError("name a perturbation, or add `speech`.")
        if self.hallucination_bleu > self.candidate_bleu:
            raise HalluscopeError("`hallucination_bleu` is over `candidate_bleu`, so a good translation could be both.")
        return self

    @property
    def all_perturbations(self) -> list[str]:
        return list(dict.fromkeys([*self.perturbations, *(["speech"] if self.speech else [])]))


class ResamplingStudy(Section):
    kind: Literal["resampling"]
    study: Name
    models: OneOrMore[Name] | None = None
    samples: Count = Field(5, le=1000)
    temperature: float = Field(1, gt=0)


class SearchStudy(ModelsOnData):
    corpus: str
    sample: Count | None = None
    pool_size: Count = 100
    candidate_score: Share = 0.09
    hallucination_score: Share = 0.01


class LeeStudy(SearchStudy):
    kind: Literal["lee"]
    pools: OneOrMore[Pool] = Field(["common", "mid", "rare", "punctuation"])
    positions: OneOrMore[Position] = Field(["first", "middle", "second_to_last", "last"])
    tokens: Count | None = None


class RaunakStudy(SearchStudy):
    kind: Literal["raunak"]
    pools: OneOrMore[Pool] = Field(["common"])
    positions: OneOrMore[Position] = Field(["first"])
    tokens: Count | None = 30


class ExtractabilityStudy(ModelsOnData):
    kind: Literal["extractability"]
    ending: Count = 10
    unit: Literal["tokens", "words"] = "tokens"
    instruction: str = "Continue this text. Reply with the continuation alone."


Search = LeeStudy | RaunakStudy
Sequel = ResamplingStudy | FallbackStudy | ContrastStudy
"""The studies that start from another's results."""
StudyEntry = Annotated[
    NaturalStudy | PerturbationStudy | Sequel | Search | ExtractabilityStudy,
    Field(discriminator="kind"),
]


def followed(study: StudyEntry) -> list[str]:
    """The studies whose results it starts from."""
    return [getattr(study, key) for key in ("study", "against") if hasattr(study, key)]
