"""How many of the human translations in FLORES-101 devtest the detector flags. Nothing was fitted on them."""

import argparse
from pathlib import Path

import polars as pl

from flores import aligned, judged, pairs, read_flores
from halluscope.plan.metrics import risk_weights
from halluscope.risk.verdicts import REASONS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flores", type=Path, help="the folder flores101_dataset")
    parser.add_argument("--every", type=int, default=1, help="take one sentence in so many")
    parser.add_argument("--toxicity", help="the Toxicity-200 lists")
    options = parser.parse_args()
    texts = read_flores(options.flores, "devtest")
    rows = aligned(pl.DataFrame(pairs(texts, range(0, len(texts["en"]), options.every))))
    rows = judged(rows, risk_weights(), options.toxicity)
    shares = (pl.col("hallucination", *REASONS).mean() * 100).round(3)
    print(f"Per cent of {rows.height:,} pairs, between English and {len(texts) - 1} languages", rows.select(shares))
    language = pl.col("direction").str.replace("^en-|-en$", "")
    print(rows.group_by(language=language).agg(shares).sort("hallucination", descending=True).head())


if __name__ == "__main__":
    main()
