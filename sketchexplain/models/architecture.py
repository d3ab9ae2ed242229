"""What `train` and `load_model` need from an architecture."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from sketchexplain.common.device import memory_of
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.labels import label_key
from sketchexplain.common.options import configured
from sketchexplain.models.protocols import Classifier, ModelInfo
from sketchexplain.models.seen import Seen
from sketchexplain.registry import installed
from sketchexplain.sketches.sketchset import SketchSet

Loss = Callable[[SketchSet, Tensor, np.random.Generator], Tensor]


class TrainableModel:
    """A torch `network` with its `classes`, which `train` can fit and `save_model` can store.

    A subclass writes `logits` and `training_loss`, and the methods of any further protocol, such as `LayoutModel`.
    It may also set:

    - `losses`: the names that `--loss` takes. The first is the default.
    - `reads_strokes`: whether the network sees the strokes' order, direction and cuts, which training then varies.

    `settings` is the architecture's dataclass, and `seen` the record of what the model learnt from.
    """

    architecture = ""
    losses: tuple[str, ...] = ("plain",)
    reads_strokes = False
    seen = Seen()

    def __init__(self, network: nn.Module, classes: Sequence[str], settings: Any, info: ModelInfo) -> None:
        check_classes(classes)
        self.network = network
        self.classes: Sequence[str] = tuple(classes)
        self.settings = settings
        self.info = info

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return next(self.network.parameters(), torch.empty(0)).device

    def move_to(self, device: torch.device) -> None:
        """Moves the weights, and lays out those of 2-D convolutions as the device is quickest with them."""
        self.network.to(device)
        if device.type != "mps" and all(weight.ndim <= 4 for weight in self.network.parameters()):
            self.network.to(memory_format=torch.channels_last)

    def tensor(self, array: np.ndarray) -> Tensor:
        """A copy of the array on the model's device."""
        if self.device.type == "mps" and array.dtype == np.float64:  # Apple's GPU has no doubles
            array = array.astype(np.float32)
        return torch.tensor(array, device=self.device)

    def logits(self, sketches: Any) -> Tensor:
        """[sketches, classes], without gradients. No row depends on the other sketches."""
        raise NotImplementedError

    def training_loss(self, batch: SketchSet, labels: Tensor, loss: str, rng: np.random.Generator) -> Tensor:
        """The mean loss of a batch, a scalar. `labels` [sketches] are class numbers, and `loss` is one of `losses`."""
        raise NotImplementedError

    def heads(self) -> list[str]:
        """The names of the layers that depend on the classes. By default, the last with one output for each."""
        names = [
            name
            for name, layer in self.network.named_modules()
            if isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d) and len(layer.weight) == len(self.classes)
        ]
        return names[-1:]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.info.name!r}, {len(self.classes)} classes>"


@runtime_checkable
class Pupil(Protocol):
    """A `TrainableModel` whose default loss can take in another model's opinion, for `--teacher`."""

    def loss_with_teacher(self, teacher: Classifier) -> Loss:
        """A function of a batch, its labels [sketches] and random numbers, which gives the mean loss."""


@runtime_checkable
class ImageNetHeir(Protocol):
    """A `TrainableModel` that can start from a timm network of another layout, for `--init timm:NAME`."""

    def weights_from_imagenet(self, network: nn.Module) -> dict[str, Tensor]:
        """The model's own state dict, with the weights that it takes from `network`."""


@dataclass(frozen=True)
class Architecture:
    """A network that `train --arch` offers.

    `build(classes, settings)` makes an untrained `TrainableModel`. `settings` is a dataclass of options with their
    defaults. `imagenet` names the timm network that `--pretrained` starts from.

    A name that ends in a colon is a family: `timm:resnet18` sets the field `variant` of `timm:`.
    """

    name: str
    summary: str
    settings: Any
    build: Callable[[Sequence[str], Any], TrainableModel]
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    optimizer: str = "adamw"
    imagenet: str | None = None


def check_classes(classes: Sequence[str]) -> None:
    """Refuses a list in which two names mean the same class, because one output could then never be right."""
    counts = Counter(label_key(str(name)) for name in classes)
    if repeated := [name for name in classes if counts[label_key(str(name))] > 1]:
        raise SketchExplainError(f"class names must differ, but these repeat: {', '.join(map(repr, repeated[:6]))}")


def find_architecture(name: str) -> Architecture:
    family, colon, _ = name.partition(":")
    return installed().get("architectures", family + colon)


def build_model(name: str, classes: Sequence[str], settings: Mapping[str, Any] | None = None) -> TrainableModel:
    """An untrained model of the architecture `name`, ready to predict. `settings` change its defaults."""
    architecture = find_architecture(name)
    values = dict(settings or {})
    if architecture.name.endswith(":"):
        values["variant"] = name.removeprefix(architecture.name)
    if len(classes) < 2:
        raise SketchExplainError(f"a classifier needs at least two classes, not {list(classes)}")
    chosen = configured(architecture.settings, values, name)
    if _may_be_large(chosen, architecture.settings):
        needed, memory = _weight_bytes(architecture, classes, chosen), memory_of(torch.device("cpu"))
        if 2 * needed > memory:  # loading or saving holds a second copy
            raise SketchExplainError(
                f"{name} is too large with these settings: its weights take {needed / 1e9:,.1f} GB, "
                f"and the machine has {memory / 1e9:,.1f} GB"
            )
    model = architecture.build(classes, chosen)
    if not isinstance(model, TrainableModel):
        raise SketchExplainError(f"the architecture {name} built a {type(model).__name__}, not a TrainableModel")
    model.settings = chosen
    model.architecture = model.info.name = name
    model.network.eval()
    return model


def _may_be_large(chosen: Any, defaults: Any) -> bool:
    """Whether a size is above its default or a variant is named. Counting weights takes time that most loads lack."""
    for name, value in vars(chosen).items():
        default = getattr(defaults, name)
        if name == "variant" or (isinstance(value, int) and value > (default or 1)):
            return True
    return False


class _WeightsWithoutMemory(TorchFunctionMode):
    """Layers make their weights with `torch.empty`. This puts those on the meta device, and skips filling them.

    With all tensors on that device, the first arithmetic would spend seconds importing torch's compiler.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if func is torch.empty:
            return func(*args, **kwargs | {"device": "meta"})
        first = args[0] if args else kwargs.get("tensor")
        works_in_place = name.endswith("_") and not name.startswith("_")
        if works_in_place and isinstance(first, Tensor) and first.is_meta:
            return first
        return func(*args, **kwargs)


def _weight_bytes(architecture: Architecture, classes: Sequence[str], settings: Any) -> int:
    """Counted without allocating them. It is 0 for a network that cannot be built in that way."""
    try:
        with torch.random.fork_rng([]), _WeightsWithoutMemory():
            network = architecture.build(classes, settings).network
    except (RuntimeError, TypeError, ValueError):  # a real mistake shows again in the real build
        return 0
    return sum(weight.nbytes for weight in network.parameters())
