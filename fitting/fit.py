"""Fits config/risk.json on FLORES-101 dev, and on faults made in it. No human labels are used."""

import argparse
import random
import re
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from faults import FAULTS, loop
from flores import aligned, judged, pairs, read_flores
from halluscope.files import write_json
from halluscope.languages import Languages
from halluscope.paths import RISK_WEIGHTS
from halluscope.risk.verdicts import unsupported
from halluscope.settings import RiskWeights
from halluscope.words import WORD

SENTENCES, FAULTY_SHARE = 150, 0.1
FALSE_ALARMS, FALSE_MARKS = 0.003, 0.02  # Of the human translations, and of their words


def with_fault(row, texts, rng):
    """The other sentence is the one before, which is often of the same article, or any."""
    code, index = row["direction"].partition("-")[2], row["id"]
    other = texts[code][index - rng.choice([1, rng.randrange(1, len(texts[code]))])]
    word = r"[0-9A-Za-z]+\s*|\S{1,2}\s*" if Languages.built_in()[code].word_length else r"\S+\s*"
    fault = rng.choice(FAULTS)
    before, made, after = map(
        "".join, fault(*(re.findall(word, f"{own} ") for own in (row["translation"], other)), rng)
    )
    return row | {
        "translation": (before + made + after).strip(),
        "fault": fault.__name__,
        "start": len(before),
        "end": len(before + made),
    }


def marks(rows, least):
    """For each word, whether it is marked and whether it was made up."""
    return np.array(
        [
            (marked, row["fault"] is not None and row["start"] <= word.start() < row["end"])
            for row in rows.iter_rows(named=True)
            for word, marked in zip(
                WORD.finditer(row["translation"]),
                unsupported(row["source"], row["translation"], row["word_support"], least),
                strict=True,
            )
        ]
    ).T


def fit(rows):
    """A logistic regression gives the slopes. The intercept then puts a risk of 0.5 at the wanted false alarms."""
    unfitted = RiskWeights(intercept=0, alignment=0, repetition=0, word_support=0)
    rows = judged(rows, unfitted)
    signals, faulty = rows.select("alignment", "repetition").to_numpy(), rows["fault"].is_not_null().to_numpy()
    slopes = LogisticRegression(C=100, max_iter=1000).fit(signals, faulty).coef_[0].round(1)
    intercept = -np.quantile(signals[~faulty] @ slopes, 1 - FALSE_ALARMS)
    least = max(own / 100 for own in range(30, 70) if marks(rows.filter(~faulty), own / 100)[0].mean() <= FALSE_MARKS)
    return RiskWeights(intercept=round(intercept, 2), alignment=slopes[0], repetition=slopes[1], word_support=least)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flores", type=Path, help="the folder flores101_dataset")
    texts, rng = read_flores(parser.parse_args().flores, "dev"), random.Random(0)
    good = pairs(texts, rng.sample(range(len(texts["en"])), SENTENCES))
    faulty = [with_fault(row, texts, rng) for row in good if rng.random() < FAULTY_SHARE]
    rows = aligned(pl.DataFrame(good + faulty, infer_schema_length=None).sort("id", maintain_order=True))
    write_json(RISK_WEIGHTS, weights := fit(rows))
    print(f"{len(texts)} languages, {len(good)} good pairs, {len(faulty)} faulty: {weights}")
    print(judged(rows, weights).group_by("fault").agg(flagged=pl.mean("hallucination")).sort("fault"))
    marked, made = marks(rows.filter(pl.col("fault") != loop.__name__), weights.word_support)
    print(f"Marks in faulty pairs: precision {made[marked].mean():.2f}, recall {marked[made].mean():.2f}")


if __name__ == "__main__":
    main()
