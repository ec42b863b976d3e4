"""A trained GNMT model behind the interface of every other."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from halluscope.lab.gnmt.network import Gnmt
from halluscope.lab.gnmt.search import search
from halluscope.pretrained import loading, torch_device
from halluscope.resident import resident
from halluscope.score.inference import in_batches
from halluscope.store import computed_with
from halluscope.translate.encoder_decoder import EncoderDecoder
from halluscope.translate.translator import Draws

TOKENS_A_UNIT = 8  # A step of this small model needs many more rows than a scorer's pass, to be worth its overhead.


class RecurrentModel(EncoderDecoder):
    def outputs(self, sources: Sequence[list[int]], draws: Draws | None) -> tuple[list[list[int]], dict[str, pl.Expr]]:
        network, decoding = self._network, self._settings.decoding
        beam, device = 1 if draws else decoding.beam, network.lm_head.weight.device

        def translate(batch: list[int]) -> list[list[int]]:
            return search(
                network, [sources[row] for row in batch], beam, decoding.max_length, draws and draws.of(batch)
            )

        lengths = [(1 + beam * len(source) // TOKENS_A_UNIT,) for source in sources]
        return in_batches(translate, lengths, device), computed_with(device.type, "float32", "torch")

    @cached_property
    def _network(self) -> Gnmt:
        folder, device = self.checkpoint.folder(), torch_device(self.hardware)
        with loading(folder):
            return resident(("gnmt", self.checkpoint.digest, device), lambda: Gnmt.from_pretrained(folder).to(device))
