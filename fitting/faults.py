"""Faults made in good translations. Each function gives the words before the made-up ones, those, and those after."""


def _stretch(words, rng):
    size = max(2, round(len(words) * rng.uniform(0.15, 0.6)))
    start = rng.randint(0, max(0, len(words) - size))
    return start, start + size


def _foreign(other, size, rng):
    start = rng.randint(0, max(0, len(other) - size))
    return other[start : start + size]


def other_sentence(words, other, rng):
    return [], other, []


def other_ending(words, other, rng):
    start, end = _stretch(words, rng)
    return words[: start - end], other[start - end :], []


def insertion(words, other, rng):
    start, end = _stretch(words, rng)
    return words[:start], _foreign(other, end - start, rng), words[start:]


def replacement(words, other, rng):
    start, end = _stretch(words, rng)
    return words[:start], _foreign(other, end - start, rng), words[end:]


def loop(words, other, rng):
    end = rng.randint(1, len(words))
    turn = words[max(0, end - rng.randint(1, 6)) : end]
    return words[:end], turn * rng.choice([1, 2, 2, 3, 5]), words[rng.randint(end, len(words)) :]


FAULTS = [other_sentence, other_ending, insertion, replacement, loop]
