"""How well a translation and its source match, as wholes and token by token, from one pass of a sentence encoder."""

from itertools import pairwise
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from halluscope.hardware import Hardware
from halluscope.pretrained import load_encoder
from halluscope.score.inference import in_batches
from halluscope.store import computed_with
from halluscope.tables import ALIGNMENT
from halluscope.words import WORD, composed

DEPTH = 0.75  # LaBSE's ninth layer of twelve
PHRASE_TOKENS, PASSAGE_TOKENS = 5, 64
BLOCK_TOKENS = 1024
LONGEST_WORD = 300  # WordPiece takes over 100 characters without a space, as Thai often has, for one unknown token.

Array = NDArray[Any]


class Encoded(NamedTuple):
    vector: Array
    states: Array
    """Tokens × width, of unit length."""
    offsets: Array
    """Where each token starts and ends in the text."""


class Aligner:
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        self._model = load_encoder(folder, hardware)
        self._tokenizer = self._model.tokenizer.backend_tokenizer
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        if hasattr(self._tokenizer.model, "max_input_chars_per_word"):
            self._tokenizer.model.max_input_chars_per_word = LONGEST_WORD

    def align(self, sources: pl.Series, translations: pl.Series) -> pl.DataFrame:
        """A row of `tables.ALIGNMENT` for each pair."""
        sources, translations = composed(sources), composed(translations)
        texts = list(dict.fromkeys([*sources, *translations]))
        found = dict(zip(texts, self._encode(texts), strict=True))
        rows = [_compare(found[source], found[text], text) for source, text in zip(sources, translations, strict=True)]
        used = computed_with(self._model.device.type, "float32", "sentence-transformers", "torch")
        return pl.DataFrame(rows, ALIGNMENT, orient="row").with_columns(**used)

    def _encode(self, texts: list[str]) -> list[Encoded]:
        """A text over the encoder's limit is read in equal parts, and its vector is the mean of theirs."""
        encodings, room = self._tokenizer.encode_batch(texts), self._model.max_seq_length - 2
        parts = [_parts(encoding.ids, room) for encoding in encodings]
        flat = [part for own in parts for part in own]
        lengths = [(len(part),) for part in flat]
        passed = iter(in_batches(lambda batch: self._pass([flat[i] for i in batch]), lengths, self._model.device))
        found = []
        for encoding, own in zip(encodings, parts, strict=True):
            vectors, states = zip(*(next(passed) for _ in own), strict=True)
            vector, offsets = sum(vectors), np.array(encoding.offsets[1:-1], int).reshape(-1, 2)
            found.append(Encoded(vector / np.linalg.norm(vector), np.concatenate(states), offsets))
        return found

    def _pass(self, parts: list[list[int]]) -> list[tuple[Array, Array]]:
        first, *later = self._model
        device, padding = self._model.device, self._model.tokenizer.pad_token_id
        ids = pad_sequence([torch.tensor(part) for part in parts], True, padding).to(device)
        mask = torch.arange(ids.shape[1], device=device) < torch.tensor([[len(part)] for part in parts], device=device)
        output = first.auto_model(input_ids=ids, attention_mask=mask.long(), output_hidden_states=True)
        features = {"token_embeddings": output.last_hidden_state, "attention_mask": mask.long()}
        for module in later:
            features = module(features)
        layer = output.hidden_states[round(DEPTH * (len(output.hidden_states) - 1))]
        vectors, states = (normalize(own, dim=-1).cpu().numpy() for own in (features["sentence_embedding"], layer))
        return [(vectors[row], states[row, 1 : len(part) - 1]) for row, part in enumerate(parts)]


def _parts(ids: list[int], room: int) -> list[list[int]]:
    """Each between the text's opening and closing tokens."""
    opening, *inner, closing = ids
    count = max(1, ceil(len(inner) / room))
    ends = [len(inner) * number // count for number in range(count + 1)]
    return [[opening, *inner[start:end], closing] for start, end in pairwise(ends)]


def _compare(source: Encoded, translation: Encoded, text: str) -> tuple[object, ...]:
    cosine, words = float(source.vector @ translation.vector), [word.span() for word in WORD.finditer(text)]
    if not (len(source.states) and len(translation.states)):
        return cosine / 4, cosine, 0.0, 0.0, 0.0, [0.0] * len(words)
    supports, coverage = [], np.full(len(source.states), -1.0)
    for start in range(0, len(translation.states), BLOCK_TOKENS):
        likeness = translation.states[start : start + BLOCK_TOKENS] @ source.states.T
        supports.append(likeness.max(1))
        coverage = np.maximum(coverage, likeness.max(0))
    totals = np.concatenate([[0.0], *supports]).cumsum()
    passage, phrase = (_lowest_mean(totals, size) for size in (PASSAGE_TOKENS, PHRASE_TOKENS))
    signals = cosine, float(coverage.mean()), passage, phrase
    # A long text can match as a whole though a passage of it is invented.
    alignment = min(fmean(signals), passage) if len(translation.states) > 2 * PASSAGE_TOKENS else fmean(signals)
    return alignment, *signals, _by_word(totals, translation.offsets, words)


def _lowest_mean(totals: Array, size: int) -> float:
    size = min(size, len(totals) - 1)
    return float((totals[size:] - totals[:-size]).min() / size)


def _by_word(totals: Array, offsets: Array, words: list[tuple[int, int]]) -> list[float]:
    """The mean support of the tokens that overlap each word."""
    starts, ends = np.array(words, int).reshape(-1, 2).T
    first, last = np.searchsorted(offsets[:, 1], starts, "right"), np.searchsorted(offsets[:, 0], ends)
    return list(((totals[last] - totals[first]) / np.maximum(last - first, 1)).tolist())
