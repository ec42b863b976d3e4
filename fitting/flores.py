"""FLORES-101's human translations, in the languages that LaBSE covers, as the detector sees them."""

import polars as pl
import torch
from tqdm import tqdm

from halluscope.config.schema import Metrics
from halluscope.fetch.models import encoder_folder
from halluscope.fetch.word_lists import load_word_lists
from halluscope.hardware import Hardware
from halluscope.languages import Languages, covers
from halluscope.risk.alignment import Aligner
from halluscope.risk.verdicts import judge
from halluscope.text import split_lines
from halluscope.words import composed

CHUNK_ROWS = 1024


def read_flores(folder, split):
    files = {
        own.code: folder / split / f"{own.flores101}.{split}" for own in Languages.built_in() if covers("labse", [own])
    }
    return {
        code: composed(pl.Series(split_lines(path.read_bytes(), path))).to_list()
        for code, path in files.items()
        if path.exists()
    }


def pairs(texts, sentences):
    """Into and out of English. A sentence's rows are together, so each text is encoded once."""
    directions = [pair for code in texts if code != "en" for pair in (("en", code), (code, "en"))]
    return [
        {
            "direction": f"{source}-{target}",
            "id": index,
            "source": texts[source][index],
            "translation": texts[target][index],
        }
        for index in sentences
        for source, target in directions
    ]


def aligned(rows):
    aligner = Aligner(encoder_folder(Metrics().labse), Hardware(torch.get_num_threads()))
    chunks = tqdm(list(rows.iter_slices(CHUNK_ROWS)))
    return pl.concat(chunk.hstack(aligner.align(chunk["source"], chunk["translation"])) for chunk in chunks)


def judged(rows, weights, toxicity=None):
    languages, lists = Languages.built_in(), load_word_lists(toxicity)
    return pl.concat(
        own.with_columns(judge(own, languages.direction(name), weights, lists))
        for (name,), own in rows.group_by("direction", maintain_order=True)
    )
