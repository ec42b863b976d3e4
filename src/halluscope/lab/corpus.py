"""A corpus as one table: a pair's `split`, its `id`, which is its line there, and a column for each language."""

from pathlib import Path

import polars as pl

from halluscope import paths
from halluscope.chance import Chance
from halluscope.errors import HalluscopeError
from halluscope.files import file_digest
from halluscope.lab.downloads import read_splits
from halluscope.settings import Bitext, Parallel
from halluscope.tables import Schema, scan_tables, write_table

MOST_BYTES = 1000  # A text has no more pieces than bytes, so it fits a model's positions.
IWSLT_VALIDATES_EVERY = 23


def write_corpus(corpus: Bitext, path: Path) -> None:
    columns = [f"text_{code}" for code in corpus.languages]
    splits = {
        name: pl.DataFrame(sides, dict.fromkeys(columns, pl.String), orient="col").with_row_index("id", offset=1)
        for name, sides in read_splits(corpus).items()
    }
    read = splits["train"].height
    splits["train"] = splits["train"].filter(_is_usable(corpus, columns))
    print(f"{corpus.kind}: {read - splits['train'].height:,} of {read:,} training pairs are dropped for their length")
    if "validation" not in splits:
        held = pl.int_range(1, pl.len() + 1) % IWSLT_VALIDATES_EVERY == 0
        splits |= {"train": splits["train"].filter(~held), "validation": splits["train"].filter(held)}
    splits["train"] = splits["train"].head(corpus.training_limit or read)
    if empty := [name for name, rows in splits.items() if rows.is_empty()]:
        raise HalluscopeError(
            f"no pair is left in the corpus's {empty[0]} set. Check its files, `longest` and `ratio`."
        )
    texts = pl.col(columns).str.strip_chars()
    rows = pl.concat(rows.with_columns(split=pl.lit(name)) for name, rows in splits.items())
    schema: Schema = {"split": pl.String, "id": pl.Int64, **dict.fromkeys(columns, pl.String)}
    rows = rows.with_columns(texts.str.to_lowercase() if corpus.lowercase else texts)
    write_table(rows, schema, path)


def _is_usable(corpus: Bitext, columns: list[str]) -> pl.Expr:
    words = [pl.col(name).str.count_matches(r"\S+") for name in columns]
    fewest, most = pl.min_horizontal(words), pl.max_horizontal(words)
    usable = (fewest > 0) & pl.all_horizontal(pl.col(columns).str.normalize("NFKC").str.len_bytes() <= MOST_BYTES)
    usable &= most <= corpus.longest if corpus.longest else True
    return usable & (most <= corpus.ratio * fewest if corpus.ratio else True)


def read_pairs(key: str, direction: str, split: str = "train") -> pl.DataFrame:
    source, target = direction.split("-")
    rows = scan_tables([Path(paths.BITEXT.format(key=key))]).filter(split=split)
    return rows.select("id", source=f"text_{source}", reference=f"text_{target}").collect()


def corpus_segments(parallel: Parallel) -> pl.DataFrame:
    key, split, _ = parallel.sources[0].split()
    rows, origin = read_pairs(key, parallel.direction, split), file_digest(Path(paths.BITEXT.format(key=key)))
    names = {"dataset": parallel.dataset, "direction": parallel.direction, "origin": origin}
    return rows.head(parallel.limit or rows.height).with_columns(
        rows=rows.height, **{name: pl.lit(value) for name, value in names.items()}
    )


def shuffled(rows: pl.DataFrame, *seed: object) -> pl.DataFrame:
    """Two rows keep their order when others come or go, so a larger sample holds a smaller one."""
    return rows.sort(pl.Series(map(Chance(*seed).number, rows["id"]), dtype=pl.Float64), maintain_order=True)
