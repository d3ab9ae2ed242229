"""The paper's shape encoder: a bidirectional LSTM over each stroke, summed over its points."""

import numpy as np
import torch
from torch import Tensor, nn

from sketchexplain.common import ragged
from sketchexplain.sketches.sketchset import SketchSet

LAYERS = 2
# The CPU kernel is compiled for each block shape, so blocks come in few shapes.
_BLOCK_LENGTHS = np.unique(np.ceil(1.2 ** np.arange(3, 72)).astype(int))
_BLOCK_COST = 120  # what one more block costs, in empty slots


class ShapeEncoder(nn.Module):
    """Equal to `nn.LSTM(4, width / 2, 2, bidirectional=True)` on packed sequences, and far faster on a CPU.

    Packed sequences miss the fused kernel. So strokes of similar length share a block, and each direction
    is its own LSTM that meets a stroke's points before the few empty slots that follow them.
    """

    def __init__(self, width: int, offset_scale: float = 1.0) -> None:
        super().__init__()
        self.width, self.offset_scale = width, offset_scale
        inputs = [4] + [width] * (LAYERS - 1)
        self.ahead = nn.ModuleList(nn.LSTM(size, width // 2) for size in inputs)
        self.back = nn.ModuleList(nn.LSTM(size, width // 2) for size in inputs)

    def forward(self, sketches: SketchSet) -> Tensor:
        device = next(self.parameters()).device
        lengths, firsts = sketches.stroke_lengths, sketches.stroke_firsts
        offsets = np.diff(sketches.points, axis=0, prepend=sketches.points[:1]) * self.offset_scale
        offsets[firsts] = 0
        rows = np.column_stack([offsets, ~sketches.pen_up, sketches.pen_up]).astype(np.float32)
        steps = _block_lengths(lengths)
        order = np.argsort(steps, kind="stable")
        codes = [torch.zeros(0, self.width, device=device)]
        for members in ragged.split(order, np.unique(steps, return_counts=True)[1]):
            codes.append(self._encode(rows, firsts[members], lengths[members], steps[members[0]], device))
        return torch.cat(codes).index_select(0, torch.as_tensor(np.argsort(order), device=device))

    def _encode(
        self, rows: np.ndarray, firsts: np.ndarray, lengths: np.ndarray, steps: int, device: torch.device
    ) -> Tensor:
        count = len(lengths)
        spare = (0, -count % (1 << max(0, count.bit_length() - 4)))
        firsts, lengths = np.pad(firsts, spare, "edge"), np.pad(lengths, spare, "edge")
        step = np.arange(steps)[:, None]
        real = step < lengths
        mirrored = np.where(real, lengths - 1 - step, step) * len(lengths) + np.arange(len(lengths))
        mirror = torch.as_tensor(mirrored.ravel(), device=device)

        def reverse(block: Tensor) -> Tensor:
            return block.flatten(0, 1).index_select(0, mirror).view_as(block)

        x = torch.as_tensor(rows[firsts + np.minimum(step, lengths - 1)], device=device)
        for layer, (ahead, back) in enumerate(zip(self.ahead, self.back, strict=True), 1):
            forwards, backwards = ahead(x)[0], back(reverse(x))[0]
            # The sum over points does not care which way the last layer's outputs run.
            x = torch.cat([forwards, backwards if layer == LAYERS else reverse(backwards)], dim=-1)
        return (x.float() * torch.as_tensor(real[..., None], device=device)).sum(0)[:count]


def _block_lengths(lengths: np.ndarray) -> np.ndarray:
    """The length of each stroke's block. Strokes join a longer block where that costs less than their own."""
    fitting = _BLOCK_LENGTHS[np.searchsorted(_BLOCK_LENGTHS, lengths)]
    sizes, kind, counts = np.unique(fitting, return_inverse=True, return_counts=True)
    wasted = 0
    for shorter in reversed(range(len(sizes) - 1)):
        wasted += counts[shorter] * (sizes[shorter + 1] - sizes[shorter])
        if wasted < _BLOCK_COST:
            sizes[shorter] = sizes[shorter + 1]
        else:
            wasted = 0
    return sizes[kind]
