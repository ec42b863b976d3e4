"""A config's entries for labelled sets."""

from typing import Annotated, Literal

from pydantic import Field

from halluscope.config.fields import Address, Section

Role = Literal["source", "translation", "label", "direction", "reference", "oscillation"]


class PublicSet(Section):
    """It is fetched, unless `path` names a copy."""

    kind: Literal["guerreiro", "halomi"]
    """Which set"""
    path: str | None = None
    """A copy on disk"""
    url: Address | None = None
    """By default its authors'. No checksum is published, so it is checked by reading it."""


class OwnSet(Section):
    kind: Literal["labelled"]
    path: str
    """A table in any format that `halluscope check` reads"""
    direction: str | None = None
    """Such as `de-en`. Without it, the table needs a column of that name."""
    columns: dict[Role, str] = {}
    """Other names for the columns. `reference` and `oscillation` are read only if they are named here."""
    encoding: str | None = None
    """As `check`'s option"""
    sheet: str | None = None
    """As `check`'s option"""


LabelledSet = Annotated[PublicSet | OwnSet, Field(discriminator="kind")]
PUBLIC_SETS: dict[str, PublicSet | OwnSet] = {
    "guerreiro": PublicSet(kind="guerreiro"),
    "halomi": PublicSet(kind="halomi"),
}
