"""A config's entries for labelled sets."""

from typing import Annotated, Literal

from pydantic import Field

from halluscope.config.fields import Address, Section

Role = Literal["source", "translation", "label", "direction", "reference", "oscillation"]


class PublicSet(Section):
    """It is fetched, unless `path` names a copy."""

    kind: Literal["guerreiro", "halomi"]
    path: str | None = None
    url: Address | None = None


class OwnSet(Section):
    kind: Literal["labelled"]
    path: str
    direction: str | None = None
    columns: dict[Role, str] = {}
    encoding: str | None = None
    sheet: str | None = None


LabelledSet = Annotated[PublicSet | OwnSet, Field(discriminator="kind")]
PUBLIC_SETS: dict[str, PublicSet | OwnSet] = {
    "guerreiro": PublicSet(kind="guerreiro"),
    "halomi": PublicSet(kind="halomi"),
}
