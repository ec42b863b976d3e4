"""A config's entries for datasets that can be trained on."""

from typing import Literal

from pydantic import Field

from halluscope.config.datasets import DatasetEntry
from halluscope.config.fields import Address, Count


class Corpus(DatasetEntry):
    """A model can name it as its `corpus`. To a study it is a test set like any other."""

    split: Literal["test", "validation"] = "test"
    """What a study or a calibration reads"""
    training_limit: Count | None = None
    """Keep only so many training pairs, from the start"""
    longest: Count | None = None
    """A training pair is dropped if a side has more words. So is one with an empty side, or one of over 1,000 bytes."""
    ratio: float | None = Field(None, ge=1)
    """Or if one side has over so many times the other's words"""
    lowercase: bool = False
    """Of all three splits"""


class OwnCorpus(Corpus):
    kind: Literal["parallel"]
    train: str
    """Text with a sentence a line. `{lang}` stands for each side's language."""
    validation: str
    """Likewise, for the curves"""
    test: str
    """Likewise"""


class PublicCorpus(Corpus):
    """It is fetched, unless `path` names a copy."""

    path: str | None = None
    """A folder with the files as they are downloaded. Multi30k's may be unpacked."""
    url: Address | None = None
    """A mirror of that folder. No checksums are published, so the files are checked by reading them."""


class Multi30kCorpus(PublicCorpus):
    """Captions in English, German, French and Czech. The test set is that of 2016."""

    kind: Literal["multi30k"]


class Iwslt14Corpus(PublicCorpus):
    """German and English TED talks, split as in fairseq's recipe."""

    kind: Literal["iwslt14"]
    longest: Count | None = 175
    ratio: float | None = Field(1.5, ge=1)
    lowercase: bool = True


class Wmt16Corpus(PublicCorpus):
    """German and English. newstest2015 validates, and newstest2016 tests."""

    kind: Literal["wmt16"]
    longest: Count | None = 80


AnyCorpus = OwnCorpus | Multi30kCorpus | Iwslt14Corpus | Wmt16Corpus
