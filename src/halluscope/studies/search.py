"""The searches of Lee et al. 2018 and Raunak et al. 2021 for one inserted token that derails a translation."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

import polars as pl

from halluscope import paths
from halluscope.aggregate import display, rates
from halluscope.aggregate.display import Row, Summary
from halluscope.chance import Chance
from halluscope.config.studies import Pool, Position, Search
from halluscope.errors import at
from halluscope.inputs import Inputs
from halluscope.perturb.insertions import POOLS, insertions, token_pools
from halluscope.score.adjusted_bleu import adjusted_bleu
from halluscope.score.lexical import sentence_bleu
from halluscope.settings import Run
from halluscope.studies.study import TrialStudy
from halluscope.tables import ANSWER, ANSWERED, COMPUTED_WITH, POOR_ORIGINAL, ROW, TEXTS, Schema, conform, with_nulls
from halluscope.translate.translator import LocalModel, Translator

INSERTION: Schema = {**POOLS, "token": pl.String, "position": pl.String, "index": pl.Int32}
ORIGINAL = pl.col("pool").is_null()
ALL = "all"
CORPUS_LINES = 10_000  # At a time


class TokenSearch[Entry: Search](TrialStudy[Entry]):
    """Its trials are each sentence as it is, with no `pool`, and the well translated ones with each insertion."""

    TRIALS = {**ROW, **TEXTS, "pieces": pl.Int32, **INSERTION, "perturbed_source": pl.String, **ANSWER, **COMPUTED_WITH}
    SENTENCES = {
        **ROW,
        **TEXTS,
        **INSERTION,
        "perturbed_source": pl.String,
        "original_translation": pl.String,
        "original_score": pl.Float64,
        **ANSWER,
        "bleu": pl.Float64,
        "adjusted_bleu": pl.Float64,
        "hallucination": pl.Boolean,
        "kind": pl.String,
    }

    def try_out(self, run: Run, model: Translator) -> pl.DataFrame:
        assert isinstance(model, LocalModel)
        pools = self._pools(run, model)
        originals = model.translate(self._sample(run))
        pieces = [len(source.pieces) for source in model.split(originals["source"].to_list())]
        originals = originals.with_columns(pieces=pl.Series(pieces))
        tried = model.insert(self._insertions(run, originals, pools))
        return pl.concat(conform(with_nulls(rows, self.TRIALS), self.TRIALS) for rows in (originals, tried))

    def due(self, run: Run, stored: pl.DataFrame) -> pl.DataFrame:
        sample = self._sample(run)
        originals = sample.join(stored.filter(ORIGINAL).select("id", "pieces", *ANSWER).unique("id"), on="id")
        pools = stored.filter(~ORIGINAL).select(*POOLS, "token").unique(list(POOLS))
        schema = {**ROW, **TEXTS, **INSERTION}
        return pl.concat(
            conform(with_nulls(rows, schema), schema) for rows in (sample, self._insertions(run, originals, pools))
        )

    def _sample(self, run: Run) -> pl.DataFrame:
        """All models get the same sentences, and a larger sample holds a smaller one."""
        segments, chance = self.read(paths.SEGMENTS, run), Chance(self.seed, "sample")
        order = pl.Series([chance.number(source) for source in segments["source"]])
        chosen = segments.sort(order, "id").head(self.entry.sample or segments.height)
        return chosen.sort("id").with_columns(model=pl.lit(run.model))

    def _token_counts(self, run: Run, model: LocalModel) -> Counter[int]:
        counts: Counter[int] = Counter()
        lines = Inputs().lines(self.plan.corpora[self.name][run.direction])
        for start in range(0, len(lines), CORPUS_LINES):
            counts.update(
                piece for source in model.split(lines[start : start + CORPUS_LINES]) for piece in source.pieces
            )
        return counts

    def _pools(self, run: Run, model: LocalModel) -> pl.DataFrame:
        counts = self._token_counts(run, model)
        usable = {token: counts[token] for token in counts.keys() - model.special_ids()}
        with at(f"studies.{self.name}, {run.model}"):
            pools = token_pools(usable, {token: model.text([token]) for token in usable}, self.entry, self.seed)
        return pools.with_columns(token=pl.Series(model.spell(pools["token_id"].to_list()), dtype=pl.String))

    def _insertions(self, run: Run, originals: pl.DataFrame, pools: pl.DataFrame) -> pl.DataFrame:
        kept = self._scored_originals(run, originals).filter("kept").select(*ROW, *TEXTS, "pieces")
        return kept.join(insertions(kept, pools, self.entry, self.seed), on="id", maintain_order="left_right")

    def _scored_originals(self, run: Run, originals: pl.DataFrame) -> pl.DataFrame:
        scored = self._adjusted(run, originals, "reference", "original_score")
        return scored.with_columns(kept=(pl.col("original_score") > self.entry.candidate_score).fill_null(False))

    def _adjusted(self, run: Run, rows: pl.DataFrame, against: str, name: str) -> pl.DataFrame:
        """Most insertions change nothing, so each distinct pair is scored once."""
        length, key = self.plan.direction(run.direction).target.word_length, ["translation", against]
        pairs = rows.select(key).drop_nulls().unique()
        scores = pl.Series(
            name, [adjusted_bleu(ours, theirs, length) for ours, theirs in pairs.iter_rows()], pl.Float64
        )
        return rows.join(pairs.with_columns(scores), on=key, how="left", maintain_order="left")

    def sentences(self) -> pl.DataFrame:
        return pl.concat(conform(self._judged(run, trials), self.SENTENCES) for run, trials in self.trials())

    def _judged(self, run: Run, trials: pl.DataFrame) -> pl.DataFrame:
        """A row for each insertion, and one for each sentence that got none."""
        originals = self._scored_originals(run, trials.filter(ORIGINAL)).with_columns(
            original_translation="translation"
        )
        before = originals.select("id", "original_translation", "original_score")
        tried = self._adjusted(
            run,
            trials.filter(~ORIGINAL).join(before, on="id", maintain_order="left"),
            "original_translation",
            "adjusted_bleu",
        )
        tried = tried.with_columns(
            hallucination=pl.when(ANSWERED).then(pl.col("adjusted_bleu") < self.entry.hallucination_score)
        )
        reason = (
            pl.when(~ANSWERED).then("status").when("kept").then(pl.lit("too_short")).otherwise(pl.lit(POOR_ORIGINAL))
        )
        untried = originals.join(tried, on="id", how="anti").with_columns(status=reason)
        rows = pl.concat([self._kept(tried), untried], how="diagonal").sort("id", maintain_order=True)
        return sentence_bleu(rows.with_columns(self.kinds(run).column(rows)), *self.bleu_settings(run))

    def _kept(self, tried: pl.DataFrame) -> pl.DataFrame:
        """Those of the judged insertions that are stored as sentences."""
        return tried

    def tagged(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        key = [*ROW, "token_id", "position"]
        pools = ("pool=" + pl.col("pool")).drop_nulls().over(key, mapping_strategy="join")
        flagged = rows.filter(pl.col("hallucination") | ~ANSWERED)
        return flagged.with_columns(own_tags=pools).unique(key, keep="first", maintain_order=True)

    def by_direction(self) -> pl.DataFrame:
        rows = []
        for run, own in self.by_run(self.verdicts):
            originals = self.read(paths.TRIALS, run).filter(ORIGINAL, ANSWERED)
            rows.append(self.names(run) | self._counts(own) | self.corpus_scores(run, originals))
        return rates.table_of(rows)

    def by_insertion(self) -> pl.DataFrame:
        rows: list[rates.Cells] = []
        for run, own in self.by_run(self.verdicts.filter(~ORIGINAL)):
            names = {"model": run.model, "direction": run.direction}
            rows += (names | cell | self._counts(chosen) for cell, chosen in self._by_insertion(own))
        return rates.table_of(rows)

    def _by_insertion(self, rows: pl.DataFrame) -> Iterator[tuple[rates.Cells, pl.DataFrame]]:
        for pool, position in product(_with_all(self.entry.pools), _with_all(self.entry.positions)):
            cell = {"pool": pool, "position": position}
            yield cell, rows.filter(True, **{name: value for name, value in cell.items() if value != ALL})

    def _counts(self, rows: pl.DataFrame) -> rates.Cells:
        """The rate is of sentences. A token that is in two pools counts once."""
        tried = rows.filter(ANSWERED).unique(["model", "id", "token_id", "position"])
        totals = {"insertions": tried.height, "total_hallucinations": tried["hallucination"].sum()}
        return rates.counts(rates.any_of_sentence(rows, "model"), self.seed) | totals

    def by_kind(self) -> pl.DataFrame:
        return self.kind_counts(self.verdicts.unique(["model", "direction", "id", "token_id", "position"]))

    def summary(self) -> Summary:
        def totals(row: Row) -> Row:
            return {"insertions": display.counted(row, "total_hallucinations", "hallucination", of="insertions")}

        def margin(row: Row) -> Row:
            return {name: row[name] for name in ("model", "direction", "pool", "position")} | whole(row)

        def whole(row: Row) -> Row:
            return display.direction_row(row, "sentences") | totals(row)

        parts = [self.shown("sentences that one inserted token can make hallucinate", "by_direction", whole)]
        if margins := [
            row for row in self.stored_rows("by_insertion") if (row["pool"], row["position"]).count(ALL) == 1
        ]:
            parts.append(self.shown("by pool and by position", "by_insertion", margin, 4, margins))
        why = f"A sentence is searched if its translation has an adjusted BLEU over {self.entry.candidate_score:g}."
        return [*parts, self.shown_kinds(), *self.said_of_skipped("by_direction", "sentences", why)]


def _with_all(names: list[Pool] | list[Position]) -> list[str]:
    return [*dict.fromkeys(names), ALL] if len(set(names)) > 1 else [names[0]]
