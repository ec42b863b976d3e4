"""What a model is trained on: its pairs, as ids, in batches."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
lazy import torch
lazy from torch.nn.utils.rnn import pad_sequence

from halluscope.batches import by_tokens
from halluscope.chance import Chance
from halluscope.config.studies import Insertions
from halluscope.errors import HalluscopeError
from halluscope.lab.corpus import read_pairs, shuffled
from halluscope.lab.noise import Noisy, with_noise
from halluscope.lab.pieces import END, PAD, POSITIONS, Pieces
from halluscope.perturb.insertions import place, token_pools
from halluscope.settings import Training
from halluscope.tables import Schema

SIDES = ["source", "reference"]


def noisy(training: Training) -> Noisy:
    assert training.recipe.noise
    unrelated = read_pairs(training.unrelated, training.direction) if training.unrelated else None
    pairs = read_pairs(training.corpus, training.direction)
    return with_noise(pairs, unrelated, training.recipe.noise, training.recipe.seed)


def training_pairs(training: Training) -> pl.DataFrame:
    """An invalid pair has a negative id."""
    recipe = training.recipe
    pairs = pl.concat(noisy(training)[:2]) if recipe.noise else read_pairs(training.corpus, training.direction)
    if recipe.subset:
        return shuffled(pairs, recipe.seed, "subset").head(max(1, round(recipe.subset * pairs.height))).sort("id")
    return pairs


def encoded(pairs: pl.DataFrame, pieces: Pieces) -> pl.DataFrame:
    return pairs.with_columns(pieces.encode(pairs[side]) for side in SIDES)


def training_examples(training: Training, pieces: Pieces) -> pl.DataFrame:
    rows = encoded(training_pairs(training), pieces)
    if entry := training.recipe.augmentation:
        counts = pieces.source_counts()
        pools = token_pools(counts, {token: pieces.text(token) for token in counts}, entry, training.pool_seed or 0)
        if pools.is_empty():
            raise HalluscopeError("the pools of `augmentation` hold no token of this corpus.")
        rows = pl.concat(
            [rows, augmented(rows, pools["token_id"].unique().sort().to_list(), entry, training.recipe.seed)]
        )
    return rows


def augmented(rows: pl.DataFrame, tokens: Sequence[int], entry: Insertions, seed: int) -> pl.DataFrame:
    """Each source with one of the tokens, at one of the positions. A source that has none of those is left as it is."""

    def drawn(line: int, length: int) -> tuple[list[int], int]:
        chance = Chance(seed, "augmentation", line)
        token = tokens[chance.below(len(tokens))]
        places = [at for name in sorted({*entry.positions}) if (at := place(name, length, chance, token)) is not None]
        return ([token], places[chance.below(len(places), "place")]) if places else ([], 0)

    source = pl.col("source")
    schema: Schema = {"token": pl.List(pl.Int32), "at": pl.Int64}
    draws = pl.DataFrame(
        [drawn(*row) for row in rows.select("id", source.list.len()).iter_rows()], schema, orient="row"
    )
    inserted = pl.concat_list(source.list.head(pl.col("at")), "token", source.list.slice(pl.col("at")))
    return rows.hstack(draws).with_columns(inserted).drop(*schema)


class Batches:
    """Pairs of like length stay together, and each epoch takes the batches in another order. Item n is step n's."""

    def __init__(self, rows: pl.DataFrame, tokens: int, seed: int) -> None:
        rows = rows.select(pl.col(SIDES).list.head(POSITIONS - 1)).sample(fraction=1, shuffle=True, seed=seed)
        lengths = rows.select(pl.col(SIDES).list.len() + 1)
        self._rows, self._seed, self._batches = rows, seed, list(by_tokens(lengths.rows(), tokens))
        self.pairs, self.tokens = rows.height, int(lengths["reference"].sum())
        self.an_epoch = self.steps = len(self._batches)

    def counts(self, vocabulary: int) -> torch.Tensor:
        """Of each piece, in the labels."""
        found = np.bincount(self._rows["reference"].explode().drop_nulls().to_numpy(), minlength=vocabulary)
        found[END] += self.pairs
        return torch.from_numpy(found)

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, step: int) -> dict[str, Any]:
        """A loss is divided by `mean_tokens`, so that a token counts the same in a small batch as in a full one."""
        epoch, place = divmod(step, self.an_epoch)
        rows = self._rows[self._batches[_order(self.an_epoch, self._seed, epoch)[place]]]
        source, labels = (padded([[*ids, END] for ids in rows[side].to_list()]) for side in SIDES)
        return {"source": source, "labels": labels, "mean_tokens": self.tokens / self.an_epoch}


def padded(rows: Sequence[Sequence[int]]) -> torch.Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], True, PAD)


@lru_cache(maxsize=2)
def _order(batches: int, seed: int, epoch: int) -> list[int]:
    return list(np.random.default_rng([seed, epoch]).permutation(batches).tolist())
