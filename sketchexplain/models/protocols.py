"""What a model can do. Explainers ask for these, never for a concrete model.

Each protocol's docstring is a phrase, because it also completes the message "it needs ...".
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

if TYPE_CHECKING:
    import numpy as np
    import torch
    from torch import Tensor, nn

    from sketchexplain.models.feature_maps import FeatureMaps
    from sketchexplain.sketches.rendering import Renderer
    from sketchexplain.sketches.sketch import Sketch


@dataclass
class ModelInfo:
    """A model's name, what it refuses, and how it was trained.

    A sketch with more than `max_strokes` strokes or `max_points` points is refused. Pictures are traced into strokes
    unless `reads_images` is set. `max_patch` is the side of the largest patch that fits the network's picture.
    """

    name: str
    max_strokes: int | None = None
    max_points: int | None = None
    reads_images: bool = False
    training: dict[str, Any] = field(default_factory=dict)
    max_patch: int | None = None


@runtime_checkable
class Classifier(Protocol):
    """class scores"""

    classes: Sequence[str]
    info: ModelInfo

    @property
    def device(self) -> torch.device: ...

    def logits(self, sketches: Sequence[Sketch]) -> Tensor:
        """[sketches, classes], without gradients. No row depends on the other sketches."""


@runtime_checkable
class BatchingModel(Classifier, Protocol):
    """batches of a size that it chooses"""

    def batch_capacity(self, sketches: Sequence[Sketch]) -> np.ndarray:
        """[sketches]: the share of one batch that each sketch takes up. Other models get 64 sketches at a time."""


@runtime_checkable
class SubsetModel(Classifier, Protocol):
    """a quick way to score subsets of strokes"""

    def subset_logits(self, sketches: Sequence[Sketch], owners: np.ndarray, kept: np.ndarray) -> Tensor:
        """[subsets, classes]. Subset `i` is the strokes of sketch `owners[i]` where the row `kept[i]` is true."""


@runtime_checkable
class LayoutModel(Classifier, Protocol):
    """class scores as a function of stroke locations"""

    def layout_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        """A differentiable map from all the sketches' locations, end to end [strokes, 2], to logits."""


@runtime_checkable
class NetworkModel(Classifier, Protocol):
    """access to the weights"""

    @property
    def network(self) -> nn.Module: ...


@runtime_checkable
class PixelModel(NetworkModel, Protocol):
    """pixel input"""

    image_size: int

    def renderer(self, sketches: Sequence[Sketch]) -> Renderer:
        """The sketches, ready to be drawn with the model's pen."""

    def render(self, sketches: Sequence[Sketch]) -> Tensor:
        """The whole canvas as the model draws it, [sketches, 1, image_size, image_size]: 0 is paper and 1 is ink."""

    def pixel_logits(self, ink: Tensor) -> Tensor:
        """Differentiable logits of such ink, [sketches, classes]."""


@runtime_checkable
class CamModel(Classifier, Protocol):
    """the feature maps of an image network"""

    image_size: int

    def maps_of(self, sketches: Sequence[Sketch], layer: str | None = None) -> FeatureMaps:
        """The maps of `layer`, or of the layer that the model declares. The model may read the strokes as well."""


@runtime_checkable
class FeatureMapModel(PixelModel, Protocol):
    """the feature maps of any picture"""

    def feature_maps(self, ink: Tensor, layer: str | None = None) -> FeatureMaps:
        """The maps of `layer`, or of the layer that the model declares, for ink [sketches, 1, size, size]."""


@runtime_checkable
class BiasModel(PixelModel, Protocol):
    """convolutional layers that take hooks"""

    def layer_biases(self) -> dict[nn.Module, Tensor]:
        """What each convolution and batch norm adds to each of its channels, [channels]."""

    def on_canvas(self, cells: Tensor, ink: Tensor) -> Tensor:
        """Values that tile the network's input, [sketches, rows, columns], laid on the canvas as `ink` is."""


@runtime_checkable
class ConvolutionalModel(PixelModel, Protocol):
    """a convolutional network"""

    def patch_evidence(self, ink: Tensor, targets: Tensor, patch: int, stride: int) -> Tensor:
        """The target's logit for the patch around every `stride`-th pixel: [sketches, rows, columns]."""


@runtime_checkable
class BagOfPatchesModel(ConvolutionalModel, Protocol):
    """logits that are the mean over small patches"""

    @property
    def patch_size(self) -> int:
        """The side of the patches, in pixels. The patch heatmap of such a model is its own reasoning."""


@runtime_checkable
class PatchAttentionModel(PixelModel, Protocol):
    """attention between image patches"""

    def patch_attention(self, ink: Tensor) -> tuple[Tensor, int]:
        """[sketches, layers, heads, tokens, tokens], and how many leading tokens are not patches."""

    def patch_grid(self, tokens: int) -> tuple[int, int]:
        """The rows and columns of the patches among so many tokens."""

    def on_canvas(self, cells: Tensor, ink: Tensor) -> Tensor:
        """Values that tile the network's input, [sketches, rows, columns], laid on the canvas as `ink` is."""


@runtime_checkable
class StrokeAttentionModel(Classifier, Protocol):
    """attention between strokes"""

    def stroke_attention(self, sketches: Sequence[Sketch]) -> list[Tensor]:
        """For each sketch [layers, heads, tokens, tokens]: [CLS], the strokes, then any padding."""


@runtime_checkable
class PointAttentionModel(Classifier, Protocol):
    """a weight for each point"""

    def point_attention(self, sketches: Sequence[Sketch]) -> Tensor:
        """[points]: the weight that the network gives each point of every sketch, end to end."""


@runtime_checkable
class PresenceModel(Classifier, Protocol):
    """class scores as a function of each stroke's presence"""

    def presence_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        """A differentiable map from [strokes] weights, 0 for absent and 1 for as drawn, to logits."""


@runtime_checkable
class ShapeModel(Classifier, Protocol):
    """stroke shape embeddings"""

    def shape_embeddings(self, sketches: Sequence[Sketch]) -> Tensor:
        """One row for every stroke of every sketch."""

    def shape_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        """A differentiable map from such rows to logits."""


@runtime_checkable
class OrderModel(Classifier, Protocol):
    """stroke order embeddings"""

    def order_embeddings(self) -> Tensor | None:
        """One row for each place in the drawing order, or None if the model ignores order."""


def missing_protocols(model: Classifier, needs: Sequence[Any]) -> str | None:
    """In words, from the protocols' docstrings, what the model lacks."""
    missing = [protocol.__doc__ for protocol in needs if not isinstance(model, protocol)]
    return f"it needs {' and '.join(missing)}" if missing else None
