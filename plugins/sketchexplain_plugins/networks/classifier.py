"""What the networks that read point sequences have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

import sketchexplain as sx
from sketchexplain_plugins.networks.sequences import Padded, Sequences

_CPU_BATCH_POINTS, _CPU_BATCH_PIXELS = 8192, 64 * 64 * 64
_GPU_BATCH_FACTOR = 12
_EMPTY_SKETCH_POINTS = 16  # what a sketch costs besides its points


@dataclass(frozen=True)
class Inputs:
    """Sketches as a network reads them.

    `locations` [strokes, 2] moves the strokes from where they were `drawn`, and `presence` [strokes] fades them.
    `renderer` is None for a network without a CNN.
    """

    sequences: Sequences
    renderer: sx.Renderer | None
    drawn: Tensor
    locations: Tensor | None = None
    presence: Tensor | None = None

    def groups(self) -> list[Padded]:
        return self.sequences.groups(self.locations, self.presence)

    def pictures(self, values: Tensor | None = None) -> Tensor:
        """Ink [sketches, 1, size, size], or one channel for each column of `values` [all points, channels]."""
        assert self.renderer is not None
        shifts = None if self.locations is None else self.locations - self.drawn
        if values is None:
            return self.renderer(shifts, self.presence)
        return self.renderer.blend(values.float(), shifts, self.presence)


class PointClassifier(sx.TrainableModel):
    """A network that maps `Inputs` to logits through a last layer named `head`. It takes SLI and the stroke methods.

    A stroke whose presence is 0 leaves the logits of the sketch without it, which `stroke-gradients` relies on.
    """

    reads_strokes = True
    row_format: sx.RowFormat
    shortest_group = 32
    max_points: int | None = None

    def __init__(self, network: nn.Module, classes: Sequence[str], settings: Any) -> None:
        super().__init__(network, classes, settings, sx.ModelInfo(type(network).__name__, max_points=self.max_points))

    def inputs(self, sketches: Sequence[sx.Sketch]) -> Inputs:
        """The sketches as drawn. Pictures are traced first."""
        batch = sx.with_strokes(sketches)
        sx.acceptable(self, batch)  # raises for a sketch that is too long
        sequences = Sequences(batch, self.row_format, self.shortest_group, self.device)
        return Inputs(sequences, self._renderer(batch), self.tensor(batch.locations))

    def _renderer(self, batch: sx.SketchSet) -> sx.Renderer | None:
        return None

    @torch.no_grad()
    def logits(self, sketches: Sequence[sx.Sketch]) -> Tensor:
        with sx.evaluating(self.network):
            return self.network(self.inputs(sketches))

    def layout_function(self, sketches: Sequence[sx.Sketch]) -> Callable[[Tensor], Tensor]:
        inputs = self.inputs(sketches)
        return lambda locations: self._differentiable_logits(replace(inputs, locations=locations))

    def presence_function(self, sketches: Sequence[sx.Sketch]) -> Callable[[Tensor], Tensor]:
        inputs = self.inputs(sketches)
        return lambda presence: self._differentiable_logits(replace(inputs, presence=presence))

    def _differentiable_logits(self, inputs: Inputs) -> Tensor:
        with sx.evaluating(self.network), sx.differentiable_rnns():
            return self.network(inputs)

    def training_loss(self, batch: sx.SketchSet, labels: Tensor, loss: str, rng: np.random.Generator) -> Tensor:
        return functional.cross_entropy(self.network(self.inputs(batch)).float(), labels)

    def heads(self) -> list[str]:
        return ["head"]

    def batch_capacity(self, sketches: Sequence[sx.Sketch]) -> np.ndarray:
        shares = self._shares_of_cpu_batch(sx.SketchSet.of(sketches))
        return shares if self.device.type == "cpu" else shares / _GPU_BATCH_FACTOR

    def _shares_of_cpu_batch(self, batch: sx.SketchSet) -> np.ndarray:
        return (batch.point_counts + _EMPTY_SKETCH_POINTS) / _CPU_BATCH_POINTS


class PointAndPictureClassifier(PointClassifier):
    """A `PointClassifier` with a CNN, which also takes the CAM methods. Its settings are `CnnSettings`."""

    @property
    def image_size(self) -> int:
        return self.settings.image_size

    def split_at_pictures(self, inputs: Inputs) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """The CNN's pictures, and a map from them to logits. It also takes several such batches end to end."""
        raise NotImplementedError

    def maps_of(self, sketches: Sequence[sx.Sketch], layer: str | None = None) -> sx.FeatureMaps:
        pictures, run = self._evaluated_split(sketches)
        return self._layers.feature_maps(pictures, layer, run)

    @cached_property
    def _layers(self) -> sx.Layers:
        with torch.inference_mode(False):
            pictures, run = self._evaluated_split(sx.examples()[:2])
        return sx.Layers(self.network, run, pictures)

    def _evaluated_split(self, sketches: Sequence[sx.Sketch]) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        with torch.no_grad(), sx.evaluating(self.network):
            pictures, logits_of = self.split_at_pictures(self.inputs(sketches))

        def run(changed: Tensor) -> Tensor:
            with sx.evaluating(self.network):
                return logits_of(changed)

        return pictures, run

    def _renderer(self, batch: sx.SketchSet) -> sx.Renderer:
        return sx.Renderer(batch, self.image_size, self.settings.line_width, self.device)

    def _shares_of_cpu_batch(self, batch: sx.SketchSet) -> np.ndarray:
        return np.maximum(super()._shares_of_cpu_batch(batch), self.image_size**2 / _CPU_BATCH_PIXELS)
