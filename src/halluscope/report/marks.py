"""Where to highlight a text. Places are counted in code points."""

import re
from collections.abc import Iterable, Sequence

import regex
from rapidfuzz.distance import Indel

from halluscope.words import WORD

Span = tuple[int, int]
ECHO_WORDS = 3
IN_A_ROW = re.compile(r"(\D{1,40}?)\1{3,}")
LEAST_IN_A_ROW = 8  # characters
PIECE = regex.compile(rf"{WORD.pattern}|\S")
LOOKAHEAD = 8  # characters, for each token that was not found


def repeats(text: str, word_length: float | None) -> list[Span]:
    """Each run of three words that has come before, and each turn but the first of anything that loops."""
    words = list(WORD.finditer(text))
    size = ECHO_WORDS * (2 if word_length else 1)  # Each Chinese character counts as a word.
    spelled, seen, spans = [word[0].casefold() for word in words], set(), []
    for start in range(len(words) - size + 1):
        if (run := tuple(spelled[start : start + size])) in seen:
            spans.append((words[start].start(), words[start + size - 1].end()))
        seen.add(run)
    spans += ((run.end(1), run.end()) for run in IN_A_ROW.finditer(f"{text} ") if len(run[0]) >= LEAST_IN_A_ROW)
    return _merged((start, min(end, len(text))) for start, end in spans)


def changes(before: str, after: str) -> tuple[list[Span], list[Span]]:
    """The words of each text that the other lacks."""
    old, new = (list(PIECE.finditer(text)) for text in (before, after))
    steps = Indel.opcodes(*([word[0] for word in words] for words in (old, new)))
    gone = ((old[step.src_start].start(), old[step.src_end - 1].end()) for step in steps if step.tag == "delete")
    added = ((new[step.dest_start].start(), new[step.dest_end - 1].end()) for step in steps if step.tag == "insert")
    return list(gone), list(added)


def bracketed(text: str, marked: str) -> list[Span]:
    """What `marked`, a copy of the text, has [[ ]] round."""
    ends, place, skip = [], 0, False
    for character in marked:
        if skip:
            skip = False
        elif character == text[place : place + 1]:
            place += 1
        else:
            ends.append(place)
            skip = True
    return list(zip(ends[::2], ends[1::2], strict=False))


def shades(text: str, tokens: Sequence[str], shares: Sequence[float]) -> list[int]:
    """For each token in turn: the characters before it, its own, and its share in per cent.

    A tag, an end token or a lone byte is not in the text, and is passed over.
    """
    found: list[int] = []
    place, reach = 0, LOOKAHEAD
    for token, share in zip(tokens, shares, strict=False):  # ALTI+ may have scored only the start.
        piece = token.replace("▁", " ").strip()
        if piece and (start := text.find(piece, place, place + reach + len(piece))) >= 0:
            found += start - place, len(piece), round(100 * share)
            place, reach = start + len(piece), LOOKAHEAD
        else:
            reach += LOOKAHEAD
    return found


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
