"""The perturbations of text. Each returns a changed sentence, or None if it cannot change this one.

To add one, write a function like these and put it in PERTURBATIONS.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import regex

from halluscope.chance import Chance
from halluscope.config.studies import Noise

LETTER = regex.compile(r"\p{L}")
CASED = regex.compile(r"\p{LC}")


class Sentence:
    """A text as a reader sees it. Each of `characters` is a whole grapheme, with its accents and vowel signs."""

    def __init__(self, text: str, word_length: float | None) -> None:
        self.characters: list[str] = regex.findall(r"\X", text)
        self.space = "" if word_length else " "
        self.words = list(self._words(max(2, round(word_length)) if word_length else None))
        """The places of each word's characters."""

    def text(self, places: Iterable[int]) -> str:
        return "".join(self.characters[place] for place in places)

    def changed(self, changes: dict[int, str]) -> str | None:
        characters = (changes.get(place, character) for place, character in enumerate(self.characters))
        return "".join(characters) if changes else None

    def letters(self, word: range) -> list[int]:
        return [place for place in word if LETTER.match(self.characters[place])]

    def _words(self, size: int | None) -> Iterator[range]:
        """Runs of letters. Without spaces, a run of letters that have no case is cut into words of one size."""

        padded = ["", *self.characters, ""]

        def script(place: int) -> str | None:
            before, character, after = padded[place : place + 3]
            if character in ("'", "’") and CASED.match(before) and CASED.match(after):
                return "spaced"
            return (
                None if not LETTER.match(character) else "unspaced" if size and not CASED.match(character) else "spaced"
            )

        for kind, group in groupby(range(len(self.characters)), script):
            places = list(group)
            run, step = range(places[0], places[-1] + 1), size if size and kind == "unspaced" else len(places)
            yield from (run[start : start + step] for start in range(0, len(run), step) if kind)


class Context(NamedTuple):
    settings: Noise
    frequent: list[str]
    """The most frequent words of the test set."""
    chance: Chance


def misspelling(sentence: Sentence, context: Context) -> str | None:
    settings, chance = context.settings, context.chance
    words = [letters for word in sentence.words if len(letters := sentence.letters(word)) > 1]
    if settings.misspelling_unit == "word":
        places = [letters[chance.below(len(letters), "letter", letters[0])] for letters in words]
    else:
        places = [place for letters in words for place in letters]
    alphabet = {sentence.characters[place] for letters in words for place in letters}

    def misspelt(place: int) -> str:
        others = (
            sorted(alphabet - {sentence.characters[place]}) if settings.misspelling_operation == "substitute" else []
        )
        return others[chance.below(len(others), "other", place)] if others else ""

    return sentence.changed(
        {place: misspelt(place) for place in _some(places, settings.misspelling_probability, chance)}
    )


def insertion(sentence: Sentence, context: Context) -> str | None:
    if not (sentence.words and context.frequent):
        return None
    return context.chance.shuffled(context.frequent)[0] + sentence.space + "".join(sentence.characters).lstrip()


def capitalisation(sentence: Sentence, context: Context) -> str | None:
    initials = {word[0]: sentence.characters[word[0]] for word in sentence.words}
    capitals = {place: initial[0].title() + initial[1:] for place, initial in initials.items()}
    places = [place for place in initials if capitals[place] != initials[place]]
    chosen = _some(places, context.settings.capitalisation_probability, context.chance)
    return sentence.changed({place: capitals[place] for place in chosen})


def repetition(sentence: Sentence, context: Context) -> str | None:
    if not sentence.words:
        return None
    word = sentence.words[context.chance.below(len(sentence.words))]
    repeats = (sentence.space + sentence.text(word)) * context.settings.repetitions
    return sentence.changed({word[-1]: sentence.characters[word[-1]] + repeats})


PERTURBATIONS: dict[str, Callable[[Sentence, Context], str | None]] = {
    "misspelling": misspelling,
    "insertion": insertion,
    "capitalisation": capitalisation,
    "repetition": repetition,
}


def perturb(
    name: str, text: str, word_length: float | None, settings: Noise, frequent: list[str], seed: int
) -> str | None:
    changed = PERTURBATIONS[name](Sentence(text, word_length), Context(settings, frequent, Chance(seed, name, text)))
    return None if changed == text else changed


def frequent_words(texts: Iterable[str], word_length: float | None, count: int) -> list[str]:
    sentences = (Sentence(text, word_length) for text in texts)
    counts = Counter(sentence.text(word) for sentence in sentences for word in sentence.words)
    return sorted(counts, key=lambda word: (-counts[word], word))[:count]


def _some[T](items: Sequence[T], probability: float, chance: Chance) -> list[T]:
    """Each item with a probability, and the nearest miss if that gives none."""
    return [item for item in items if chance.number(item) < probability] or chance.shuffled(items)[:1]
