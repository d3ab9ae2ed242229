"""SketchXAINet: a transformer over one token per stroke, the sum of its shape, location and order."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchexplain.common import ragged
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.options import option
from sketchexplain.models.sketchxainet.packing import Packing
from sketchexplain.models.sketchxainet.shape_encoder import ShapeEncoder
from sketchexplain.models.sketchxainet.transformer import Block, Probe, dropout
from sketchexplain.sketches.geometry import resample
from sketchexplain.sketches.sketchset import SketchSet


@dataclass(frozen=True)
class VectorSettings:
    width: int = option(192, "Size of a token.", minimum=2, maximum=4096)
    depth: int = option(12, "Transformer layers.", minimum=1, maximum=64)
    heads: int = option(3, "Attention heads.", minimum=1)
    mlp_ratio: int = option(4, "Hidden size of a layer, in widths.", minimum=1, maximum=16)
    dropout: float = option(0.1, "Dropout on tokens and residual branches.", minimum=0, maximum=0.9)
    max_strokes: int = option(196, "Most strokes in a sketch.", minimum=1, maximum=5000)
    ablate: Literal["shape", "location", "order"] | None = option(None, "Leave one input out.")
    offset_scale: float = option(1.0, "Factor on point offsets before the LSTM.", minimum=0)
    ink_waves: int = option(0, "Highest frequency of the ink placement term; 0 omits it.", minimum=0, maximum=32)
    canvas_only: bool = option(False, "Ignore a stroke that lies wholly off the canvas, as a viewer would.")
    padded: bool = option(False, "Attend to padding up to max_strokes, as the authors' checkpoints do.")
    norm_epsilon: float = option(1e-12, "Epsilon of the layer norms.", minimum=0)


class InkPlacement(nn.Module):
    """Tells a token where all of its stroke's ink lies, not only its first point.

    The features are a stroke's lowest spatial frequencies. Moving it only turns their phases, so the
    spectrum is computed once per shape and each step of an inversion costs one rotation.
    """

    SAMPLES = 16
    PERIOD = 3.0
    frequencies: Tensor

    def __init__(self, highest: int, width: int) -> None:
        super().__init__()
        span = range(-highest, highest + 1)
        grid = [(x, y) for x in span for y in span if (x, y) > (0, 0) and x * x + y * y <= highest * highest + 1]
        frequencies = torch.tensor(grid, dtype=torch.float32).T * (2 * torch.pi / self.PERIOD)
        self.register_buffer("frequencies", frequencies, persistent=False)
        self.project = nn.Linear(2 * len(grid), width, bias=False)

    def spectrum(self, sketches: SketchSet) -> Tensor:
        samples = resample(sketches.shapes, sketches.stroke_lengths, self.SAMPLES)
        phases = torch.as_tensor(samples, device=self.frequencies.device) @ self.frequencies
        return torch.cat([phases.cos().mean(1), phases.sin().mean(1)], dim=1)

    def forward(self, spectrum: Tensor, locations: Tensor) -> Tensor:
        real, imaginary = spectrum.chunk(2, dim=1)
        phases = locations @ self.frequencies
        cos, sin = phases.cos(), phases.sin()
        return self.project(torch.cat([real * cos - imaginary * sin, real * sin + imaginary * cos], dim=1))


@dataclass(frozen=True)
class StrokePlan:
    """What stays the same while the strokes of a batch move."""

    order: Tensor
    packing: Packing
    in_sight: Tensor | None  # the least and greatest locations at which each stroke is seen


class SketchXAINet(nn.Module):
    def __init__(self, class_count: int, settings: VectorSettings) -> None:
        super().__init__()
        width = settings.width
        if width % 2 or width % settings.heads:
            raise SketchExplainError(f"the width, {width}, must be even and divide by {settings.heads} heads")
        self.settings = settings
        self.shape = None if settings.ablate == "shape" else ShapeEncoder(width, settings.offset_scale)
        self.location = None if settings.ablate == "location" else nn.Linear(2, width)
        self.order = None if settings.ablate == "order" else nn.Embedding(settings.max_strokes, width)
        self.ink = InkPlacement(settings.ink_waves, width) if settings.ink_waves and self.location else None
        self.cls = nn.Parameter(0.02 * torch.randn(1, width))
        self.blocks = nn.ModuleList(
            Block(width, settings.heads, settings.mlp_ratio * width, settings.dropout, settings.norm_epsilon)
            for _ in range(settings.depth)
        )
        self.norm = nn.LayerNorm(width, settings.norm_epsilon)
        self.head = nn.Linear(width, class_count)
        if self.order:
            nn.init.normal_(self.order.weight, std=0.02)

    def encode_shapes(self, sketches: SketchSet) -> Tensor:
        """One row per stroke: its LSTM embedding, then its spectrum if the model places ink."""
        strokes = len(sketches.stroke_lengths)
        parts = [self.shape(sketches) if self.shape else self.cls.new_zeros(strokes, self.settings.width)]
        if self.ink:
            with torch.autocast(self.cls.device.type, enabled=False):
                spectrum = self.ink.spectrum(sketches)
            if not self.shape:
                spectrum = torch.cat([torch.ones_like(half := spectrum.chunk(2, 1)[0]), 0 * half], dim=1)
            parts.append(spectrum)
        return torch.cat(parts, dim=1)

    def sequence_lengths(self, stroke_counts: np.ndarray) -> np.ndarray:
        return 1 + (np.full_like(stroke_counts, self.settings.max_strokes) if self.settings.padded else stroke_counts)

    def plan(
        self, stroke_counts: np.ndarray, in_sight_bounds: np.ndarray | None = None, bins: bool = True
    ) -> StrokePlan:
        """The table of tokens is [CLS], then the strokes, then one padding token per place if padded.

        Without `in_sight_bounds`, every stroke is taken to be on the canvas.
        """
        lengths = self.sequence_lengths(stroke_counts)
        place, sketch = ragged.ranges(0, lengths), ragged.owners(lengths)
        offsets = ragged.offsets_of(stroke_counts)
        rows = place + np.where(place <= stroke_counts[sketch], offsets[sketch], offsets[-1])
        packing = Packing.of(np.where(place == 0, 0, rows), lengths, self.cls.device, bins)
        in_sight = None
        if self.settings.canvas_only and self.location and in_sight_bounds is not None:
            in_sight = self.cls.new_tensor(in_sight_bounds.astype(np.float32))
        return StrokePlan(torch.as_tensor(ragged.ranges(0, stroke_counts), device=self.cls.device), packing, in_sight)

    def tokens(self, shapes: Tensor, locations: Tensor, order: Tensor) -> Tensor:
        width = self.settings.width
        tokens = shapes[:, :width]
        # Locations keep full precision: bfloat16 would round them to a 256th of the canvas.
        with torch.autocast(self.cls.device.type, enabled=False):
            if self.location:
                tokens = tokens + self.location(locations)
            if self.ink:
                tokens = tokens + self.ink(shapes[:, width:], locations)
        return tokens + self.order(order) if self.order else tokens

    def forward(
        self,
        shapes: Tensor,
        locations: Tensor,
        plan: StrokePlan,
        presence: Tensor | None = None,
        attention: list[Tensor] | None = None,
        encoder: Callable[[Tensor, Packing, Probe], Tensor] | None = None,
    ) -> Tensor:
        """Logits. `presence` scales the attention paid to each stroke, so that 0 hides it."""
        order = plan.order
        if plan.in_sight is not None and not (seen := (locations.clamp(*plan.in_sight) == locations).all(1)).all():
            presence = seen.float() if presence is None else presence * seen
            seen_before = seen.cumsum(0) - seen.long()
            order = seen_before - seen_before[torch.arange(len(order), device=order.device) - order]
        table = [self.cls, self.tokens(shapes, locations, order)]
        if self.settings.padded:
            padding = self.order.weight if self.order else self.cls.new_zeros(self.settings.max_strokes, 1)
            table.append(padding + (self.location.bias if self.location else torch.zeros_like(self.cls)))
        x = torch.cat(table).index_select(0, plan.packing.rows)
        x = dropout(x, self.settings.dropout) if self.training else x
        probe = Probe(weights=attention)
        if presence is not None:
            bias = functional.pad(presence.clamp(min=1e-20).log(), (1, self.settings.max_strokes))
            probe.key_bias = bias.index_select(0, plan.packing.rows)
        x = (encoder or self._encode)(x, plan.packing, probe)
        return self.head(self.norm(x)).float().index_select(0, plan.packing.restore)

    def _encode(self, x: Tensor, packing: Packing, probe: Probe) -> Tensor:
        for depth, block in enumerate(self.blocks, 1):
            x = block(x, packing, depth == len(self.blocks), probe)
        return x
