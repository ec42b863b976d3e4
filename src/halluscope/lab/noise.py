"""The invalid pairs of Raunak et al. 2021, in four patterns."""

from typing import NamedTuple

import polars as pl

from halluscope.config.training import CorpusNoise
from halluscope.errors import HalluscopeError
from halluscope.lab.corpus import shuffled

PAPERS_SHARE = 21_000 / 160_000


class Noisy(NamedTuple):
    clean: pl.DataFrame
    added: pl.DataFrame
    probes: pl.DataFrame
    """Each `source` with its valid `reference`, and with an unrelated `invalid_reference`."""
    drawn: pl.DataFrame
    """The valid pairs that any pattern takes a sentence from."""


def with_noise(pairs: pl.DataFrame, unrelated: pl.DataFrame | None, noise: CorpusNoise, seed: int) -> Noisy:
    """One seed gives every pattern the same clean pairs and probes. No sentence of the noise is in a clean pair."""
    few, copies = noise.sentences, noise.copies or _scaled_copies(pairs.height, noise.sentences, unrelated is None)
    if unrelated is None:
        pool = pairs.filter(pl.col("source").is_unique(), pl.col("reference").is_unique())
    else:
        pool = unrelated.filter(pl.col("source").is_first_distinct(), pl.col("reference").is_first_distinct())
        pool = pool.join(pairs, on="source", how="anti", maintain_order="left").join(
            pairs, on="reference", how="anti", maintain_order="left"
        )
    if pool.height <= (needed := few * (2 + copies)):
        raise HalluscopeError(
            f"the noise needs over {needed:,} pairs whose sentences are in no other, and there are {pool.height:,}. "
            "Lower `sentences` or `copies`, or name a larger corpus as `unrelated`."
        )
    pool = shuffled(pool, seed, "noise").head(needed)
    probes = pool[:few].with_columns(invalid_reference=pool["reference"][few : 2 * few])
    unique, repeated = pool[2 * few :], pl.concat([probes] * copies)
    sources = {"U": unique["source"], "R": repeated["source"]}
    # Each unique target is that of the next source, so none is a translation of its own.
    targets = {"U": pl.concat([unique["reference"][1:], unique["reference"][:1]]), "R": repeated["invalid_reference"]}
    added = pairs.clear()
    if noise.pattern != "none":
        source, target = noise.pattern.split("-")
        added = pl.select(id=-pl.int_range(1, unique.height + 1), source=sources[source], reference=targets[target])
    clean = pairs if unrelated is not None else pairs.join(pool, on="id", how="anti", maintain_order="left")
    return Noisy(clean, added, probes, pool)


def _scaled_copies(pairs: int, sentences: int, held_out: bool) -> int:
    clean = (pairs - 2 * sentences) / (1 + PAPERS_SHARE) if held_out else pairs
    return max(2, round(PAPERS_SHARE * clean / sentences))
