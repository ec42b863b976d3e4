"""Alignment as a scorer of the workflow."""

import polars as pl

from halluscope.checkpoint import Checkpoint
from halluscope.hardware import Hardware
from halluscope.resident import resident
from halluscope.store import Store
from halluscope.tables import ALIGNMENT, SCORES, run_of
lazy from halluscope.risk.alignment import Aligner


def score_alignment(rows: pl.DataFrame, encoder: Checkpoint, hardware: Hardware) -> pl.DataFrame:
    """With that of each row's reference, which the models of a direction share through the store."""
    if rows.is_empty():
        return pl.DataFrame(schema=SCORES["alignment"])
    references = stored_alignment(rows.with_columns(translation="reference"), encoder, hardware, "references of ")
    return stored_alignment(rows, encoder, hardware).with_columns(reference_alignment=references["alignment"])


def stored_alignment(rows: pl.DataFrame, encoder: Checkpoint, hardware: Hardware, what: str = "") -> pl.DataFrame:
    def compute(chunk: pl.DataFrame) -> pl.DataFrame:
        aligner = resident(("aligner", encoder.digest, hardware), lambda: Aligner(encoder.folder(), hardware))
        return aligner.align(chunk["source"], chunk["translation"])

    run = run_of(rows)
    return Store("alignment", encoder.digest, "pairs", run.direction, ALIGNMENT).complete(
        rows,
        key=["source", "translation"],
        length=pl.col("source").str.len_chars(),
        compute=compute,
        label=f"alignment {what}{run}",
    )
