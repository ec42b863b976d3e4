"""Seeded choices that are the same on every machine and in every version of Python."""

import hashlib
import json
from collections.abc import Iterable


class Chance:
    """Each question has its own answer, whatever else is asked and in whatever order."""

    def __init__(self, *seed: object) -> None:
        self._seeded = hashlib.blake2b(json.dumps(seed).encode(), digest_size=8)

    def number(self, *question: object) -> float:
        """Uniform from 0 up to 1."""
        digest = self._seeded.copy()
        digest.update(json.dumps(question).encode())
        return (int.from_bytes(digest.digest()) >> 11) / 2**53

    def below(self, count: int, *question: object) -> int:
        return int(count * self.number(*question))

    def shuffled[T](self, items: Iterable[T]) -> list[T]:
        """Two items keep their order when others come or go, so a larger sample holds a smaller one."""
        return sorted(items, key=self.number)
