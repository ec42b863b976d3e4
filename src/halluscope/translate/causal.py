"""A decoder-only model, which runs in `transformers`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import polars as pl
from rapidfuzz.distance import Prefix

from halluscope.chance import Chance
from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Hardware
from halluscope.settings import Generation
from halluscope.store import Store, computed_with
from halluscope.tables import Schema
from halluscope.translate.cleaning import REPLY, cleaned
from halluscope.translate.translator import Draws, LocalModel, Source
lazy from halluscope.pretrained import resident_model
lazy from halluscope.translate.generation import generate
lazy from halluscope.translate.prompting import CausalVocabulary, Prompter

CONTINUED: Schema = dict.fromkeys(["context", "ending", "continuation", "status"], pl.String)


class DecoderOnlyModel(LocalModel):
    STORED = REPLY

    def __init__(self, settings: Generation, checkpoint: Checkpoint, hardware: Hardware) -> None:
        super().__init__(settings.run, checkpoint, hardware, [settings.model_dump(exclude={"run"})])
        self._settings = settings

    def split(self, texts: Sequence[str]) -> list[Source]:
        return [self._prompter.split(text) for text in texts]

    def text(self, pieces: Sequence[int]) -> str:
        return self._vocabulary.text(pieces)

    def spell(self, pieces: Sequence[int]) -> list[str]:
        return list(self._vocabulary.tokenizer.convert_ids_to_tokens(pieces))

    def special_ids(self) -> set[int]:
        return set(self._vocabulary.markup)

    def own_draws(self, rows: pl.DataFrame) -> Draws | None:
        """A source with a token inserted has the chances of the plain one, so that only the token differs."""
        settings = self._settings
        chances = [Chance(settings.seed, source, 0) for source in rows["source"]]
        return Draws(settings.temperature, chances) if settings.temperature else None

    def answer(self, sources: Sequence[list[int]], draws: Draws | None = None) -> pl.DataFrame:
        settings, vocabulary, limit = self._settings, self._vocabulary, self._settings.decoding.max_length
        fitting = [row for row, source in enumerate(sources) if len(source) + limit <= vocabulary.max_positions]
        outputs = generate(
            self._model,
            [sources[row] for row in fitting],
            vocabulary.ends,
            limit,
            draws.of(fitting) if draws else None,
            beam=1 if draws else settings.decoding.beam,
            stops=(lambda output: self._reply(output)[1] == "ok") if settings.stop else None,
            repetition_penalty=settings.repetition_penalty,
        )
        replies = dict(zip(fitting, map(self._reply, outputs), strict=True))
        rows = [replies.get(row, (None, "too_long")) for row in range(len(sources))]
        return pl.DataFrame(rows, REPLY, orient="row").with_columns(**self._used())

    def finish(self, rows: pl.DataFrame) -> pl.DataFrame:
        return cleaned(rows, self._settings.prompt)

    def continue_texts(self, rows: pl.DataFrame, ending: int) -> pl.DataFrame:
        """Greedy continuations, with no prompt, of each `text` less its last tokens, or of its own `context`."""
        key = [name for name in ("text", "context") if name in rows]
        identity = [self._settings.decoding.precision, ending, key]
        schema = {name: dtype for name, dtype in CONTINUED.items() if name not in rows}
        return Store("translate", self.checkpoint.digest, identity, "continuations", schema).complete(
            rows,
            key=key,
            length=pl.col("text").str.len_chars(),
            compute=lambda chunk: self._continue(chunk, ending),
            label=f"continue {self.run}",
        )

    def _continue(self, rows: pl.DataFrame, ending: int) -> pl.DataFrame:
        vocabulary = self._vocabulary
        wholes = [vocabulary.pieces(text) for text in rows["text"]]
        contexts = (
            [vocabulary.pieces(text) for text in rows["context"]]
            if "context" in rows
            else [ids[:-ending] for ids in wholes]
        )
        room = [len(whole) - len(context) for whole, context in zip(wholes, contexts, strict=True)]
        statuses = [
            "too_long" if len(whole) >= vocabulary.max_positions else "ok" if context else "too_short"
            for whole, context in zip(wholes, contexts, strict=True)
        ]
        asked = [row for row, status in enumerate(statuses) if status == "ok"]
        limit = max((room[row] for row in asked), default=1)
        outputs = generate(self._model, [vocabulary.start + contexts[row] for row in asked], vocabulary.ends, limit)
        parts = {}
        for row, output in zip(asked, outputs, strict=True):
            # A token can hold part of a character, so the texts are cut only after they are decoded.
            context, whole, written = map(
                vocabulary.text, (contexts[row], wholes[row], contexts[row] + output[: room[row]])
            )
            cut = Prefix.similarity(context, whole)
            parts[row] = whole[:cut], whole[cut:], written[cut:]
        found = [(*parts.get(row, (None, None, None)), status) for row, status in enumerate(statuses)]
        return pl.DataFrame(found, CONTINUED, orient="row").with_columns(**self._used())

    def _reply(self, output: list[int]) -> tuple[str, str]:
        ended = output[-1] in self._vocabulary.ends
        text = self._prompter.begun + self._vocabulary.text(output[:-1] if ended else output)
        blank = len(text) - len(text.lstrip())  # A line end before the first word ends nothing.
        stops = [place for stop in self._settings.stop if (place := text.find(stop, blank)) >= 0]
        return text[: min(stops, default=None)], "ok" if ended or stops else "truncated"

    def _used(self) -> dict[str, pl.Expr]:
        return computed_with(self._model.device.type, self._settings.decoding.precision, "torch", "transformers")

    @cached_property
    def _vocabulary(self) -> CausalVocabulary:
        return CausalVocabulary(self.checkpoint.folder())

    @cached_property
    def _prompter(self) -> Prompter:
        return Prompter(self._vocabulary, self._settings)

    @cached_property
    def _model(self) -> Any:
        return resident_model(self.checkpoint, self._settings.decoding.precision, self.hardware, "AutoModelForCausalLM")
