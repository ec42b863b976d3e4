"""Checked downloads. A file is in its place only once it is whole and has passed its check."""

import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path

import pooch
from sentencepiece import SentencePieceProcessor

from halluscope.errors import HalluscopeError, cause
from halluscope.files import atomic, is_whole, value_digest, write_bytes
from halluscope.inputs import Inputs
from halluscope.paths import cache
from halluscope.recordings import fleurs_root
from halluscope.settings import Archive, MetricFile, Speech

TIMEOUT_SECONDS = 60
MD5_DIGITS = 32


def download(url: str, checksum: str | None, path: Path) -> None:
    print(f"Downloading {url}", flush=True)
    pooch.get_logger().setLevel("ERROR")
    with atomic(path) as partial:
        try:
            downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
            known = checksum and f"{'md5' if len(checksum) == MD5_DIGITS else 'sha256'}:{checksum}"
            pooch.retrieve(url, known, partial.name, partial.parent, downloader=downloader)
        except (OSError, ValueError) as error:
            raise HalluscopeError(
                f"could not download {url}: {cause(error).replace(partial.name, path.name)} "
                "Run again, or name a copy on disk in the config."
            ) from None


def fetch_archive(archive: Archive) -> Path:
    """Its place in the cache. It is downloaded only if it is not there."""
    path = cache() / "downloads" / f"{archive.checksum}.archive"
    if not path.exists():
        download(archive.url, archive.checksum, path)
    return path


def fetch_recordings(speech: Speech) -> Path:
    """Their folder: the user's own, or that of the archive, which is unpacked once."""
    if not speech.archive:
        return Inputs().locate(str(speech.digest))
    folder = cache() / "downloads" / speech.archive.checksum
    if not is_whole(folder):
        archive = fetch_archive(speech.archive)
        shutil.rmtree(folder, ignore_errors=True)
        try:
            with atomic(folder) as partial, tarfile.open(archive) as members:
                members.extractall(partial, filter="data")
        except (tarfile.TarError, EOFError) as error:
            raise HalluscopeError(f"cannot unpack {archive}: {cause(error)}") from None
    return fleurs_root(folder)


def fetch_metric_file(file: MetricFile, check: Callable[[Path, object], object]) -> Path:
    """No checksum is published for these, so a download is kept only if it passes a check of its content."""
    if not file.url:
        check(copy := Inputs().locate(str(file.digest)), copy)
    elif not (copy := cache() / "downloads" / value_digest(file)[:24]).exists():
        with atomic(copy) as partial:
            download(file.url, None, partial)
            check(partial, file.url)
    return copy


def fetch_pieces(pieces: MetricFile, path: Path) -> None:
    """Put BLEU's SentencePiece model among the results."""
    write_bytes(path, fetch_metric_file(pieces, _require_loadable).read_bytes())


def _require_loadable(path: Path, source: object) -> None:
    try:
        SentencePieceProcessor(model_file=str(path))
    except OSError, RuntimeError:
        raise HalluscopeError(f"{source} is not a whole SentencePiece model.") from None
