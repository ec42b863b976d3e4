"""A config's entries for datasets."""

from typing import Literal

from pydantic import StrictStr

from halluscope.config.fields import Address, Code, Count, OneOrMore, Section, Sha256


class DatasetEntry(Section):
    limit: Count | None = None
    """Keep only so many segments, from the start"""


class TextDataset(DatasetEntry):
    kind: Literal["text"]
    path: str
    """`{lang}` stands for each side's language. It can also use `{direction}`, `{src}` and `{tgt}`."""
    reference: str | None = None
    """The references, where they are not named as in `path`"""


class PublicDataset(DatasetEntry):
    """It is fetched, unless `path` names a copy."""

    path: str | None = None
    """A copy on disk, in place of the download"""


class Flores101Dataset(PublicDataset):
    kind: Literal["flores101"]
    split: Literal["dev", "devtest"] | None = None
    """By default, both are joined."""
    url: Address = "https://dl.fbaipublicfiles.com/flores101/dataset/flores101_dataset.tar.gz"
    """For a mirror. It is recorded, so it may hold no password or query; `~/.netrc` can give a login."""
    sha256: Sha256 = "49fa80207b09fcc0eca8253ed13303b3a0ae0f16081af862601c73ac76f2cba6"
    """Of the archive"""


class Flores200Dataset(PublicDataset):
    kind: Literal["flores200"]
    split: Literal["dev", "devtest"] | None = None
    """By default, both are joined."""
    url: Address = "https://dl.fbaipublicfiles.com/nllb/flores200_dataset.tar.gz"
    """For a mirror. It is recorded, so it may hold no password or query; `~/.netrc` can give a login."""
    sha256: Sha256 = "b8b0b76783024b85797e5cc75064eb83fc5288b41e9654dabc7be6ae944011f6"
    """Of the archive"""


class Tico19Dataset(PublicDataset):
    kind: Literal["tico19"]
    split: Literal["dev", "test"] | None = None
    """By default, both are joined."""
    url: Address = "https://tico-19.github.io/data/tico19-testset.zip"
    """For a mirror. It is recorded, so it may hold no password or query; `~/.netrc` can give a login."""
    sha256: Sha256 = "0e82fc7ceaa877606c8934f32ead185716c9d2c54b3818f2a7ae655f5e7a08d8"
    """Of the archive"""


class WmtDataset(PublicDataset):
    """`path` and `url` name an archive, with {set} for its set."""

    kind: Literal["wmt"]
    sets: OneOrMore[str]
    """sacrebleu's names. A direction comes from the first that has it, with its default reference."""
    url: Address | None = None
    """For a mirror"""
    sha256: dict[str, Sha256] = {}
    """A set's checksum in place of sacrebleu's MD5, as in `{wmt19: ...}`"""


class FloresPlusDataset(PublicDataset):
    kind: Literal["flores_plus"]
    split: Literal["dev", "devtest"] | None = None
    """By default, both are joined."""
    source: str = "openlanguagedata/flores_plus"
    """The set on the hub"""
    revision: StrictStr | None = None
    """By default the first commit that was fetched, which the segments' `origin` records"""
    names: dict[str, Code] = {}
    """A language's file, where that is not its NLLB code: `{ak: twi_Latn_asan1239}`. Chinese, Estonian, Guarani,
    Santali and Tagalog are known."""


class Wmt24ppDataset(PublicDataset):
    kind: Literal["wmt24pp"]
    source: str = "google/wmt24pp"
    """The set on the hub"""
    revision: StrictStr | None = None
    """By default the first commit that was fetched, which the segments' `origin` records"""


TestSet = (
    TextDataset | Flores101Dataset | Flores200Dataset | FloresPlusDataset | Tico19Dataset | WmtDataset | Wmt24ppDataset
)
