"""Two plain convolutional networks."""

from collections import OrderedDict

from torch import Tensor, nn
from torch.nn import functional


class GlobalMean(nn.Module):
    """The mean of each map. Unlike `Tensor.mean`, its gradient stays channels-last, which trains faster."""

    def forward(self, maps: Tensor) -> Tensor:
        return functional.avg_pool2d(maps, maps.shape[2:]).flatten(1)


def small_cnn(class_count: int, width: int) -> nn.Sequential:
    """Six convolutions and a linear head on their mean: quick on a CPU, with maps an eighth of the input."""
    layers: list[nn.Module] = []
    channels = 1
    for factor, kernel, stride in [(1, 5, 2), (2, 3, 2), (2, 3, 1), (4, 3, 2), (4, 3, 1), (6, 3, 1)]:
        convolution = nn.Conv2d(channels, factor * width, kernel, stride, kernel // 2, bias=False)
        channels = factor * width
        layers.append(nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.ReLU(inplace=True)))
    return nn.Sequential(
        OrderedDict(features=nn.Sequential(*layers), pool=GlobalMean(), head=nn.Linear(channels, class_count))
    )


SKETCH_A_NET_SMALLEST_INPUT = 69


def sketch_a_net(class_count: int, width: int) -> nn.Sequential:
    """The single-channel, single-scale network of Yu et al. (2015), who use width 64 on 225 pixels."""

    def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1, padding: int = 0) -> nn.Module:
        layer = nn.Conv2d(inputs, outputs, kernel, stride, padding)
        nn.init.kaiming_normal_(layer.weight)
        return nn.Sequential(layer, nn.ReLU())

    features = nn.Sequential(
        convolution(1, width, 15, stride=3),
        nn.MaxPool2d(3, 2),
        convolution(width, 2 * width, 5),
        nn.MaxPool2d(3, 2),
        convolution(2 * width, 4 * width, 3, padding=1),
        convolution(4 * width, 4 * width, 3, padding=1),
        convolution(4 * width, 4 * width, 3, padding=1),
    )
    # At 225 pixels the maps are 7x7 already; the adaptive pool lets other sizes through.
    pool = nn.Sequential(nn.MaxPool2d(3, 2, ceil_mode=True), nn.AdaptiveAvgPool2d(7), nn.Flatten())
    head = nn.Sequential(
        nn.Linear(4 * width * 49, 8 * width),
        nn.ReLU(),
        nn.Dropout(0.5),
        nn.Linear(8 * width, 8 * width),
        nn.ReLU(),
        nn.Dropout(0.5),
        nn.Linear(8 * width, class_count),
    )
    return nn.Sequential(OrderedDict(features=features, pool=pool, head=head))
