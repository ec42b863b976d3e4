"""Beam search with CTranslate2, on token ids."""

import ctypes
from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, files
from pathlib import Path
from typing import Any

import ctranslate2

from halluscope.batches import BatchSize, at_once, dealt
from halluscope.errors import HalluscopeError, cause
from halluscope.hardware import Hardware

# A batch has at most so many sentences. CTranslate2 splits it if they average over so many tokens with their padding.
BATCH_ROWS, ROW_TOKENS = {"cpu": 64, "cuda": 1024}, 96


def spell(ids: Sequence[int]) -> list[str]:
    """A converted model's tokens are the ids in digits, so that no token can be mistaken for another."""
    return [str(token) for token in ids]


def engine_device(hardware: Hardware) -> str:
    return hardware.device("CTranslate2", ctranslate2.get_cuda_device_count() > 0)


class Engine:
    def __init__(self, folder: Path, precision: str, hardware: Hardware, end: int, pad: int) -> None:
        self.device, threads = engine_device(hardware), hardware.threads
        if self.device == "cuda":
            _load_cublas()
        self._workers = at_once(threads) if self.device == "cpu" else 1
        self._end, self._pad = end, pad
        try:
            self._translator = ctranslate2.Translator(
                str(folder),
                self.device,
                compute_type=precision,
                inter_threads=self._workers,
                intra_threads=threads // self._workers,
            )
        except (RuntimeError, ValueError) as error:
            raise HalluscopeError(f"cannot run in {precision} on this {self.device}: {cause(error)}") from None
        self.precision: str = self._translator.compute_type

    def translate(
        self, sources: Sequence[Sequence[int]], forced: Sequence[int], beam: int, max_length: int
    ) -> list[list[int]]:
        """Search as the paper's fairseq does. An output has the forced ids, and the end token if it ended."""

        def search(rows: int) -> list[list[int]]:
            started: dict[int, Any] = {}
            for batch in dealt([len(source) for source in sources], self._workers, rows):
                results = self._start([sources[index] for index in batch], forced, beam, max_length, rows)
                started.update(zip(batch, results, strict=True))
            return [[int(token) for token in started[index].result().hypotheses[0]] for index in range(len(sources))]

        return BatchSize(BATCH_ROWS[self.device]).fit(search)

    def _start(
        self, sources: Sequence[Sequence[int]], forced: Sequence[int], beam: int, max_length: int, rows: int
    ) -> Any:
        return self._translator.translate_batch(
            [spell(source) for source in sources],
            target_prefix=[spell(forced)] * len(sources) if forced else None,
            asynchronous=True,
            max_batch_size=rows * ROW_TOKENS,
            batch_type="tokens",
            beam_size=beam,
            patience=1,
            length_penalty=1,
            coverage_penalty=0,
            repetition_penalty=1,
            no_repeat_ngram_size=0,
            disable_unk=False,
            suppress_sequences=[spell([self._pad])],
            max_input_length=0,
            min_decoding_length=1,
            max_decoding_length=max_length,
            sampling_topk=1,
            end_token=str(self._end),
            return_end_token=True,
        )

    def logprobs(self, source: Sequence[int], output: Sequence[int]) -> list[float]:
        (result,) = self._translator.score_batch([spell(source)], [spell(output)], max_input_length=0)
        return list(result.log_probs[: len(output)])


def _load_cublas() -> None:
    """CTranslate2 opens CUDA 12's cuBLAS by name, and pip puts it where the loader does not look."""
    name = "libcublas.so.12"
    try:
        library = next(str(file.locate()) for file in files("nvidia-cublas-cu12") or [] if file.name == name)
    except PackageNotFoundError, StopIteration:
        library = name
    try:
        ctypes.CDLL(library)
    except OSError:
        raise HalluscopeError(
            f"CTranslate2 needs {name} to use the GPU. Run `pip install nvidia-cublas-cu12`, load a CUDA 12 "
            "module, or set CUDA_VISIBLE_DEVICES to nothing to stay on the CPU."
        ) from None
