"""A corpus's SentencePiece model, which both of its languages share."""

import io
import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
lazy from transformers import MarianTokenizer

from halluscope import paths
from halluscope.errors import HalluscopeError, cause
from halluscope.lab.corpus import read_pairs, shuffled
from halluscope.settings import Training

UNKNOWN, END, PAD = 0, 1, 2
POSITIONS = 1024
MOST_PAIRS, CHUNK_ROWS = 1_000_000, 50_000


def learn_pieces(training: Training) -> bytes:
    """From the whole clean corpus, so that models on its subsets and in either direction have the same pieces."""
    pairs = read_pairs(training.corpus, "-".join(sorted(training.direction.split("-"))))
    pairs = shuffled(pairs, "pieces").head(MOST_PAIRS) if pairs.height > MOST_PAIRS else pairs
    model = io.BytesIO()
    try:
        SentencePieceTrainer.train(
            sentence_iterator=iter(pl.concat([pairs["source"], pairs["reference"]])),
            model_writer=model,
            model_type="bpe",
            vocab_size=training.recipe.vocabulary,
            hard_vocab_limit=False,
            character_coverage=0.9999,
            byte_fallback=True,
            unk_id=UNKNOWN,
            eos_id=END,
            pad_id=PAD,
            bos_id=-1,
            num_threads=1,
            minloglevel=2,
        )
    except RuntimeError as error:
        raise HalluscopeError(
            f"cannot learn {training.recipe.vocabulary} pieces. Raise `vocabulary`. SentencePiece said: {cause(error)}"
        ) from None
    return model.getvalue()


class Pieces:
    def __init__(self, training: Training) -> None:
        self._path, self._training = paths.VOCABULARY.format(key=training.vocabulary), training
        self._model = SentencePieceProcessor(model_file=self._path)
        self.size: int = self._model.get_piece_size()

    def encode(self, texts: pl.Series) -> pl.Series:
        """Without the end token."""
        chunks = (texts.slice(start, CHUNK_ROWS).to_list() for start in range(0, len(texts) or 1, CHUNK_ROWS))
        return pl.concat(
            pl.Series(texts.name, self._model.encode(chunk, num_threads=1), pl.List(pl.Int32)) for chunk in chunks
        )

    def as_written(self, texts: pl.Series) -> pl.Series:
        """As a model would write them: normalised, and with single spaces."""
        return pl.Series(self._model.decode(self.encode(texts).to_list(), num_threads=1), dtype=pl.String)

    def text(self, token: int) -> str:
        return str(self._model.decode([token]))

    def source_counts(self) -> Counter[int]:
        sources = read_pairs(self._training.corpus, self._training.direction)["source"]
        return Counter(dict(self.encode(sources).explode().drop_nulls().value_counts().iter_rows()))

    def save_tokenizer(self, folder: Path) -> None:
        source, target = self._training.direction.split("-")
        with TemporaryDirectory() as scratch:
            listing = Path(scratch, "vocab.json")
            listing.write_text(json.dumps({self._model.id_to_piece(token): token for token in range(self.size)}))
            tokenizer = MarianTokenizer(
                self._path, self._path, str(listing), source_lang=source, target_lang=target, model_max_length=POSITIONS
            )
            tokenizer.save_pretrained(folder)
