"""SketchXAINet as a classifier, in three sizes."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sketchexplain.common import ragged
from sketchexplain.common.device import evaluating
from sketchexplain.models.acceptance import accepted_set
from sketchexplain.models.architecture import Architecture, TrainableModel
from sketchexplain.models.protocols import ModelInfo
from sketchexplain.models.sketchxainet.frozen_encoder import FEW_TOKENS, FrozenEncoder
from sketchexplain.models.sketchxainet.layout_loss import layout_loss
from sketchexplain.models.sketchxainet.network import SketchXAINet, StrokePlan, VectorSettings
from sketchexplain.models.sketchxainet.teacher import Teacher
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

# Token values per layer in one batch: enough to fill the vector units, few enough to keep memory small.
_BATCH_VALUES = {"cpu": 600_000, "cuda": 8_000_000}


class VectorClassifier(TrainableModel):
    network: SketchXAINet
    settings: VectorSettings
    losses = ("layout", "plain")

    def __init__(self, classes: Sequence[str], settings: VectorSettings) -> None:
        info = ModelInfo("sketchxainet", max_strokes=settings.max_strokes)
        super().__init__(SketchXAINet(len(classes), settings), classes, settings, info)

    @torch.no_grad()
    def logits(self, sketches: Sequence[Sketch]) -> Tensor:
        return self._run(*self._encoded(sketches))

    def _run(self, *inputs: Any, **probes: Any) -> Tensor:
        # An inversion calls this on every step, so the layers are visited only if the network is in training.
        with evaluating(self.network) if self.network.training else nullcontext():
            return self.network(*inputs, **probes)

    def training_loss(
        self, batch: SketchSet, labels: Tensor, loss: str, rng: np.random.Generator, teacher: Teacher | None = None
    ) -> Tensor:
        if loss == "layout":
            return layout_loss(self.network, batch, labels, rng, teacher)
        shapes, plan = self.network.encode_shapes(batch), self.network.plan(batch.stroke_counts)
        return functional.cross_entropy(self.network(shapes, self.tensor(batch.locations), plan), labels)

    def batch_capacity(self, sketches: Sequence[Sketch]) -> np.ndarray:
        return self._capacity(SketchSet.of(sketches).stroke_counts)

    def _capacity(self, stroke_counts: np.ndarray) -> np.ndarray:
        return self.network.sequence_lengths(stroke_counts) * self.settings.width / _BATCH_VALUES[self.device.type]

    @torch.no_grad()
    def shape_embeddings(self, sketches: Sequence[Sketch]) -> Tensor:
        return self.network.encode_shapes(SketchSet.of(sketches))

    def _encoded(self, sketches: Sequence[Sketch], bins: bool = True) -> tuple[Tensor, Tensor, StrokePlan]:
        # The LSTM runs once, and needs no backward pass, which cuDNN would refuse in evaluation mode.
        batch = accepted_set(self, sketches)
        plan = self.network.plan(batch.stroke_counts, batch.in_sight_bounds, bins)
        return self.shape_embeddings(batch), self.tensor(batch.locations), plan

    def layout_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        shapes, _, plan = self._encoded(sketches)
        return lambda locations: self._run(shapes, locations, plan)

    def frozen_layout_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        """A quicker `layout_function` that gives first derivatives only, and none for the weights."""
        shapes, _, plan = self._encoded(sketches)
        encoder = FrozenEncoder(self.network.blocks, plan.packing) if len(plan.packing.rows) <= FEW_TOKENS else None
        return lambda locations: self._run(shapes, locations, plan, encoder=encoder)

    def shape_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        _, locations, plan = self._encoded(sketches)
        return lambda shapes: self._run(shapes, locations, plan)

    def presence_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        encoded = self._encoded(sketches)
        return lambda presence: self._run(*encoded, presence=presence)

    @torch.no_grad()
    def subset_logits(self, sketches: Sequence[Sketch], owners: np.ndarray, kept: np.ndarray) -> Tensor:
        batch = accepted_set(self, sketches)
        shapes, locations, bounds = self.shape_embeddings(batch), self.tensor(batch.locations), batch.in_sight_bounds
        firsts, counts = ragged.offsets_of(batch.stroke_counts)[owners], kept.sum(1)
        logits = shapes.new_zeros(len(owners), len(self.classes))
        for members in ragged.filling(self._capacity(counts)):
            subset, stroke = kept[members].nonzero()
            rows = firsts[members][subset] + stroke
            plan = self.network.plan(counts[members], bounds[:, rows])
            logits[members] = self._run(shapes[rows], locations[rows], plan)
        return logits

    @torch.no_grad()
    def stroke_attention(self, sketches: Sequence[Sketch]) -> list[Tensor]:
        shapes, locations, plan = self._encoded(sketches, bins=False)
        weights: list[Tensor] = []
        self._run(shapes, locations, plan, attention=weights)
        groups = len(plan.packing.groups)
        packed = [one for group in range(groups) for one in torch.stack(weights[group::groups], dim=1)]
        return [packed[place] for place in plan.packing.restore.tolist()]

    def order_embeddings(self) -> Tensor | None:
        return self.network.order.weight.detach() if self.network.order else None


ARCHITECTURES = [
    Architecture(
        "sketchxainet-small",
        "A SketchXAINet for CPUs, with an ink placement term.",
        VectorSettings(width=128, depth=4, heads=4, dropout=0.0, offset_scale=5.0, ink_waves=5, canvas_only=True),
        VectorClassifier,
        4e-3,
        optimizer="muon",
    ),
    Architecture("sketchxainet-tiny", "The paper's Tiny.", VectorSettings(), VectorClassifier, 3e-4, 1e-4),
    Architecture(
        "sketchxainet-base", "The paper's Base.", VectorSettings(width=768, heads=12), VectorClassifier, 3e-4, 1e-4
    ),
]
