"""Tokens that depend on no model. A language without spaces has a `word_length`, and is counted in characters."""

import html
import re
import unicodedata

import regex
lazy import polars as pl

# A Latin word or a number is one token, or a name that recurs in a Chinese sentence would look like a loop.
CHARACTERS = re.compile(r"[0-9A-Za-zÀ-ɏ]+|\S")
ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|nbsp|#[0-9]{2,6}|#x[0-9A-Fa-f]{2,5});")
# What can be marked in a text of any language
WORD = regex.compile(r"(?V1)\p{Han}|[[\p{L}\p{M}\p{N}]--\p{Han}]+")


def tokens_of(text: str, word_length: float | None) -> list[str]:
    return CHARACTERS.findall(text) if word_length else text.split()


def plain_tokens(text: str, word_length: float | None) -> list[str]:
    """In lower case and without punctuation. An apostrophe joins its neighbours, and other marks part them."""
    folded = re.sub("['’]", "", unicodedata.normalize("NFKC", text).casefold())
    return tokens_of("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded), word_length)


def composed(texts: pl.Series) -> pl.Series:
    """As a person reads them. To an encoder, `&quot;` or a letter with its accent stored apart is other tokens."""
    return pl.Series(texts.name, map(unescaped, texts), pl.String).str.normalize("NFC")


def unescaped(text: str) -> str:
    """Translation services escape their output for HTML. Without its semicolon, `&copy` may be part of an address."""
    return ENTITY.sub(lambda found: html.unescape(found[0]), text)


def plain(texts: pl.Expr, between: str = " ") -> pl.Expr:
    """Whole columns in lower case, with only `between` between their runs of letters and digits."""
    folded = texts.str.normalize("NFKC").str.to_lowercase()
    return folded.str.replace_all(r"[^\p{L}\p{M}\p{N}]+", between).str.strip_chars()
