"""BagNet (Brendel and Bethge, 2019): a ResNet-50 whose logits are the mean over small patches.

Layers carry the names of the authors' state dicts, so that those load as they are.
"""

from torch import Tensor, nn
from torch.nn import functional

from sketchexplain.models.raster.convnets import GlobalMean

AUTHORS_BLOCKS = (3, 4, 6, 3)
CELL_SPACING = 8
_STRIDES = (2, 2, 2, 1)
_STAGES_WITH_3X3 = {9: 2, 17: 3, 33: 4}


class _Strided(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        if self.kernel_size != (1, 1) or self.stride == (1, 1):
            return super().forward(x)
        # oneDNN's backward pass of a strided 1x1 convolution corrupts memory when there are few channels.
        return functional.conv2d(functional.avg_pool2d(x, 1, self.stride[0]), self.weight)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, planes: int, kernel: int, stride: int) -> None:
        super().__init__()
        outputs = 4 * planes
        self.conv1, self.bn1 = nn.Conv2d(inputs, planes, 1, bias=False), nn.BatchNorm2d(planes)
        self.conv2, self.bn2 = _Strided(planes, planes, kernel, stride, bias=False), nn.BatchNorm2d(planes)
        self.conv3, self.bn3 = nn.Conv2d(planes, outputs, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = None
        if stride != 1 or inputs != outputs:
            self.downsample = nn.Sequential(_Strided(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        branch = self.bn1(self.conv1(x)).relu()
        branch = self.bn2(self.conv2(branch)).relu()
        branch = self.bn3(self.conv3(branch))
        shortcut = self.downsample(x) if self.downsample else x
        # Nothing is padded, so the branch is smaller; the authors crop the shortcut at the far edges.
        if shortcut.shape != branch.shape:
            excess = (0, branch.shape[3] - shortcut.shape[3], 0, branch.shape[2] - shortcut.shape[2])
            shortcut = functional.pad(shortcut, excess)  # unlike slicing, keeps gradients channels-last
        return (branch + shortcut).relu()


class BagNet(nn.Module):
    def __init__(self, class_count: int, patch: int, width: int = 64, depth: int | None = None) -> None:
        super().__init__()
        self.patch = patch
        self.conv1 = nn.Conv2d(3, width, 1, bias=False)
        self.conv2 = nn.Conv2d(width, width, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        stages, inputs = [], width
        for stage, (blocks, stride) in enumerate(zip(AUTHORS_BLOCKS, _STRIDES, strict=True)):
            planes = width << stage
            first = Bottleneck(inputs, planes, 3 if stage < _STAGES_WITH_3X3[patch] else 1, stride)
            inputs = 4 * planes
            rest = [Bottleneck(inputs, planes, 1, 1) for _ in range((depth or blocks) - 1)]
            stages.append(nn.Sequential(first, *rest))
        self.layer1, self.layer2, self.layer3, self.layer4 = stages
        self.pool = GlobalMean()
        self.fc = nn.Linear(inputs, class_count)

    def features(self, image: Tensor) -> Tensor:
        x = self.bn1(self.conv2(self.conv1(image))).relu()
        return self.layer4(self.layer3(self.layer2(self.layer1(x))))

    def head(self, maps: Tensor) -> Tensor:
        return self.fc(self.pool(maps))

    def forward(self, image: Tensor) -> Tensor:
        return self.head(self.features(image))
