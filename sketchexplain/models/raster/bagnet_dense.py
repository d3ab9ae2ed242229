"""BagNet's evidence for the patch at every pixel, exactly, in one pass.

Neighbouring patches share nearly all of their features, so each stride becomes a dilation and every
feature is computed once. Features are kept as rows, only for positions that see ink; row 0 stands for
all the blank ones. Batch norms are folded into the weights, and rows go through a stage in tiles.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from sketchexplain.models.raster.bagnet import BagNet, Bottleneck
from sketchexplain.models.raster.patches import padded_for_patches
from sketchexplain.models.sketchxainet.linear import ROW_MULTIPLE, linear

_TILE_ROWS = 2048
Layer = Callable[[Tensor], Tensor]


def dense_evidence(network: BagNet, colours: Layer, ink: Tensor, targets: Tensor, patch: int) -> Tensor:
    """[sketches, size, size], for a `patch` no smaller than the network's own."""
    stem = _folded(network.conv2, network.bn1)
    stages = [_Stage(stage) for stage in (network.layer1, network.layer2, network.layer3, network.layer4)]
    maps = []
    for picture, target in zip(padded_for_patches(ink, patch)[:, 0], targets, strict=True):
        pixels = torch.cat([picture.new_zeros(1), picture[picture != 0]])
        rows = network.conv1(colours(pixels.view(1, 1, -1, 1)))[0, :, :, 0].T.contiguous()
        index, neighbours = _neighbourhoods(_numbered(picture != 0), 3, 1)
        rows = torch.cat([stem(rows[tile].flatten(1)).relu_() for tile in neighbours.split(_TILE_ROWS)])
        dilation = 1
        for stage in stages:
            index, neighbours = _neighbourhoods(index, stage.kernel, dilation)
            rows = stage(rows, neighbours, network.fc.weight[target] if stage is stages[-1] else None)
            dilation *= stage.stride
        # A patch larger than the network's own holds several of its cells, and takes their mean.
        cells = (patch - network.patch) // dilation + 1
        mean = picture.new_full((1, 1, cells, cells), cells**-2)
        evidence = functional.conv2d(rows[index][None, None], mean, network.fc.bias[target, None], dilation=dilation)
        maps.append(evidence[0, 0, : ink.shape[2], : ink.shape[3]])
    return torch.stack(maps)


def _numbered(active: Tensor) -> Tensor:
    return active.flatten().cumsum(0).view_as(active) * active


def _neighbourhoods(index: Tensor, kernel: int, dilation: int) -> tuple[Tensor, Tensor]:
    """The row of each output position, and for each output row the input rows under its kernel."""
    span = (kernel - 1) * dilation + 1
    under = index.unfold(0, span, 1).unfold(1, span, 1)[..., ::dilation, ::dilation].flatten(2)
    active = under.any(2)
    return _numbered(active), _rounded_up(functional.pad(under[active], (0, 0, 1, 0)))


def _rounded_up(indices: Tensor) -> Tensor:
    """With blank rows added, up to a count that is quick to multiply."""
    return torch.cat([indices, indices.new_zeros(-len(indices) % ROW_MULTIPLE, *indices.shape[1:])])


def _folded(convolution: nn.Conv2d, norm: nn.BatchNorm2d) -> Layer:
    assert norm.running_mean is not None and norm.running_var is not None
    weight, bias = fuse_conv_bn_weights(
        convolution.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
    )
    matrix = weight.permute(0, 2, 3, 1).flatten(1).contiguous()
    return lambda rows: linear(rows, matrix, bias)


class _Stage:
    def __init__(self, stage: nn.Sequential) -> None:
        blocks = [block for block in stage if isinstance(block, Bottleneck)]
        first = blocks[0]
        assert first.downsample is not None
        self.kernel, self.stride = first.conv2.kernel_size[0], first.conv2.stride[0]
        self.shortcut = _folded(*first.downsample)
        self.blocks = [(_folded(b.conv1, b.bn1), _folded(b.conv2, b.bn2), _folded(b.conv3, b.bn3)) for b in blocks]

    def __call__(self, rows: Tensor, neighbours: Tensor, head: Tensor | None) -> Tensor:
        (narrow, mix, widen), *rest = self.blocks
        narrowed = torch.cat([narrow(tile).relu_() for tile in rows.split(_TILE_ROWS)])
        outputs = []
        for tile in neighbours.split(_TILE_ROWS):
            x = widen(mix(narrowed.index_select(0, tile.flatten()).view(len(tile), -1)).relu_())
            # Many positions that see ink have blank paper under their corner, and share one shortcut.
            corners, places = tile[:, 0].unique(return_inverse=True)
            x = x.add_(self.shortcut(rows.index_select(0, _rounded_up(corners))).index_select(0, places)).relu_()
            for first, second, third in rest:
                x = third(second(first(x).relu_()).relu_()).add_(x).relu_()
            outputs.append(x if head is None else x @ head)
        return torch.cat(outputs)
