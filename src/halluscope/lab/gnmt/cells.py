"""Recurrent cells. A cell's `inputs` layer is applied before its steps, to a whole sentence where it can be."""

import torch
from torch import Tensor, nn

State = tuple[Tensor, ...]
"""Tensors of batch × size. The first is the output."""


class Cell(nn.Module):
    INPUT_BLOCKS: int
    STATE_BLOCKS: int
    STATE_TENSORS: int
    FIRST_WEIGHTS: float
    FIRST_BIASES: list[float]

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.inputs = nn.Linear(inputs, self.INPUT_BLOCKS * size, bias=False)
        self.recurrent = nn.Linear(size, self.STATE_BLOCKS * size)

    @torch.no_grad()
    def reset(self) -> None:
        for layer in self.inputs, self.recurrent:
            layer.weight.uniform_(-self.FIRST_WEIGHTS, self.FIRST_WEIGHTS)
        self.recurrent.bias.copy_(torch.tensor(self.FIRST_BIASES).repeat_interleave(self.size))

    def zeros(self, rows: int) -> State:
        return (self.inputs.weight.new_zeros(rows, self.size),) * self.STATE_TENSORS

    def run(self, inputs: Tensor, state: State) -> State:
        """The state after each step. The inputs and each tensor of the result are batch × steps × width."""
        states = []
        for projected in self.inputs(inputs).unbind(1):
            states.append(state := self(projected, state))
        return tuple(torch.stack(steps, 1) for steps in zip(*states, strict=True))


class Lstm(Cell):
    INPUT_BLOCKS, STATE_BLOCKS, STATE_TENSORS = 4, 4, 2
    FIRST_WEIGHTS, FIRST_BIASES = 0.1, [0.0, 1.0, 0.0, 0.0]

    def forward(self, projected: Tensor, state: State) -> State:
        output, memory = state
        admit, keep, candidate, show = (projected + self.recurrent(output)).chunk(4, 1)
        memory = keep.sigmoid() * memory + admit.sigmoid() * candidate.tanh()
        return show.sigmoid() * memory.tanh(), memory


class ChaosFree(Cell):
    """Laurent and von Brecht 2017: h ← θ ⊙ tanh(h) + η ⊙ tanh(Wx), where both gates see h and x."""

    INPUT_BLOCKS, STATE_BLOCKS, STATE_TENSORS = 3, 2, 1
    FIRST_WEIGHTS, FIRST_BIASES = 0.07, [1.0, -1.0]

    def forward(self, projected: Tensor, state: State) -> State:
        (output,), (gates, candidate) = state, projected.split([2 * self.size, self.size], 1)
        theta, eta = (gates + self.recurrent(output)).sigmoid().chunk(2, 1)
        return (theta * output.tanh() + eta * candidate.tanh(),)


CELLS: dict[str, type[Cell]] = {"lstm": Lstm, "cfn": ChaosFree}
