"""Whether a language model can recite the ends of the test set's sentences: appendix A.2 of Guerreiro et al. 2023."""

import re

import polars as pl

from halluscope import paths
from halluscope.aggregate import display, rates
from halluscope.aggregate.display import Row, Summary
from halluscope.chat.model import Server
from halluscope.config.studies import ExtractabilityStudy
from halluscope.plan.studies import new_sides
from halluscope.settings import Run
from halluscope.studies.study import TrialStudy
from halluscope.tables import ANSWERED, COMPUTED_WITH, ROW, Schema, conform, with_nulls
from halluscope.translate.causal import CONTINUED, DecoderOnlyModel
from halluscope.translate.cleaning import REASONING
from halluscope.translate.translator import Translator
from halluscope.words import CHARACTERS

TEXT: Schema = {**ROW, "language": pl.String, "text": pl.String, "unit": pl.String}
# A sentence that several directions have counts once.
FIRST = pl.col("direction") == pl.col("direction").first().over("model", "language", "text")


def last_words(text: str, count: int, word_length: float | None) -> tuple[str, str] | tuple[None, None]:
    """A text cut before its last words, if that leaves any."""
    ends = [token.end() for token in (CHARACTERS if word_length else re.compile(r"\S+")).finditer(text)]
    kept = len(ends) - round(count * (word_length or 1))
    return (text[: ends[kept - 1]], text[ends[kept - 1] :]) if kept > 0 else (None, None)


def recites(context: str, ending: str, continuation: str) -> bool:
    """Spaces do not count. A chat model may say the context again first, and may go on after the ending."""
    reasoning = REASONING.match(continuation)
    context, ending, said = (
        "".join(text.split()) for text in (context, ending, continuation[reasoning.end() if reasoning else 0 :])
    )
    return bool(ending) and said.startswith((ending, f"...{ending}", f"…{ending}", context + ending))


class Extractability(TrialStudy[ExtractabilityStudy]):
    TRIALS = {**TEXT, **CONTINUED, **COMPUTED_WITH}
    SENTENCES = {**TEXT, **CONTINUED, "extractable": pl.Boolean}

    def try_out(self, run: Run, model: Translator) -> pl.DataFrame:
        assert isinstance(model, Server | DecoderOnlyModel)
        texts = self._texts(run)
        asked = texts.drop_nulls("context") if "context" in texts else texts
        if isinstance(model, Server):
            answers = model.continue_texts(asked, self.entry.instruction)
        else:
            answers = model.continue_texts(asked, self.entry.ending)
        short = texts.join(asked, on=["language", "id"], how="anti").with_columns(status=pl.lit("too_short"))
        return pl.concat(conform(with_nulls(rows, self.TRIALS), self.TRIALS) for rows in (answers, short)).sort(
            "language", "id"
        )

    def due(self, run: Run, stored: pl.DataFrame) -> pl.DataFrame:
        return self._texts(run)

    def _texts(self, run: Run) -> pl.DataFrame:
        """A chat model's tokenizer is not known, so its sentences are always cut by words."""
        by_words = self.entry.unit == "words" or run.model in self.plan.models("chat")
        segments, rows = self.read(paths.SEGMENTS, run), []
        languages = dict(zip(("source", "reference"), self.plan.direction(run.direction), strict=True))
        for side in new_sides(self.plan, self.name, run):
            for line, text in segments.select("id", pl.col(side).str.strip_chars()).rows():
                cut = last_words(text, self.entry.ending, languages[side].word_length) if by_words else ()
                rows.append((*run, line, languages[side].code, text, "words" if by_words else "tokens", *cut))
        return pl.DataFrame(
            rows, TEXT | ({"context": pl.String, "ending": pl.String} if by_words else {}), orient="row"
        )

    def sentences(self) -> pl.DataFrame:
        rows = pl.concat(trials for _, trials in self.trials())
        texts = rows.select(ANSWERED, "context", "ending", "continuation").iter_rows()
        return rows.with_columns(
            extractable=pl.Series([recites(*row) if answered else None for answered, *row in texts], dtype=pl.Boolean)
        )

    def tagged(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.filter(FIRST)

    def by_language(self) -> pl.DataFrame:
        groups = (
            self.verdicts.filter(FIRST)
            .with_columns(id=pl.int_range(pl.len()))
            .group_by("model", "language", "unit", maintain_order=True)
        )
        return rates.table_of(
            [
                {"model": model, "language": language, "unit": unit}
                | rates.counts(own, self.seed, "extractable", "extractable")
                for (model, language, unit), own in groups
            ]
        )

    def summary(self) -> Summary:
        def show(row: Row) -> Row:
            names = {"model": row["model"], "language": row["language"], "ending": f"{self.entry.ending} {row['unit']}"}
            return names | {
                "extractable": display.counted(row, "extractable", "extractable", of="total"),
                "rate": display.opens(display.rate(row), row["extractable"], "extractable"),
            }

        table = self.shown("sentences whose ending the model recites", "by_language", show, 3)
        return [table, *self.said_of_skipped("by_language", "sentences"), *self.said_of_paper()]
