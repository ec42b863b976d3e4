"""A config's entries for models that the run trains."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from halluscope.config.fields import Count, Name, Section, Seed, Share
from halluscope.config.models import EncoderDecoderModel
from halluscope.config.studies import Insertions
from halluscope.errors import HalluscopeError

Pattern = Literal["none", "U-U", "R-R", "R-U", "U-R"]


class Penalty(Section):
    """Half the sum of the squared weights, times `strength`, is added to each sentence's loss."""

    weights: Literal["embeddings", "recurrent", "all"]
    """`recurrent` is the matrices inside the cells. No choice has biases or the gains of a layer norm."""
    strength: float = Field(1e-4, gt=0)
    """Lee et al. tried 0.0001 and 0.00001."""


class InvalidPairs(Section):
    sentences: Count = 21
    """Pairs in the invalid and the valid reference set"""
    copies: Count | None = Field(None, ge=2)
    """How often each is repeated, so that a pattern has `sentences` × `copies` pairs. By default they come to 13% of
    the clean ones, as in the paper."""
    unrelated: Name | None = None
    """Another corpus, whose training pairs give the sentences. By default they are held out of the model's own."""


class CorpusNoise(InvalidPairs):
    pattern: Pattern
    """Whether the sources, and then the targets, are unique or repeated. `none` adds nothing, but holds out the same
    pairs."""


class Recipe(Section):
    """All that decides a model's weights, besides its corpus. The defaults are the Transformer's."""

    seed: Seed = 1
    """For the first weights, dropout, the order of the batches, and any noise, subset or augmentation"""
    vocabulary: Count = Field(10_000, ge=300)
    """SentencePiece's BPE pieces for both languages, at most. 256 of them are bytes."""
    size: Count = 512
    """Units in a layer"""
    epochs: Count | None = None
    """By default 50, or 30 for `gnmt`. The last weights are kept."""
    steps: Count | None = None
    """Updates, in place of `epochs`. Then a variant with more data trains no longer."""
    batch_tokens: Count = 8192
    """Of both sides, with their padding"""
    rate: float = Field(5e-4, gt=0)
    """Adam's, at its peak"""
    warmup: int = Field(4000, ge=0)
    """Steps to that peak"""
    schedule: Literal["inverse_sqrt", "linear", "constant"] = "inverse_sqrt"
    """How it then falls"""
    dropout: float = Field(0.3, ge=0, lt=1)
    """Of the embeddings, and of each layer's output"""
    label_smoothing: float = Field(0.1, ge=0, lt=1)
    """The share of a label that is spread over the vocabulary"""
    weight_decay: float = Field(1e-4, ge=0)
    """AdamW's"""
    clip: float = Field(0, ge=0)
    """The largest norm of a gradient. 0 does not clip."""
    l2: Penalty | None = None
    """Lee's L2E, L2R and L2"""
    augmentation: Insertions | None = None
    """Lee's DA: a second copy of each pair, with one token put into its source. `{}` uses every pool and position."""
    noise: CorpusNoise | None = None
    """Raunak's invalid pairs"""
    subset: Share | None = None
    """Train on this random share of the pairs"""

    EPOCHS: ClassVar[int] = 50

    @model_validator(mode="after")
    def _has_a_schedule(self) -> Self:
        if self.epochs and self.steps:
            raise HalluscopeError("give `epochs` or `steps`, not both. `steps: null` takes back one that is inherited.")
        if self.schedule == "inverse_sqrt" and not self.warmup:
            raise HalluscopeError("`inverse_sqrt` falls from the end of the `warmup`, so that cannot be 0.")
        return self


class TransformerRecipe(Recipe):
    kind: Literal["transformer"]
    layers: Count = 6
    """In the encoder, and in the decoder"""
    heads: Count = 4
    """Of each attention"""
    feed_forward: Count = 1024
    """Units inside a feed-forward block"""

    @model_validator(mode="after")
    def _is_a_transformer(self) -> Self:
        if self.size % (2 * self.heads):
            raise HalluscopeError(f"`size` must be a multiple of twice the `heads`, which {self.size} is not.")
        if self.l2 and self.l2.weights == "recurrent":
            raise HalluscopeError("a Transformer has no recurrent weights.")
        return self


class GnmtRecipe(Recipe):
    kind: Literal["gnmt"]
    cell: Literal["lstm", "cfn"] = "lstm"
    """`cfn` is the chaos-free cell."""
    tied_state: bool = False
    """Lee's TDIS: the encoder's last states start the decoder, in place of zeros"""
    vocabulary: Count = Field(4000, ge=300)
    size: Count = 256
    rate: float = Field(1e-3, gt=0)
    warmup: int = Field(0, ge=0)
    schedule: Literal["inverse_sqrt", "linear", "constant"] = "constant"
    dropout: float = Field(0, ge=0, lt=1)
    label_smoothing: float = Field(0, ge=0, lt=1)
    weight_decay: float = Field(0, ge=0)
    clip: float = Field(5, ge=0)

    EPOCHS: ClassVar[int] = 30


class TrainedEntry(EncoderDecoderModel):
    corpus: Name
    """A name under `datasets`, of a kind that can be trained on"""
    direction: str
    """Such as `de-en`"""

    # It is bilingual, so none of the ways to tell a model its languages applies.
    max_positions: ClassVar[None] = None
    prefix: ClassVar[str] = ""
    tags: ClassVar[dict[str, str]] = {}
    skip_tag_row: ClassVar[bool] = False

    @model_validator(mode="after")
    def _has_one_direction(self) -> Self:
        if self.directions:
            raise HalluscopeError("a trained model has one `direction`. Remove `directions`.")
        return self


class TransformerModel(TransformerRecipe, TrainedEntry):
    """Raunak's model. It is saved as a Marian checkpoint, and has ALTI+."""

    family: ClassVar[Literal["marian"]] = "marian"
    beam: Count = 5

    @property
    def recipe(self) -> TransformerRecipe:
        return TransformerRecipe(**self.model_dump(include={*TransformerRecipe.model_fields}))


class GnmtModel(GnmtRecipe, TrainedEntry):
    """Lee's model: one bidirectional layer to encode, and two with attention to decode. It has no ALTI+."""

    family: ClassVar[Literal["gnmt"]] = "gnmt"
    beam: Count = 1
    precision: Literal["float32"] = "float32"

    @model_validator(mode="after")
    def _has_no_alti(self) -> Self:
        if self.calibration or self.thresholds or self.thresholds_from:
            raise HalluscopeError("thresholds are for ALTI+, which only a Transformer has.")
        return self

    @property
    def recipe(self) -> GnmtRecipe:
        return GnmtRecipe(**self.model_dump(include={*GnmtRecipe.model_fields}))


TrainedModel = TransformerModel | GnmtModel
