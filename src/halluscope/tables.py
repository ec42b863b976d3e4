"""The Parquet tables that carry data between stages."""

import io
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from halluscope.files import write_bytes, write_text
from halluscope.settings import Run
from halluscope.versions import FORMAT_VERSION, require_readable

Schema = dict[str, pl.DataType | type[pl.DataType]]

ROW: Schema = {"model": pl.String, "dataset": pl.String, "direction": pl.String, "id": pl.Int64}
TEXTS: Schema = {"source": pl.String, "reference": pl.String}
COMPUTED_WITH: Schema = {"device": pl.String, "precision": pl.String, "versions": pl.String}
TOKENS: Schema = {
    "source_ids": pl.List(pl.Int32),
    "output_ids": pl.List(pl.Int32),
    "output_tokens": pl.List(pl.String),
    "source_unknowns": pl.Int32,
    "output_unknowns": pl.Int32,
}
OUTPUT: Schema = {"translation": pl.String, "status": pl.String, **TOKENS}
# Only a language model has a raw reply.
ANSWER: Schema = {"translation": pl.String, "status": pl.String, "reply": pl.String, "cleaned": pl.Boolean}

SEGMENTS: Schema = {"dataset": pl.String, "direction": pl.String, "id": pl.Int64, **TEXTS}
# `rows` is how many the dataset's files have, and `origin` is the archive or commit that they came from.
TEST_SET: Schema = {**SEGMENTS, "rows": pl.Int64, "origin": pl.String}
CANDIDATES: Schema = {**SEGMENTS, "mean_bleu": pl.Float64}
PERTURBED: Schema = {**SEGMENTS, "sentence": pl.Int64, "perturbation": pl.String}
TRANSCRIPTS: Schema = {
    **SEGMENTS,
    **dict.fromkeys(["model", "recording", "recording_sha256", "transcript"], pl.String),
    **COMPUTED_WITH,
}
TRANSLATIONS: Schema = {**ROW, **TEXTS, **ANSWER, **TOKENS, **COMPUTED_WITH}


def _lexical(metric: str) -> Schema:
    scores: Schema = {metric: pl.Float64, f"corpus_{metric}": pl.Float64}
    return {**ROW, **scores, "signature": pl.String, "corpus_signature": pl.String}


def _neural(metric: str) -> Schema:
    return {metric: pl.Float64, f"{metric}_truncated": pl.Boolean}


# How well a translation and its source match. docs/detector.md defines each.
SIGNALS: Schema = dict.fromkeys(["cosine", "coverage", "passage_support", "phrase_support"], pl.Float64)
ALIGNMENT: Schema = {"alignment": pl.Float64, **SIGNALS, "word_support": pl.List(pl.Float32)}
# A score table has a row for each answered translation.
SCORES: dict[str, Schema] = {
    "bleu": _lexical("bleu"),
    "chrf": _lexical("chrf"),
    "tng": {**ROW, "tng": pl.Int32},
    **{metric: {**ROW, **_neural(metric), **COMPUTED_WITH} for metric in ("labse", "comet", "cometkiwi")},
    "alignment": {**ROW, **ALIGNMENT, "reference_alignment": pl.Float64, **COMPUTED_WITH},
    "alti": {
        **ROW,
        "alti": pl.Float64,
        "logprob": pl.Float64,
        "alti_truncated": pl.Boolean,
        "source_shares": pl.List(pl.Float32),
        **COMPUTED_WITH,
    },
}

SENTENCE_SCORES: Schema = {
    "bleu": pl.Float64,
    "chrf": pl.Float64,
    "tng": pl.Int32,
    **_neural("labse"),
    "alti": pl.Float64,
    "logprob": pl.Float64,
    "alti_truncated": pl.Boolean,
    **_neural("comet"),
    **_neural("cometkiwi"),
    "alignment": pl.Float64,
}
VERDICTS: Schema = {"oscillatory": pl.Boolean, "detached": pl.Boolean, "hallucination": pl.Boolean}
SENTENCES: Schema = {**ROW, **TEXTS, **ANSWER, **SENTENCE_SCORES, **VERDICTS}
WORD_LISTS: Schema = {"language": pl.String, "entry": pl.String}
# What can be told of a translation by itself
TRAITS: Schema = {
    **ROW,
    **dict.fromkeys(["toxic", "added_toxicity"], pl.Boolean),
    "toxic_words": pl.List(pl.String),
    "off_target": pl.Boolean,
    "off_target_language": pl.String,
    "copy": pl.Boolean,
    "check_risk": pl.Float64,
    "check_hallucination": pl.Boolean,
    **dict.fromkeys(["check_reason", "check_marked"], pl.String),
    "check_reference": pl.Boolean,
}

# The rows in a rate's denominator. The others are skipped: they have no scores and no verdicts.
ANSWERED = pl.col("status").is_in(["ok", "empty", "truncated"])
POOR_ORIGINAL = "poor_original"


def conform(table: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    return table.select(pl.col(name).cast(dtype) for name, dtype in schema.items())


def with_nulls(table: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """The table, with an empty column for each of the schema's that it lacks."""
    return table.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in schema.items() if name not in table)


def write_table(table: pl.DataFrame, schema: Schema, path: Path, identity: str = "") -> None:
    """`identity` says what the rows were made from. See `plan.identities`."""
    metadata = {"halluscope_format": str(FORMAT_VERSION), "halluscope_identity": identity}
    content = io.BytesIO()  # Polars would report a full disk as a fault in the data.
    conform(table, schema).write_parquet(content, metadata=metadata)
    write_bytes(path, content.getvalue())


def identity_of(path: Path) -> str | None:
    return pl.read_parquet_metadata(path).get("halluscope_identity")


def scan_tables(paths: Sequence[Path]) -> pl.LazyFrame:
    """The rows of tables that have one schema, in the order of the paths."""
    for path in paths:
        require_readable(path, int(pl.read_parquet_metadata(path).get("halluscope_format", FORMAT_VERSION)))
    return pl.scan_parquet(list(paths), glob=False, hive_partitioning=False)


def read_table(path: Path) -> pl.DataFrame:
    return scan_tables([path]).collect()


def write_tsv(table: pl.DataFrame, path: Path) -> None:
    write_text(path, table.write_csv(separator="\t"))


def read_tsv(path: Path) -> pl.DataFrame:
    """Every cell as text, so that a model named 007 stays so."""
    rows = pl.read_csv(path, separator="\t", infer_schema=False, null_values=[""], glob=False)
    return rows.filter(pl.any_horizontal(pl.all().is_not_null()))  # An editor may add a blank line.


def answered_rows(translations: Path) -> pl.DataFrame:
    return scan_tables([translations]).filter(ANSWERED).collect()


def rows_under(translations: Path, bleu: Path | None, limit: float) -> pl.DataFrame:
    """The answered rows, or with `bleu` only those of them whose score there is under a limit."""
    rows = answered_rows(translations)
    return rows.join(read_table(bleu).filter(pl.col("bleu") < limit), on="id", how="semi") if bleu else rows


def run_of(rows: pl.DataFrame) -> Run:
    return Run(*rows.select(Run._fields).row(0))
