"""How much more a translation repeats itself than its source does. It needs no model."""

import re
from statistics import fmean

from halluscope.languages import Direction, Language
from halluscope.words import plain_tokens

LOOP = 0.3
"""From this much repetition, a translation is oscillatory."""
NEAR_WORDS = 30  # Further apart, words recur in any long text.
IN_A_ROW = re.compile(r"(\D{2,100}?)\1{2,}")
# Many words have a syllable three times, as Indonesian "tertututup" does, so a run needs these letters or turns.
LEAST_LETTERS, LEAST_TURNS = 12, 4


def repetition(source: str, translation: str, direction: Direction) -> float:
    """From 0 to 1. Two more turns of anything in a row are enough by themselves."""
    (their_share, their_runs), (share, runs) = map(_repeats, (source, translation), direction, strict=True)
    allowed = 1 + max((turns for turns, _ in their_runs), default=1)
    loops = any(turns > allowed and (letters >= LEAST_LETTERS or turns >= LEAST_TURNS) for turns, letters in runs)
    return min(1.0, max(0.0, share - their_share) + LOOP * loops)


def _repeats(text: str, language: Language) -> tuple[float, list[tuple[int, int]]]:
    """The share of letters that echo one, two or three words nearby; and the turns and letters of each run in a row."""
    tokens, scale = plain_tokens(text, language.word_length), language.word_length or 1
    letters = "".join(tokens)
    echoed = fmean(_echoed(tokens, round(words * scale), NEAR_WORDS * scale) for words in (1, 2, 3))
    runs = [(len(run[0]) // len(run[1]), len(run[0])) for run in IN_A_ROW.finditer(letters)]
    return echoed / max(1, len(letters)), runs


def _echoed(tokens: list[str], size: int, near: float) -> int:
    last: dict[tuple[str, ...], int] = {}
    echoes: set[int] = set()
    for start, run in enumerate(zip(*(tokens[offset:] for offset in range(size)), strict=False)):
        if run in last and start - last[run] <= near:
            echoes.update(range(start, start + size))
        last[run] = start
    return sum(len(tokens[index]) for index in echoes)
