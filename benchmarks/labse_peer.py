"""LaBSE as sentence-transformers gives it for each direction's pairs. As a command, it reads files of translations."""

import sys

import polars as pl
from sentence_transformers import SentenceTransformer

from halluscope.config.schema import Metrics


def load():
    return SentenceTransformer(Metrics().labse, local_files_only=True)


def similarities(model, rows):
    return model.similarity_pairwise(*(model.encode(rows[side].to_list()) for side in ("source", "translation")))


if __name__ == "__main__":
    labse = load()
    for path in sys.argv[1:]:
        similarities(labse, pl.read_parquet(path))
