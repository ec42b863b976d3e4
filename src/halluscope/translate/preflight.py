"""Checks that need a model's tokenizer. They pass for every model before any costly work starts."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from halluscope.calibration import require_enough_sentences
from halluscope.errors import HalluscopeError, at
from halluscope.families import FAMILIES
from halluscope.languages import Languages
from halluscope.settings import Generation, Layout, Preflight
from halluscope.tables import read_table
from halluscope.translate.codec import Codec, Vocabulary
from halluscope.translate.prompting import CausalVocabulary, Prompter

MOST_REFERENCES_OVER_LIMIT = 0.01


Segments = dict[tuple[str, ...], pl.DataFrame]


def read_segments(files: Sequence[Path]) -> Segments:
    return {tuple(rows.select("dataset", "direction").row(0)): rows for rows in map(read_table, files)}


def preflight_causal(model: str, runs: Sequence[Generation], folder: Path, segments: Segments) -> None:
    with at(model):
        vocabulary = CausalVocabulary(folder)
    for settings in runs:
        run, limit = settings.run, settings.decoding.max_length
        with at(run):
            room = vocabulary.max_positions - len(Prompter(vocabulary, settings).split("").ids)
            references = segments[run.dataset, run.direction]["reference"]
            _check_output_limit([len(vocabulary.pieces(text)) for text in references], limit, room)


def preflight(settings: Preflight, folder: Path, segments: Segments) -> None:
    with at(settings.model):
        vocabulary = Vocabulary(folder)
    codecs = {}
    for direction, layout in settings.layouts.items():
        with at(f"{settings.model} {direction}"):
            codecs[direction] = Codec(vocabulary, layout)
            _check_layout(codecs[direction], layout)
            if layout.family == "marian" and not settings.states_directions:
                _check_pair(vocabulary.tokenizer, direction, list(settings.layouts))
            if layout.family == "t5" and not settings.states_prefix:
                _check_default_prefix(vocabulary, layout)
    answerable = 0
    for run in settings.translated:
        codec, rows = codecs[run.direction], segments[run.dataset, run.direction]
        with at(run):
            lengths = [len(ids) - 1 for ids in codec.output_ids(rows["reference"].to_list())]  # Less the end token
            _check_output_limit(lengths, settings.max_length, codec.max_positions)
        if run in settings.calibration:
            answerable += sum(map(codec.fits, codec.source_ids(rows["source"].to_list())))
    with at(f"calibration of {settings.model}, without the sources that are too long for it"):
        require_enough_sentences(answerable, settings.quantiles)


def _check_layout(codec: Codec, layout: Layout) -> None:
    """Our ids must be those that the checkpoint's own tokenizer lays out for the same tags."""
    vocabulary, tokenizer = codec.vocabulary, codec.vocabulary.tokenizer
    for tag in re.findall(r">>\w+<<|<2\w+>", layout.prefix):
        if vocabulary.id_of(tag) is None:
            raise HalluscopeError(
                f"the vocabulary has no token {tag}. Correct the entry's `prefix` or `tags`, or list its `directions`."
            )
    text, tag_in_text = "Halluscope 2023.", ""
    if FAMILIES[layout.family].codes:
        tag = layout.encoder_tags[0]
        if hasattr(tokenizer, "lang_token_to_id") and tag not in tokenizer.lang_token_to_id:
            return  # M2M's tokenizer cannot lay out a tag that a fine-tune added.
        tokenizer.legacy_behaviour = False
        tokenizer.src_lang = tag.strip("_")
    else:
        tag_in_text = "".join(vocabulary.tokens(codec.encoder_tag))
    theirs = tokenizer(" ".join(filter(None, [tag_in_text, layout.prefix, text]))).input_ids
    (ours,) = codec.source_ids([text])
    if ours != theirs:
        raise HalluscopeError(
            f"the family {layout.family} lays a source out as {vocabulary.tokens(ours)} (ids {ours}), but the "
            f"checkpoint's tokenizer as {vocabulary.tokens(theirs)} (ids {theirs}). Check the entry's `family`."
        )


def _base(code: str, languages: Languages) -> str:
    return known.base if (known := languages.get(code)) else code


def _check_pair(tokenizer: Any, direction: str, all_directions: list[str]) -> None:
    """A Marian model takes any text without complaint. Its codes may name a group of languages."""
    languages = Languages.built_in()
    (source, target), *others = (
        [_base(code, languages) for code in own.split("-")] for own in (direction, *all_directions)
    )
    reads, writes = (languages.get(code or "") for code in (tokenizer.source_lang, tokenizer.target_lang))
    one_target = not tokenizer.supported_language_codes
    if reads and reads.base != source:
        problem = f"its tokenizer says that it translates from {tokenizer.source_lang}"
    elif one_target and tokenizer.target_lang and (not writes or writes.base != target):
        problem = f"its tokenizer says that it translates into {tokenizer.target_lang}"
    elif one_target and any(other != target for _, other in others):
        problem = "it has no language tags, so it translates into one language only"
    else:
        return
    raise HalluscopeError(f"{problem}. List what it can translate under `directions` in its entry.")


def _check_default_prefix(vocabulary: Vocabulary, layout: Layout) -> None:
    """A copy of MADLAD-400 would read T5's instruction as text to translate."""
    if "<2" not in layout.prefix and any(vocabulary.id_of(f"<2{code}>") is not None for code in ("en", "de")):
        raise HalluscopeError('its vocabulary has tags such as <2de>. Add `prefix: "<2{tgt}>"` to its entry.')


def _check_output_limit(references: list[int], max_length: int, max_positions: int) -> None:
    """A limit that cuts good translations would lower BLEU, and so take away TNG's exemption."""
    if max_length >= max_positions:
        raise HalluscopeError(
            f"max_length is {max_length}, and the model has only {max_positions} positions. "
            f"Set `max_length: {max_positions - 1}` or less in its entry."
        )
    lengths = sorted(references)
    over = sum(length > max_length for length in lengths)
    allowed = int(MOST_REFERENCES_OVER_LIMIT * len(lengths))
    if over > allowed:
        raise HalluscopeError(
            f"{over} of {len(lengths)} references are longer than the output limit of {max_length} tokens, "
            f"so good translations would be cut. Raise the entry's `max_length` to {lengths[-1 - allowed]} or more."
        )
