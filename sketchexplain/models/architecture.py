"""What `train` and `load_model` need from an architecture."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.options import configured
from sketchexplain.models.protocols import ModelInfo
from sketchexplain.registry import installed
from sketchexplain.sketches.sketchset import SketchSet


class TrainableModel:
    """A network with its classes and settings. Subclasses add `logits` and the other protocols."""

    architecture = ""
    losses: tuple[str, ...] = ("plain",)

    def __init__(self, network: nn.Module, classes: Sequence[str], settings: Any, info: ModelInfo) -> None:
        self.network = network
        self.classes: Sequence[str] = tuple(classes)
        self.settings = settings
        self.info = info

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters(), torch.empty(0)).device

    def move_to(self, device: torch.device) -> None:
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def logits(self, sketches: Any) -> Tensor:
        raise NotImplementedError

    def training_loss(self, batch: SketchSet, labels: Tensor, loss: str, rng: np.random.Generator) -> Tensor:
        """The mean loss of a batch; `loss` is one of `losses`, whose first is the default."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.info.name!r}, {len(self.classes)} classes>"


@dataclass(frozen=True)
class Architecture:
    """`build(classes, settings)` makes an untrained model; `settings` is a dataclass of defaults.

    A name that ends in a colon is a family: `timm:resnet18` sets the field `variant` of `timm:`.
    """

    name: str
    summary: str
    settings: Any
    build: Callable[[Sequence[str], Any], TrainableModel]
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    optimizer: str = "adamw"


def find_architecture(name: str) -> Architecture:
    family, colon, _ = name.partition(":")
    return installed().get("architectures", family + colon)


def build_model(name: str, classes: Sequence[str], settings: Mapping[str, Any] | None = None) -> TrainableModel:
    """An untrained model of the architecture `name`, ready to predict."""
    architecture = find_architecture(name)
    values = dict(settings or {})
    if architecture.name.endswith(":"):
        values["variant"] = name.removeprefix(architecture.name)
    if len(classes) < 2:
        raise SketchExplainError(f"a classifier needs at least two classes, not {list(classes)}")
    model = architecture.build(classes, configured(architecture.settings, values, name))
    model.architecture = model.info.name = name
    model.network.eval()
    return model
