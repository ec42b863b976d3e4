"""LaBSE as sentence-transformers gives it for each direction's pairs. As a command: ENCODER TRANSLATIONS..."""

import sys

import polars as pl
from sentence_transformers import SentenceTransformer


def load(encoder):
    return SentenceTransformer(encoder, local_files_only=True)


def similarities(model, rows):
    size = 32 if model.device.type == "cpu" else 256
    sides = (model.encode(rows[side].to_list(), batch_size=size) for side in ("source", "translation"))
    return model.similarity_pairwise(*sides)


if __name__ == "__main__":
    labse = load(sys.argv[1])
    for path in sys.argv[2:]:
        similarities(labse, pl.read_parquet(path))
