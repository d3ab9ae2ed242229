"""Raster classifiers that let methods look inside. Each small class adds one protocol."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import torch
from torch import Tensor, nn

from sketchexplain.common.device import evaluating
from sketchexplain.models.batching import in_fixed_batches
from sketchexplain.models.feature_maps import FeatureMaps
from sketchexplain.models.raster.attention import attention_weights
from sketchexplain.models.raster.classifier import RasterClassifier
from sketchexplain.models.raster.grids import as_maps, token_grid
from sketchexplain.models.raster.layers import Layers
from sketchexplain.models.raster.patches import evidence_patch_by_patch
from sketchexplain.sketches.sketch import Sketch

Half = Callable[[Tensor], Tensor]


class WithFeatureMaps(RasterClassifier):
    """Opens the CAM methods."""

    feature_layer: str | None = None  # unset: found by running the network
    channels_last = False  # settles the layout of maps that have as many channels as rows

    def halves(self) -> tuple[Half, Half] | None:
        """The network up to `feature_layer` and from there on, if it can be run in two parts. That is quicker."""
        return None

    @cached_property
    def layers(self) -> Layers:
        blank = torch.zeros(self.fixed_batch or 2, 1, self.frame.rows, self.frame.columns, device=self.device)
        return Layers(self.network, self.picture_logits, blank, self.fixed_batch, self.channels_last)

    def maps_of(self, sketches: Sequence[Sketch], layer: str | None = None) -> FeatureMaps:
        return self.feature_maps(self.render(sketches), layer)

    def feature_maps(self, ink: Tensor, layer: str | None = None) -> FeatureMaps:
        layer, halves = layer or self.feature_layer, self.halves()
        pictures = self.frame.pictures(ink)
        if halves and layer and layer == self.feature_layer:
            found = self._maps_between(*halves, pictures, layer)
        else:
            found = self.layers.feature_maps(pictures, layer)
        return replace(found, on_canvas=partial(self.on_canvas, ink=ink))

    def _maps_between(self, body: Half, head: Half, pictures: Tensor, layer: str) -> FeatureMaps:
        with torch.no_grad(), evaluating(self.network):
            maps, restore = as_maps(body(self.colours(pictures)), pictures.shape[2:], self.channels_last)

        def logits_from(changed: Tensor) -> Tensor:
            with evaluating(self.network):
                return head(restore(changed).clone())  # a copy, because an in-place ReLU may follow

        return FeatureMaps(layer, maps, logits_from, copies_per_pass=256)


class WithPatchEvidence(RasterClassifier):
    """Opens the patch heatmaps."""

    # The least rows and columns that the network takes. Smaller patches are laid on blank paper of that shape.
    smallest_input = (1, 1)

    @torch.no_grad()
    def patch_evidence(self, ink: Tensor, targets: Tensor, patch: int, stride: int) -> Tensor:
        return evidence_patch_by_patch(self.picture_logits, ink, targets, patch, stride, self.smallest_input)


class WithBiases(RasterClassifier):
    """Opens FullGrad."""

    def layer_biases(self) -> dict[nn.Module, Tensor]:
        biases: dict[nn.Module, Tensor] = {}
        for layer in self.network.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                biases[layer] = layer.bias.detach()
            elif isinstance(layer, nn.BatchNorm2d) and layer.running_mean is not None and layer.running_var is not None:
                shift = -layer.running_mean / (layer.running_var + layer.eps).sqrt()
                biases[layer] = (shift * layer.weight + layer.bias).detach() if layer.affine else shift
        return biases


class WithPatchAttention(RasterClassifier):
    """Opens `attention`."""

    def patch_attention(self, ink: Tensor) -> tuple[Tensor, int]:
        weights_of = partial(attention_weights, self.picture_logits)
        weights = in_fixed_batches(weights_of, self.fixed_batch, self.frame.pictures(ink))
        rows, columns = self.patch_grid(weights.shape[-1])
        return weights, weights.shape[-1] - rows * columns

    def patch_grid(self, tokens: int) -> tuple[int, int]:
        return token_grid(tokens, (self.frame.rows, self.frame.columns))


class ConvClassifier(WithFeatureMaps, WithPatchEvidence, WithBiases):
    """A `RasterClassifier` for a convolutional network. It adds the CAM methods, FullGrad and patch heatmaps.

    A subclass may set `feature_layer`, the name of the layer for CAM, and `smallest_input`, the least rows and
    columns that the network takes.
    """


class VitClassifier(WithFeatureMaps, WithPatchAttention):
    """A `RasterClassifier` for a vision transformer without windows. It adds the CAM methods and `attention`."""
