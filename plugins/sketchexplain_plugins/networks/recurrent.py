"""A bidirectional LSTM or GRU that can skip faded points."""

import torch
from torch import Tensor, nn

from sketchexplain_plugins.networks.sequences import Padded

Rnn = nn.LSTM | nn.GRU


class Bidirectional(nn.Module):
    """`depth` layers of `kind`, each with a state of `width` for either direction.

    torch's own bidirectional layers would need packed sequences, which are much slower on a CPU.
    """

    def __init__(self, kind: type[Rnn], inputs: int, width: int, depth: int, dropout: float = 0) -> None:
        super().__init__()
        sizes = [inputs] + [2 * width] * (depth - 1)
        self.onwards = nn.ModuleList(kind(size, width, batch_first=True) for size in sizes)
        self.backwards = nn.ModuleList(kind(size, width, batch_first=True) for size in sizes)
        self.dropout = nn.Dropout(dropout)

    def forward(self, group: Padded) -> Tensor:
        """The last layer's states, [sketches, rows, 2 * width]. Those of the backward direction come second."""
        # Each sketch's points in reverse, with the padding still at the end. Doing it twice undoes it.
        sketches = torch.arange(len(group.rows), device=group.rows.device)[:, None]
        reverse = sketches, torch.where(group.is_point, group.lengths[:, None] - 1 - group.steps, group.steps)
        reversed_presence = None if group.presence is None else group.presence[reverse]
        states = group.rows
        for number, (onward, backward) in enumerate(zip(self.onwards, self.backwards, strict=True)):
            inputs = self.dropout(states) if number else states
            onward_states = _run(onward, inputs, group.presence)
            backward_states = _run(backward, inputs[reverse], reversed_presence)[reverse]
            states = torch.cat([onward_states, backward_states], dim=2)
        return states

    def final_states(self, group: Padded) -> Tensor:
        """[sketches, 2 * width]: each direction's state once it has read the whole sketch. Zeros for an empty one."""
        onward, backward = self(group).chunk(2, dim=2)
        sketches = torch.arange(len(onward), device=onward.device)
        finals = torch.cat([onward[sketches, group.lengths - 1], backward[:, 0]], dim=1)
        return torch.where(group.lengths[:, None] > 0, finals, 0)


def _run(layer: nn.Module, inputs: Tensor, presence: Tensor | None) -> Tensor:
    """One direction's states. A point moves the state only as far as it is present."""
    if presence is None:
        return layer(inputs)[0]
    assert isinstance(layer, Rnn)
    weights = layer.all_weights[0]
    state = memory = inputs.new_zeros(len(inputs), layer.hidden_size)
    states = []
    for row, present in zip(inputs.unbind(1), presence[..., None].unbind(1), strict=True):
        if isinstance(layer, nn.LSTM):
            new_state, new_memory = torch.lstm_cell(row, (state, memory), *weights)
            memory = memory.lerp(new_memory, present)
        else:
            new_state = torch.gru_cell(row, state, *weights)
        state = state.lerp(new_state, present)
        states.append(state)
    return torch.stack(states, dim=1)
