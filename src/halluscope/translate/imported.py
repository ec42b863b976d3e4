"""Translations made elsewhere, in the same table as our own."""

import polars as pl

from halluscope.checkpoint import Checkpoint
from halluscope.errors import HalluscopeError
from halluscope.inputs import Inputs
from halluscope.settings import Imported
from halluscope.tables import TOKENS, TRANSLATIONS, with_nulls
from halluscope.text import require_line_for_each
lazy from halluscope.translate.codec import Codec, Vocabulary


def import_translations(
    segments: pl.DataFrame, test_set: pl.DataFrame, settings: Imported, scorer: Checkpoint | None
) -> pl.DataFrame:
    """With a scorer, a row also gets the ids that ALTI+ needs, and is skipped if its source is too long for it."""
    inputs, run = Inputs(), settings.run
    lines = pl.Series(inputs.lines(settings.digest), dtype=pl.String)
    path, whole = inputs.locate(settings.digest), test_set["rows"][0]
    if settings.limited and test_set["id"].max() != test_set.height and len(lines) != whole:
        raise HalluscopeError(
            f"{path} could be the first lines of {run.dataset} with or without its bad rows. "
            f"Give a line for each of its {whole} rows, or remove `limit`."
        )
    require_line_for_each(path, len(lines), run, test_set.height, whole)
    texts = test_set.select(
        "id", translation=lines if len(lines) == test_set.height else lines.gather(test_set["id"] - 1)
    )
    rows = with_nulls(segments.join(texts, on="id", maintain_order="left"), TRANSLATIONS).with_columns(
        model=pl.lit(run.model)
    )
    status = pl.when(pl.col("translation").str.strip_chars() == "").then(pl.lit("empty")).otherwise(pl.lit("ok"))
    if scorer and settings.layout:
        codec = Codec(Vocabulary(scorer.folder()), settings.layout)
        sources = codec.source_ids(rows["source"].to_list())
        outputs = codec.output_ids(rows["translation"].to_list())
        tokens = codec.describe(
            sources, [ids if codec.fits(source) else None for source, ids in zip(sources, outputs, strict=True)]
        )
        rows = rows.with_columns(tokens.select(*TOKENS))
        status = pl.when(pl.col("output_ids").is_null()).then(pl.lit("too_long")).otherwise(status)
    return rows.with_columns(status=status)
