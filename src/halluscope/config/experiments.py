"""A config's entries for the studies that train several models from one entry."""

from typing import Literal

from pydantic import Field

from halluscope.config.fields import Count, Name, OneOrMore, Section, Seed, Share
from halluscope.config.studies import RaunakSearch, Search
from halluscope.config.training import InvalidPairs, Pattern


class VariantsStudy(Search):
    """Lee's search on each model's test set, with the pools of its training data."""

    kind: Literal["variants"]
    models: OneOrMore[Name]
    """Trained models of one corpus and direction. The others are compared with the first."""
    seeds: OneOrMore[Seed] = Field([1])
    """Each model is trained with each."""


class NoiseStudy(InvalidPairs):
    kind: Literal["noise"]
    model: Name
    """A trained model, which is trained again with each pattern and seed"""
    patterns: OneOrMore[Pattern] = Field(["none", "U-U", "R-R", "R-U", "U-R"])
    """The others are compared with the first."""
    seeds: OneOrMore[Seed] = Field([1])
    """Each draws its own noise and reference sets."""
    both_ways: bool = True
    """Train the reverse direction too. Back-translation needs it."""


class AmplificationStudy(Section):
    kind: Literal["amplification"]
    study: Name
    """A noise study. Its models distil their training sets, and those of the reverse direction back-translate."""
    monolingual: Name | None = None
    """A corpus, whose training sentences are back-translated. By default, the validation and test sentences are."""
    sample: Count | None = None
    """A seeded sample of the sentences that each model translates"""
    anh_share: Share = 0.01
    """The share of least similar pairs in Raunak's rule"""


class MemorisationStudy(RaunakSearch):
    """Raunak's search on training pairs, by their memorisation values."""

    kind: Literal["memorisation"]
    model: Name
    """A trained model, which is trained again on each subset"""
    seeds: OneOrMore[Seed] = Field([1])
    """Of the models on the whole corpus, which are searched"""
    subsets: Count = Field(10, ge=3)
    """A pair has a value if it is in one of them, and left out of two."""
    subset_share: Share = Field(0.63, lt=1)
    """Of the pairs, in each"""
    metric: Literal["bleu", "chrf", "accuracy"] = "bleu"
    """From 0 to 1, for each pair. `accuracy` asks for the exact reference."""
    pairs: Count | None = None
    """Estimate the values of only so many, from a seeded sample"""
    bins: OneOrMore[float] = Field([0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.0])
    """Each holds the pairs whose value is over it."""
    sample: Count = 100
    """Pairs that are searched: the most memorised, a seeded sample of each bin, and one of the other pairs"""


Experiment = VariantsStudy | NoiseStudy | AmplificationStudy | MemorisationStudy
