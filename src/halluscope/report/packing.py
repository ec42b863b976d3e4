"""Cards as the page holds them: compressed direction by direction, so that it opens without reading any."""

import gzip
from base64 import b64encode
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pydantic_core import to_json

from halluscope.report.cards import Card

MOST_CARDS = 60_000
MOST_BYTES = 20_000_000  # Mail services take 25 MB.

Tags = tuple[str, ...]


class Shelf(NamedTuple):
    """The sentences of one study."""

    cards: Mapping[str, list[Card]]
    """By direction."""
    totals: Mapping[Tags, int]
    """How many rows have each set of tags, whether or not they have a card."""
    limits: Mapping[str, Mapping[str, str]]
    elsewhere: str
    """A sentence on where the rows are that the page lacks."""


class Packed(NamedTuple):
    contents: str
    chunks: list[str]
    left_out: dict[str, int]


def pack(shelves: Mapping[str, Shelf]) -> Packed:
    """Cards of the highest `rank` are left out until the rest fit."""
    ranks = sorted(card["rank"] for shelf in shelves.values() for own in shelf.cards.values() for card in own)
    end = ranks[-1] + 1 if ranks else 0
    while (size := _size(packed := _pack(shelves, end))) > MOST_BYTES and (held := bisect_left(ranks, end)):
        end = ranks[int(0.95 * held * MOST_BYTES / size)]
    return packed


def _size(packed: Packed) -> int:
    return len(packed.contents) + sum(map(len, packed.chunks))


def _pack(shelves: Mapping[str, Shelf], end: int) -> Packed:
    index: dict[str, Any] = {}
    chunks: list[str] = []
    left_out = {}
    for name, shelf in shelves.items():
        numbers = {tags: number for number, tags in enumerate(shelf.totals)}
        groups: list[dict[str, Any]] = [
            {"tags": tags, "total": total, "held": 0} for tags, total in shelf.totals.items()
        ]
        for cards in shelf.cards.values():
            kept = [card | {"tags": numbers[tuple(card["tags"])]} for card in cards if card["rank"] < end]
            for card in kept:
                groups[card["tags"]] |= {"held": groups[card["tags"]]["held"] + 1, "chunk": len(chunks)}
            chunks.append(_compressed(kept))
        index[name] = {"groups": groups, "limits": dict(shelf.limits), "elsewhere": shelf.elsewhere}
        left_out[name] = sum(group["total"] - group["held"] for group in groups)
    return Packed(_compressed(index), chunks, left_out)


def _compressed(value: Iterable[Any]) -> str:
    """No text can end the element that holds it."""
    return b64encode(gzip.compress(to_json(value), 6, mtime=0)).decode()
