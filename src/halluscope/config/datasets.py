"""A config's entries for datasets."""

from typing import Annotated, Literal

from pydantic import Field, StrictStr

from halluscope.config.fields import Address, Code, Count, OneOrMore, Section, Sha256


class DatasetEntry(Section):
    limit: Count | None = None


class TextDataset(DatasetEntry):
    kind: Literal["text"]
    path: str
    reference: str | None = None


class PublicDataset(DatasetEntry):
    """It is fetched, unless `path` names a copy."""

    path: str | None = None


class Flores101Dataset(PublicDataset):
    kind: Literal["flores101"]
    split: Literal["dev", "devtest"] | None = None
    url: Address = "https://dl.fbaipublicfiles.com/flores101/dataset/flores101_dataset.tar.gz"
    sha256: Sha256 = "49fa80207b09fcc0eca8253ed13303b3a0ae0f16081af862601c73ac76f2cba6"


class Flores200Dataset(PublicDataset):
    kind: Literal["flores200"]
    split: Literal["dev", "devtest"] | None = None
    url: Address = "https://dl.fbaipublicfiles.com/nllb/flores200_dataset.tar.gz"
    sha256: Sha256 = "b8b0b76783024b85797e5cc75064eb83fc5288b41e9654dabc7be6ae944011f6"


class Tico19Dataset(PublicDataset):
    kind: Literal["tico19"]
    split: Literal["dev", "test"] | None = None
    url: Address = "https://tico-19.github.io/data/tico19-testset.zip"
    sha256: Sha256 = "0e82fc7ceaa877606c8934f32ead185716c9d2c54b3818f2a7ae655f5e7a08d8"


class WmtDataset(PublicDataset):
    """`path` and `url` name an archive, with {set} for its set."""

    kind: Literal["wmt"]
    sets: OneOrMore[str]
    url: Address | None = None
    sha256: dict[str, Sha256] = {}


class FloresPlusDataset(PublicDataset):
    kind: Literal["flores_plus"]
    split: Literal["dev", "devtest"] | None = None
    source: str = "openlanguagedata/flores_plus"
    revision: StrictStr | None = None
    names: dict[str, Code] = {}


class Wmt24ppDataset(PublicDataset):
    kind: Literal["wmt24pp"]
    source: str = "google/wmt24pp"
    revision: StrictStr | None = None


Dataset = Annotated[
    TextDataset | Flores101Dataset | Flores200Dataset | FloresPlusDataset | Tico19Dataset | WmtDataset | Wmt24ppDataset,
    Field(discriminator="kind"),
]
