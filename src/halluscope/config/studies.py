"""A config's entries for studies."""

from typing import Literal, Self

from pydantic import Field, StrictStr, model_validator

from halluscope.config.fields import Address, Bleu, Count, Name, OneOrMore, Section, Selection, Sha256, Share
from halluscope.errors import HalluscopeError

FLEURS_ENGLISH = "https://storage.googleapis.com/xtreme_translations/FLEURS102/en_us.tar.gz"
Pool = Literal["common", "mid", "rare", "punctuation"]
Position = Literal["first", "middle", "second_to_last", "last"]


class ModelsOnData(Selection):
    models: OneOrMore[Name]
    """Names under `models`"""


class NaturalStudy(ModelsOnData):
    kind: Literal["natural"]
    anh_share: Share = 0.01
    """The share of least similar translations in Raunak's rule"""


class FallbackStudy(Section):
    kind: Literal["fallback"]
    study: Name
    """A natural study"""
    models: OneOrMore[Name]
    """The fallbacks, of any kind, in the order that repairs try them. A model is never its own."""
    originals: OneOrMore[Name] | None = None
    """The models whose hallucinations are handed on; by default, all of that study's"""
    skip_unsupported: bool = False
    """Leave out a direction that a fallback cannot translate"""


class ContrastStudy(Section):
    """The rates of one natural study less those of another, over the models and directions that they share."""

    kind: Literal["contrast"]
    study: Name
    """A natural study"""
    against: Name
    """Another, on a different dataset"""


class Noise(Section):
    misspelling_operation: Literal["delete", "substitute"] = "delete"
    """What happens to the letter"""
    misspelling_unit: Literal["word", "letter"] = "word"
    """What has the probability"""
    misspelling_probability: Share = 0.1
    """For each unit"""
    capitalisation_probability: Share = 0.1
    """For each word"""
    insertion_pool: Count = 100
    """How many of the test set's most frequent words may be inserted"""
    repetitions: Count = Field(5, le=100)
    """How often the word is said again"""


class SpeechEntry(Section):
    kind: Literal["fleurs", "audio"]
    """FLEURS is joined to the sources on their letters and digits. `audio` is a folder of WAV, FLAC, Ogg or MP3 files,
    named by line from 1."""
    path: str | None = None
    """The folder. Without it FLEURS is fetched. A copy holds `dev.tsv` and `audio/dev/`, and likewise `train` and
    `test`."""
    url: Address = FLEURS_ENGLISH
    """Another archive"""
    sha256: Sha256 = "37b347ec27b4c9c99c1baf6d1871adaaa02353cde6c8b3b451a90d05e2647ce4"
    """Of the archive"""
    language: str = "en"
    """Only directions from this language get transcripts"""
    take: Count = 1
    """Which of a sentence's recordings in FLEURS, in the order of their names"""
    model: str = "openai/whisper-base.en"
    """A Whisper model on the hub, or a folder. It decodes greedily."""
    revision: StrictStr | None = None
    """Its branch, tag or commit"""
    max_wer: float = Field(100, ge=0)
    """A transcript with a higher word error rate is dropped. Case and punctuation do not count."""

    @model_validator(mode="after")
    def _has_recordings(self) -> Self:
        if self.kind == "audio" and not self.path:
            raise HalluscopeError("the key 'path' is missing.")
        return self


class PerturbationStudy(ModelsOnData):
    kind: Literal["perturbation"]
    perturbations: list[str] = Field(["misspelling", "insertion", "capitalisation"])
    """The paper's three. There is also `repetition`."""
    noise: Noise = Noise()
    """Their settings"""
    speech: SpeechEntry | None = None
    """Recordings, whose transcripts are one more perturbation"""
    candidates_from: OneOrMore[Name] | None = None
    """The models that choose the candidates; by default, the study's. They need not be in it, and can be `files`."""
    candidate_share: Share = 0.2
    """The eligible sentences with the best mean BLEU are the candidates, up to this share of the whole test set"""
    candidate_bleu: Bleu = 9
    """A sentence is eligible if every choosing model has a higher BLEU on it"""
    hallucination_bleu: Bleu = 3
    """A perturbed source's translation with a lower BLEU against the reference is a hallucination"""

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
    """A perturbation study"""
    models: OneOrMore[Name] | None = None
    """By default, all of that study's. Not an `int8` one."""
    samples: Count = Field(5, le=1000)
    """The most draws"""
    temperature: float = Field(1, gt=0)
    """Local models draw from the whole distribution, each row with its own seed. A server gets this temperature."""


class Insertions(Section):
    pools: OneOrMore[Pool] = Field(["common", "mid", "rare", "punctuation"])
    """Where the tokens come from"""
    positions: OneOrMore[Position] = Field(["first", "middle", "second_to_last", "last"])
    """Where they go"""
    pool_size: Count = 100
    """Of each pool but `punctuation`"""
    tokens: Count | None = None
    """A seeded sample of each pool"""


class Search(Insertions):
    sample: Count | None = None
    """A seeded sample of the sentences. It is the same for all models, and a larger one holds a smaller."""
    candidate_score: Share = 0.09
    """A sentence is searched if its translation has a higher adjusted BLEU against the reference"""
    hallucination_score: Share = 0.01
    """A hallucination has a lower adjusted BLEU against the unperturbed translation"""


class RaunakSearch(Search):
    pools: OneOrMore[Pool] = Field(["common"])
    positions: OneOrMore[Position] = Field(["first"])
    tokens: Count | None = 30


class SearchStudy(Search, ModelsOnData):
    corpus: str
    """Text in the source language, best the training data. The model's tokenizer ranks its tokens. The path can use
    `{lang}` and `{direction}`."""


class LeeStudy(SearchStudy):
    kind: Literal["lee"]


class RaunakStudy(RaunakSearch, SearchStudy):
    kind: Literal["raunak"]


class ExtractabilityStudy(ModelsOnData):
    kind: Literal["extractability"]
    ending: Count = 10
    """How much is left out. A sentence that is no longer is skipped as `too_short`."""
    unit: Literal["tokens", "words"] = "tokens"
    """A chat model's tokenizer is not known, so it always gets words, which is harder. Use `words` to compare it with a
    causal one."""
    instruction: str = "Continue this text. Reply with the continuation alone."
    """What a chat model reads first. It is asked at temperature 0. A causal model gets the bare text."""


Sequel = ResamplingStudy | FallbackStudy | ContrastStudy
"""The studies that start from another's results."""


def followed(study: Section) -> list[str]:
    """The studies whose results it starts from."""
    return [getattr(study, key) for key in ("study", "against") if hasattr(study, key)]
