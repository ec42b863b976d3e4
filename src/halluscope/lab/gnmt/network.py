"""GNMT with one bidirectional layer to encode and two layers to decode, as Lee et al. 2018 have it."""

from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import AutoConfig, PreTrainedConfig

from halluscope.lab.gnmt.cells import CELLS, State
from halluscope.lab.pieces import PAD

FIRST_WEIGHTS = 0.1
WEIGHTS = "model.safetensors"


class GnmtConfig(PreTrainedConfig):  # type: ignore[misc]
    """Has `vocab_size`, `size`, `cell`, `tied_state`, `dropout` and `max_position_embeddings`."""

    model_type = "gnmt"


AutoConfig.register(GnmtConfig.model_type, GnmtConfig)


class Decoding(NamedTuple):
    """All that the decoder knows. Each tensor has a row for each hypothesis."""

    memory: Tensor
    keys: Tensor
    padding: Tensor
    context: Tensor
    bottom: State
    top: State

    def select(self, rows: Tensor) -> Decoding:
        return Decoding(*(tuple(own[rows] for own in part) if isinstance(part, tuple) else part[rows] for part in self))  # type: ignore[arg-type]


class Attention(nn.Module):
    """Bahdanau's, with its scoring vector normalised."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.keys, self.query = nn.Linear(2 * size, size, bias=False), nn.Linear(size, size)
        self.score, self.gain = nn.Linear(size, 1, bias=False), nn.Parameter(torch.tensor(1.0))

    def forward(self, query: Tensor, state: Decoding) -> Tensor:
        scores = (state.keys + self.query(query)[:, None]).tanh_() @ (self.gain * normalize(self.score.weight)[0])
        return torch.bmm(scores.masked_fill(state.padding, -torch.inf).softmax(1)[:, None], state.memory).squeeze(1)


class Gnmt(nn.Module):
    """The bottom decoder layer asks the attention. The answer goes to the top one, and to the bottom's next step."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config, size, cell = config, config.size, CELLS[config.cell]
        self.source_embedding, self.target_embedding = (nn.Embedding(config.vocab_size, size) for _ in range(2))
        self.forwards, self.backwards = cell(size, size), cell(size, size)
        self.bottom, self.top = cell(3 * size, size), cell(3 * size, size)
        self.attention, self.lm_head = Attention(size), nn.Linear(size, config.vocab_size)
        self.dropout = nn.Dropout(config.dropout)
        # Embeddings keep torch's unit variance. With TensorFlow's small ones, the first epochs learn far less.
        for layer in self.attention.keys, self.attention.query, self.attention.score, self.lm_head:
            nn.init.uniform_(layer.weight, -FIRST_WEIGHTS, FIRST_WEIGHTS)
        for own in self.forwards, self.backwards, self.bottom, self.top:
            own.reset()

    def encode(self, source: Tensor) -> Decoding:
        rows, padding = torch.arange(len(source), device=source.device), source == PAD
        last = (~padding).sum(1) - 1
        # Each sentence is reversed within its own length, so that neither cell reads padding before a token.
        mirror = rows[:, None], (last[:, None] - torch.arange(source.shape[1], device=source.device)) % source.shape[1]
        embedded, zeros = self.dropout(self.source_embedding(source)), self.forwards.zeros(len(source))
        forwards, backwards = self.forwards.run(embedded, zeros), self.backwards.run(embedded[mirror], zeros)
        memory = torch.cat([forwards[0], backwards[0][mirror]], 2)
        bottom, top = (
            tuple(steps[rows, last] for steps in states) if self.config.tied_state else zeros
            for states in (forwards, backwards)
        )
        return Decoding(memory, self.attention.keys(memory), padding, torch.zeros_like(memory[:, 0]), bottom, top)

    def decode(self, tokens: Tensor, state: Decoding) -> tuple[Tensor, Decoding]:
        """What `lm_head` reads after each token, as batch × tokens × size, and the state after the last."""
        asked = []
        for embedded in self.dropout(self.target_embedding(tokens)).unbind(1):
            bottom = self.bottom(self.bottom.inputs(torch.cat([embedded, state.context], 1)), state.bottom)
            state = state._replace(bottom=bottom, context=self.attention(bottom[0], state))
            asked.append(torch.cat([bottom[0], state.context], 1))
        top = self.top.run(self.dropout(torch.stack(asked, 1)), state.top)
        return self.dropout(top[0]), state._replace(top=tuple(steps[:, -1] for steps in top))

    def forward(self, source: Tensor, tokens: Tensor) -> Tensor:
        return self.decode(tokens, self.encode(source))[0]

    def save_pretrained(self, folder: Path) -> None:
        self.config.save_pretrained(folder)
        save_file(self.state_dict(), folder / WEIGHTS)

    @classmethod
    def from_pretrained(cls, folder: Path) -> Self:
        network = cls(GnmtConfig.from_pretrained(folder))
        network.load_state_dict(load_file(folder / WEIGHTS))
        return network.eval()
