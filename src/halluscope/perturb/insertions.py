"""The single subword tokens that the searches of Lee et al. 2018 and Raunak et al. 2021 insert, and where."""

import unicodedata
from collections.abc import Mapping

import polars as pl

from halluscope.chance import Chance
from halluscope.config.studies import Insertions, Position
from halluscope.errors import HalluscopeError
from halluscope.tables import Schema

POOLS: Schema = {"pool": pl.String, "token_id": pl.Int64}


def token_pools(counts: Mapping[int, int], texts: Mapping[int, str], study: Insertions, seed: int) -> pl.DataFrame:
    """`counts` are those of the corpus. A mark of punctuation can be in its own pool and in another."""
    size, chance = study.pool_size, Chance(seed, "pools")
    ranked = sorted(chance.shuffled(counts), key=lambda token: -counts[token])  # Most of the rare ones tie.
    needed = size * (3 if {"mid", "rare"} & {*study.pools} else 1)
    if len(ranked) < needed:
        raise HalluscopeError(
            f"the corpus has {len(ranked)} distinct tokens, and the pools need {needed}. "
            "Name a larger `corpus`, or lower `pool_size`."
        )
    pools = {
        "common": ranked[:size],
        "mid": chance.shuffled(ranked[size:-size])[:size],
        "rare": ranked[-size:],
        "punctuation": [token for token in ranked if _is_punctuation(texts[token].strip())],
    }
    chosen = {pool: sorted(Chance(seed, pool).shuffled(pools[pool])[: study.tokens]) for pool in study.pools}
    return pl.DataFrame([(pool, token) for pool, tokens in chosen.items() for token in tokens], POOLS, orient="row")


def place(position: Position, pieces: int, chance: Chance, token: int) -> int | None:
    """How many of a sentence's pieces come before the token. None if it is too short to tell this from another."""
    if position == "middle":
        return 1 + chance.below(pieces - 2, token) if pieces > 2 else None
    index = {"first": 0, "second_to_last": pieces - 1, "last": pieces}[position]
    return index if index > 0 or position == "first" else None


def insertions(sentences: pl.DataFrame, pools: pl.DataFrame, study: Insertions, seed: int) -> pl.DataFrame:
    """A row for each sentence, token and position. `sentences` have their `source` and its number of `pieces`."""
    tokens = pools["token_id"].unique().sort().to_list()
    schema: Schema = {"id": pl.Int64, "token_id": pl.Int64, "position": pl.String, "index": pl.Int32}
    parts = [pl.DataFrame(schema=schema)]
    for line, source, pieces in sentences.select("id", "source", "pieces").rows():
        chance = Chance(seed, "middle", source)
        rows = [
            (line, token, at, place(at, pieces, chance, token))
            for token in tokens
            for at in dict.fromkeys(study.positions)
        ]
        parts.append(pl.DataFrame(rows, schema, orient="row").drop_nulls("index"))
    return pl.concat(parts).join(pools, on="token_id", maintain_order="left_right")


def _is_punctuation(text: str) -> bool:
    return bool(text) and all(unicodedata.category(character).startswith("P") for character in text)
