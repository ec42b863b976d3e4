"""Checked downloads. A file is in its place only once it is whole and has passed its check."""

import shutil
from pathlib import Path

import pooch
from sentencepiece import SentencePieceProcessor

from halluscope.errors import HalluscopeError, cause
from halluscope.files import atomic
from halluscope.inputs import Inputs
from halluscope.settings import Pieces

TIMEOUT_SECONDS = 60


def download(url: str, sha256: str | None, path: Path) -> None:
    print(f"Downloading {url}", flush=True)
    pooch.get_logger().setLevel("ERROR")
    with atomic(path) as partial:
        try:
            downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
            pooch.retrieve(url, sha256, partial.name, partial.parent, downloader=downloader)
        except (OSError, ValueError) as error:
            raise HalluscopeError(
                f"could not download {url}: {cause(error).replace(partial.name, path.name)} "
                "Run again, or name a copy on disk in the config."
            ) from None


def fetch_pieces(pieces: Pieces, path: Path) -> None:
    """Put BLEU's SentencePiece model among the results. No checksum is published, so it must load."""
    with atomic(path) as partial:
        if pieces.url:
            source = pieces.url
            download(source, None, partial)
        else:
            source = str(Inputs().locate(str(pieces.digest)))
            shutil.copyfile(source, partial)
        try:
            SentencePieceProcessor(model_file=str(partial))
        except (OSError, RuntimeError):
            raise HalluscopeError(f"{source} is not a whole SentencePiece model.") from None
