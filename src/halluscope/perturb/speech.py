"""Transcribes the candidates' recordings with Whisper. No model is loaded if the store has them all."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import soundfile
import soxr
from numpy.typing import NDArray
lazy from transformers import AutoProcessor

from halluscope.checkpoint import Checkpoint
from halluscope.errors import HalluscopeError, cause
from halluscope.files import file_digest
from halluscope.hardware import Hardware
from halluscope.recordings import match_recordings
from halluscope.resident import resident
from halluscope.settings import Speech
from halluscope.store import Store, computed_with
from halluscope.tables import TRANSCRIPTS, with_nulls
lazy from halluscope.pretrained import load_model, loading, torch_device

MOST_SECONDS = 120
BATCH = 16
WHISPER_CODES = {"jv": "jw", "zho_Hant": "zh"}


def check_recordings(segments: pl.DataFrame, speech: Speech, folder: Path, recogniser: Path) -> int:
    """How many sources have a recording. Each must be audio that can be read, in a language that the model hears."""
    _language_options(recogniser, speech.language)
    found = match_recordings(speech.layout, folder, dict(segments.select("id", "source").rows()), speech.take)
    if not found:
        raise HalluscopeError(f"{folder} has a recording of none of the {segments.height} sources.")
    for name in found.values():
        if (seconds := _opened(folder / name, soundfile.info).duration) > MOST_SECONDS:
            raise HalluscopeError(
                f"{folder / name} lasts {seconds:.0f} seconds, and a sentence may take {MOST_SECONDS}."
            )
    return len(found)


def transcribe(
    candidates: pl.DataFrame, speech: Speech, folder: Path, checkpoint: Checkpoint, hardware: Hardware
) -> pl.DataFrame:
    """A row for each candidate. One that has no recording has no transcript."""
    found = match_recordings(speech.layout, folder, dict(candidates.select("id", "source").rows()), speech.take)
    files = [(line, name, file_digest(folder / name), (folder / name).stat().st_size) for line, name in found.items()]
    schema = {"id": pl.Int64, "recording": pl.String, "recording_sha256": pl.String, "size": pl.Int64}

    def hear(chunk: pl.DataFrame) -> pl.DataFrame:
        key = "whisper", checkpoint.digest, speech.language, hardware
        whisper = resident(key, lambda: Whisper(checkpoint.folder(), speech.language, hardware))
        return whisper.transcribe([folder / name for name in chunk["recording"]])

    heard = Store("transcribe", checkpoint.digest, "greedy", speech.language, {"transcript": pl.String}).complete(
        pl.DataFrame(files, schema, orient="row"),
        key=["recording_sha256"],
        length=pl.col("size"),
        compute=hear,
        label=f"transcribe {speech.language}",
        chunk_rows=4 * BATCH,
    )
    rows = candidates.join(heard, on="id", how="left", maintain_order="left")
    return with_nulls(rows.with_columns(model=pl.lit(checkpoint.hub or checkpoint.digest[:12])), TRANSCRIPTS)


class Whisper:
    def __init__(self, folder: Path, language: str, hardware: Hardware) -> None:
        self._options = _language_options(folder, language)
        self._model = load_model(folder, "float32", "AutoModelForSpeechSeq2Seq").to(torch_device(hardware))
        with loading(folder):
            self._processor = AutoProcessor.from_pretrained(folder)

    def transcribe(self, paths: Sequence[Path]) -> pl.DataFrame:
        extractor = self._processor.feature_extractor
        sounds = [_sound(path, extractor.sampling_rate) for path in paths]
        short = [sound for sound in sounds if len(sound) <= extractor.n_samples]
        texts = (
            text for start in range(0, len(short), BATCH) for text in self._hear(short[start : start + BATCH], False)
        )
        # Whisper hears 30 seconds at once. A longer recording is walked through alone, and not cut.
        heard = [next(texts) if len(sound) <= extractor.n_samples else self._hear([sound], True)[0] for sound in sounds]
        used = computed_with(self._model.device.type, "float32", "torch", "transformers")
        return pl.DataFrame({"transcript": [" ".join(text.split()) for text in heard]}).with_columns(**used)

    def _hear(self, sounds: list[NDArray[np.float32]], long: bool) -> list[str]:
        extractor = self._processor.feature_extractor
        features = extractor(
            sounds,
            sampling_rate=extractor.sampling_rate,
            truncation=False,
            padding="longest" if long else "max_length",
            return_attention_mask=True,
            return_tensors="pt",
        ).to(self._model.device)
        ids = self._model.generate(**features, **self._options, num_beams=1, temperature=0.0, return_timestamps=long)
        return list(self._processor.batch_decode(ids, skip_special_tokens=True))


def _language_options(folder: Path, language: str) -> dict[str, str]:
    """Whisper is told the language, so that it neither guesses it nor translates."""
    settings = folder / "generation_config.json"
    if json.loads((folder / "config.json").read_bytes()).get("model_type") != "whisper" or not settings.exists():
        raise HalluscopeError(f"{folder} is not a Whisper model with its generation_config.json.")
    tags = json.loads(settings.read_bytes()).get("lang_to_id")
    code = WHISPER_CODES.get(language, language)
    if f"<|{code}|>" not in (tags or ["<|en|>"]):
        raise HalluscopeError(f"this Whisper model does not hear '{language}'. Name another as the speech's `model`.")
    return {"language": code, "task": "transcribe"} if tags else {}


def _sound(path: Path, rate: int) -> NDArray[np.float32]:
    channels, own_rate = _opened(path, soundfile.read, dtype="float32", always_2d=True)
    return np.asarray(soxr.resample(channels.mean(axis=1), own_rate, rate), np.float32)


def _opened(path: Path, read: Any, **options: object) -> Any:
    if not path.is_file():
        raise HalluscopeError(f"the recording {path} does not exist. Unpack all of the audio.")
    try:
        return read(path, **options)
    except soundfile.LibsndfileError as error:
        raise HalluscopeError(f"{cause(error)} Save it as WAV, FLAC, Ogg or MP3.") from None
