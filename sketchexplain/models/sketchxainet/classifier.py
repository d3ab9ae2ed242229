"""SketchXAINet as a classifier, in three sizes."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchexplain.common import ragged
from sketchexplain.common.device import evaluating
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.models.acceptance import accepted_set
from sketchexplain.models.architecture import Architecture, TrainableModel
from sketchexplain.models.protocols import Classifier, ModelInfo
from sketchexplain.models.sketchxainet.frozen_encoder import FEW_TOKENS, FrozenEncoder
from sketchexplain.models.sketchxainet.layout_loss import layout_loss
from sketchexplain.models.sketchxainet.network import SketchXAINet, StrokePlan, VectorSettings
from sketchexplain.models.sketchxainet.teacher import Teacher
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

# Token values per layer in one batch: enough to fill the vector units, few enough to keep memory small.
_CPU_BATCH_VALUES = 600_000
_GPU_BATCH_VALUES = 8_000_000


class VectorClassifier(TrainableModel):
    """SketchXAINet (Qu et al., 2023), with every ability that a model of strokes can declare."""

    network: SketchXAINet
    settings: VectorSettings
    losses = ("layout", "plain")
    reads_strokes = True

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

    def training_loss(self, batch: SketchSet, labels: Tensor, loss: str, rng: np.random.Generator) -> Tensor:
        if loss == "layout":
            return layout_loss(self.network, batch, labels, rng)
        shapes, plan = self.network.encode_shapes(batch), self.network.plan(batch.stroke_counts)
        return functional.cross_entropy(self.network(shapes, self.tensor(batch.locations), plan), labels)

    def loss_with_teacher(self, teacher: Classifier) -> Callable[[SketchSet, Tensor, np.random.Generator], Tensor]:
        """The layout-aware loss of a batch and its labels, with `teacher` to label the rearranged copies."""
        return partial(layout_loss, self.network, teacher=Teacher(teacher, self.classes))

    def weights_from_imagenet(self, network: nn.Module) -> dict[str, Tensor]:
        """Our state dict, with the encoder and [CLS] of a timm ViT in place of our own."""
        theirs = network.state_dict()
        if "cls_token" not in theirs or len(list(network.get_submodule("blocks").children())) != self.settings.depth:
            raise SketchExplainError(f"not a ViT of {self.settings.depth} layers, as {self.architecture} is")
        encoder = {
            name.replace(".attn.", ".").replace(".mlp.", "."): value
            for name, value in theirs.items()
            if name.startswith(("blocks.", "norm."))
        }
        return self.network.state_dict() | encoder | {"cls": theirs["cls_token"][0]}

    def batch_capacity(self, sketches: Sequence[Sketch]) -> np.ndarray:
        return self._capacity(SketchSet.of(sketches).stroke_counts)

    def _capacity(self, stroke_counts: np.ndarray) -> np.ndarray:
        room = _CPU_BATCH_VALUES if self.device.type == "cpu" else _GPU_BATCH_VALUES
        return self.network.sequence_lengths(stroke_counts) * self.settings.width / room

    @torch.no_grad()
    def shape_embeddings(self, sketches: Sequence[Sketch]) -> Tensor:
        return self.network.encode_shapes(SketchSet.of(sketches))

    def _encoded(self, sketches: Sequence[Sketch], bins: bool = True) -> tuple[Tensor, Tensor, StrokePlan]:
        # The LSTM runs once, and needs no backward pass, which cuDNN would refuse in evaluation mode.
        batch = accepted_set(self, sketches)
        plan = self.network.plan(batch.stroke_counts, batch.in_sight_bounds, bins)
        return self.shape_embeddings(batch), self.tensor(batch.locations), plan

    def layout_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        batch = accepted_set(self, sketches)
        distinct, rows = _without_repeats(batch)
        shapes = self.shape_embeddings(distinct)[self.tensor(rows)]
        plan = self.network.plan(batch.stroke_counts, batch.in_sight_bounds)
        encoder = None
        if len(plan.packing.rows) <= FEW_TOKENS and not any(each.requires_grad for each in self.network.parameters()):
            encoder = FrozenEncoder(self.network.blocks, plan.packing)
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


def _without_repeats(batch: SketchSet) -> tuple[SketchSet, np.ndarray]:
    """The sketches that differ from the one before, and for each stroke of `batch`, its place among their strokes.

    A search runs many copies of each sketch, whose shapes need encoding only once.
    """
    counts = batch.point_counts
    owners = ragged.owners(counts)
    before = np.arange(len(owners)) - counts[owners]  # the same point of the sketch before, if that is as long
    differs = (batch.points != batch.points[before]).any(1) | (batch.pen_up != batch.pen_up[before])
    is_new = (np.diff(counts, prepend=-1) != 0) | (np.bincount(owners[differs], minlength=len(batch)) > 0)
    distinct = batch[is_new]
    first_strokes = ragged.offsets_of(distinct.stroke_counts)[np.cumsum(is_new) - 1]
    return distinct, ragged.ranges(first_strokes, batch.stroke_counts)


ARCHITECTURES = [
    Architecture(
        "sketchxainet-small",
        "A SketchXAINet for CPUs, with an ink placement term.",
        VectorSettings(width=128, depth=4, heads=4, dropout=0.0, offset_scale=5.0, ink_waves=5, canvas_only=True),
        VectorClassifier,
        4e-3,
        optimizer="muon",
    ),
    Architecture(
        "sketchxainet-tiny",
        "The paper's Tiny.",
        VectorSettings(),
        VectorClassifier,
        3e-4,
        1e-4,
        imagenet="vit_tiny_patch16_224",
    ),
    Architecture(
        "sketchxainet-base",
        "The paper's Base.",
        VectorSettings(width=768, heads=12),
        VectorClassifier,
        3e-4,
        1e-4,
        imagenet="vit_base_patch16_224",
    ),
]
