"""Whether a translation is in another language, or was never translated. Names, numbers and codes do not count."""

from typing import NamedTuple

import regex

from halluscope.languages import Language
from halluscope.traits.language import alike, is_likeliest, other_language
from halluscope.words import plain_tokens

# A run of a script without spaces counts as a word for every two characters.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
TOKEN = regex.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
PLAIN_WORD = regex.compile(r"""[\p{Ps}\p{Pi}\p{Pf}"'¿¡]*([\p{L}\p{M}\p{Cf}]+(?:['’][\p{L}\p{M}]+)?)\p{P}*""")
SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}\p{P}*\s*$")
# With fewer ordinary words than these, a text may well be a name, a title or a command.
LEAST_WORDS, LEAST_IN_SENTENCE, LEAST_SHARE = 5, 2, 1 / 3


class Wording(NamedTuple):
    off_target: bool | None
    """None if the identifier does not know the target."""
    copied: bool


def wording(source: str, translation: str, target: Language) -> Wording:
    tokens, kept = TOKEN.findall(translation), {*map(_word, TOKEN.findall(source))}
    words = [word for word in map(_word, tokens) if word and not (word in kept and word != word.lower())]
    least = max(LEAST_IN_SENTENCE if SENTENCE_END.search(translation) else LEAST_WORDS, LEAST_SHARE * len(tokens))
    prose = " ".join(words) if len(words) >= least else ""
    untouched = sum(word in kept for word in words) >= least
    same = untouched and alike(*(" ".join(plain_tokens(text, None)) for text in (source, translation)))
    if same and not is_likeliest(translation, target):
        return Wording(off_target=True, copied=True)
    return Wording(other_language(prose, target)[1], copied=False)


def _word(token: str) -> str | None:
    """Without the punctuation round it. None for a number, a code or an address."""
    found = PLAIN_WORD.fullmatch(token)
    return found[1] if found else None
