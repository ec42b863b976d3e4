"""`halluscope trace`: look for a run's hallucinations in a training corpus."""

from pathlib import Path

import polars as pl

from halluscope import paths
from halluscope.errors import HalluscopeError, named
from halluscope.provenance import read_provenance
from halluscope.results import Results, find_results
from halluscope.tables import ROW, scan_tables, write_table
from halluscope.traits.tracing import Corpus, trace

MOST_SHOWN = 10


def trace_corpus(folder: Path, study: str | None, corpus: Corpus, most: int, out: Path) -> None:
    if out.suffix != ".parquet":
        raise HalluscopeError(f"the matches are written as Parquet, so {out} needs the suffix .parquet.")
    if missing := [path for path in (corpus.source, corpus.target) if path and not path.exists()]:
        raise HalluscopeError(f"{missing[0]} does not exist.")
    hallucinations = _hallucinations(find_results(folder), study)
    matches, lines = trace(hallucinations, corpus, most)
    write_table(matches.sort("study", *ROW, "line"), dict(matches.schema), out)
    traced = matches.unique(hallucinations.columns).height
    print(f"{traced:,} of {hallucinations.height:,} hallucinations are among the targets of {lines:,} lines.")
    texts = matches.sort("line").unique("translation", keep="first").sort(-pl.col("matches"), "line", "translation")
    for row in texts.head(MOST_SHOWN).iter_rows(named=True):
        print(f"\n{row['model']} {row['direction']} sentence {row['id']}: {row['translation'][:200]!r}")
        source = f", whose source is {row['corpus_source'][:200]!r}" if row["corpus_source"] is not None else ""
        print(f"  matching lines: {row['matches']:,}. The first is line {row['line']:,}{source}")
    print(f"\nUp to {most} pairs for each are in {out.absolute()}.")


def _hallucinations(results: Results, study: str | None) -> pl.DataFrame:
    studies = read_provenance(results.folder / "provenance.json").config.studies
    known = {name: entry for name, entry in studies.items() if entry.kind in ("natural", "perturbation")}
    if study:
        known = {study: named("natural or perturbation study", study, known)}
    if not known:
        raise HalluscopeError(f"{results.folder} has no natural or perturbation study.")
    parts = (
        scan_tables([results.path(paths.SENTENCES, study=name)])
        .filter("hallucination")
        .select(pl.lit(name).alias("study"), *ROW, "source", "translation")
        for name in known
    )
    return pl.concat(parts).unique(maintain_order=True).collect()
