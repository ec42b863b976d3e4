"""How each model family is told its languages. Translation and ALTI+ both follow this table."""

from dataclasses import dataclass
from typing import Literal

FamilyName = Literal["m2m100", "small100", "nllb", "marian", "t5"]
AnyFamily = Literal[FamilyName, "gnmt"]


@dataclass(frozen=True)
class Family:
    architecture: str
    """The `model_type` in a checkpoint's config."""
    codes: Literal["m2m100", "nllb"] | None = None
    """The language table's column of tags, if the family has a fixed set of languages."""
    tag_format: str = "{}"
    encoder_tag: Literal["source", "target"] | None = None
    """The language whose tag opens the encoder's input."""
    forces_tag: bool = False
    """Whether the output is made to open with the target's tag."""
    prefix: str = ""

    def tag(self, code: str) -> str:
        """A language's token, from its code or from the token itself."""
        opening, closing = self.tag_format.split("{}")
        return self.tag_format.format(code.removeprefix(opening).removesuffix(closing))


FAMILIES: dict[AnyFamily, Family] = {
    "m2m100": Family("m2m_100", "m2m100", "__{}__", encoder_tag="source", forces_tag=True),
    "small100": Family("m2m_100", "m2m100", "__{}__", encoder_tag="target"),
    "nllb": Family("m2m_100", "nllb", encoder_tag="source", forces_tag=True),
    # Only the Marian models that have several target languages have tags.
    "marian": Family("marian", tag_format=">>{}<<", encoder_tag="target"),
    "t5": Family("t5", prefix="translate {src_name} to {tgt_name}:"),
    "gnmt": Family("gnmt"),
}
