"""LaBSE as sentence-transformers gives it for each direction's pairs. As a command, it reads files of translations."""

import sys

import polars as pl
from sentence_transformers import SentenceTransformer

from halluscope.config.schema import Metrics


def load():
    return SentenceTransformer(Metrics().labse, local_files_only=True)


def similarities(model, rows):
    size = 32 if model.device.type == "cpu" else 256
    sides = (model.encode(rows[side].to_list(), batch_size=size) for side in ("source", "translation"))
    return model.similarity_pairwise(*sides)


if __name__ == "__main__":
    labse = load()
    for path in sys.argv[1:]:
        similarities(labse, pl.read_parquet(path))
