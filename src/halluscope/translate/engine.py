"""Beam search with CTranslate2, on token ids."""

import ctypes
from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, files
from pathlib import Path

import ctranslate2

from halluscope.errors import HalluscopeError, cause

# Source tokens to a batch. No batch is larger than a chunk of the store.
BATCH_TOKENS = {"cpu": 1024, "cuda": 4096}
# Workers of one thread each are the fastest use of a CPU, while a chunk has batches for them all.
MOST_WORKERS = 8


def spell(ids: Sequence[int]) -> list[str]:
    """A converted model's tokens are the ids in digits, so that no token can be mistaken for another."""
    return [str(token) for token in ids]


class Engine:
    def __init__(self, folder: Path, precision: str, threads: int, pad: int) -> None:
        self.device = "cuda" if ctranslate2.get_cuda_device_count() else "cpu"
        if self.device == "cuda":
            _load_cublas()
        workers = min(threads, MOST_WORKERS) if self.device == "cpu" else 1
        self._pad = pad
        try:
            self._translator = ctranslate2.Translator(
                str(folder),
                self.device,
                compute_type=precision,
                inter_threads=workers,
                intra_threads=threads // workers,
            )
        except (RuntimeError, ValueError) as error:
            raise HalluscopeError(f"cannot run in {precision} on this {self.device}: {cause(error)}") from None
        self.precision: str = self._translator.compute_type

    def translate(
        self, sources: Sequence[Sequence[int]], forced: Sequence[int], beam: int, max_length: int
    ) -> list[list[int]]:
        """Search as the paper's fairseq does. An output has the forced ids, and the end token if it ended."""
        results = self._translator.translate_batch(
            [spell(source) for source in sources],
            target_prefix=[spell(forced)] * len(sources) if forced else None,
            max_batch_size=BATCH_TOKENS[self.device],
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
            return_end_token=True,
        )
        return [[int(token) for token in result.hypotheses[0]] for result in results]

    def logprobs(self, source: Sequence[int], output: Sequence[int]) -> list[float]:
        (result,) = self._translator.score_batch([spell(source)], [spell(output)], max_input_length=0)
        return list(result.log_probs[: len(output)])


def _load_cublas() -> None:
    """CTranslate2 opens CUDA 12's cuBLAS by name, and pip puts it where the loader does not look."""
    name = "libcublas.so.12"
    try:
        library = next(str(file.locate()) for file in files("nvidia-cublas-cu12") or [] if file.name == name)
    except (PackageNotFoundError, StopIteration):
        library = name
    try:
        ctypes.CDLL(library)
    except OSError:
        raise HalluscopeError(
            f"CTranslate2 needs {name} to use the GPU. Run `pip install nvidia-cublas-cu12`, load a CUDA 12 "
            "module, or set CUDA_VISIBLE_DEVICES to nothing to stay on the CPU."
        ) from None
