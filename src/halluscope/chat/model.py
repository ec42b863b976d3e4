"""A chat model as a translator. Nothing is sent, and no key is needed, if the replies are all stored."""

from collections.abc import Sequence

import polars as pl

from halluscope.chat.replies import Replies, Request, request
from halluscope.config.models import ChatModel
from halluscope.errors import at
from halluscope.settings import Chat, Sampling
from halluscope.tables import COMPUTED_WITH, with_nulls
from halluscope.translate.cleaning import REPLY, cleaned
from halluscope.translate.translator import Translator
lazy from halluscope.chat.client import Client


class Server(Translator):
    def __init__(self, settings: Chat, entry: ChatModel) -> None:
        self._settings, self._entry = settings, entry

    def translate(self, rows: pl.DataFrame) -> pl.DataFrame:
        return self._translated(rows, self._plain(rows["source"].to_list()))

    def sample(self, rows: pl.DataFrame, sampling: Sampling) -> pl.DataFrame:
        settings, draws = self._settings, rows.select("source", "sample").rows()
        requests = [
            request(settings, settings.prompt.fill(source), sample, temperature=sampling.temperature)
            for source, sample in draws
        ]
        return self._translated(rows, requests)

    def continue_texts(self, rows: pl.DataFrame, instruction: str) -> pl.DataFrame:
        """Greedy replies to each `context`, as `continuation`."""
        contents = (f"{instruction}\n\n{context}".lstrip() for context in rows["context"])
        requests = [request(self._settings, [{"role": "user", "content": text}], temperature=0) for text in contents]
        return rows.hstack(self._replies(requests, "continuations").rename({"reply": "continuation"}))

    def unanswered(self, sources: Sequence[str]) -> set[str]:
        """The keys of the requests that translating these would send."""
        keys = {found.key for found in self._plain(sources)}
        return keys - Replies(self._settings, self._settings.run.direction).read(keys).keys()

    def _plain(self, sources: Sequence[str]) -> list[Request]:
        return [request(self._settings, self._settings.prompt.fill(source)) for source in sources]

    def _translated(self, rows: pl.DataFrame, requests: Sequence[Request]) -> pl.DataFrame:
        return cleaned(rows.hstack(self._replies(requests, self._settings.run.direction)), self._settings.prompt)

    def _replies(self, requests: Sequence[Request], scope: str) -> pl.DataFrame:
        replies, run, keys = Replies(self._settings, scope), self._settings.run, [found.key for found in requests]
        with replies.alone():
            stored = replies.read(set(keys), mend=True)
            if missing := {key: found for key, found in zip(keys, requests, strict=True) if key not in stored}:
                print(f"ask {run}: {len(missing)} to compute", flush=True)
                with at(run.model):
                    Client(self._entry).send(list(missing.values()), replies.append, f"ask {run}")
                stored = replies.read(set(keys))
        rows = pl.DataFrame([stored[key] for key in keys], {**REPLY, "versions": pl.String}, orient="row")
        return with_nulls(rows.with_columns(device=pl.lit("server")), COMPUTED_WITH)
