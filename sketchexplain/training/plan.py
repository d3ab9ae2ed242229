"""The options of a training run."""

from dataclasses import dataclass
from typing import Literal

from sketchexplain.common.options import option


@dataclass(frozen=True)
class TrainingPlan:
    """The options of `train` that every architecture has. Each is a keyword in Python and a flag of the command."""

    per_class: int | None = option(None, "Use only the first N sketches of each class.", minimum=1)
    epochs: int = option(10, "Passes over the training data.", minimum=1)
    max_steps: int | None = option(None, "Shorten the run, and its schedule, to N steps.", minimum=1)
    batch_size: int = option(128, "Sketches in a step, over all processes.", minimum=2)
    loss: str | None = option(None, "One of the architecture's: plain, or layout, which is SketchXAINet's default.")
    teacher: str | None = option(None, "A raster model that labels rearranged copies, for the layout-aware loss.")
    optimizer: Literal["adamw", "muon"] | None = option(None, "Each architecture has its default.")
    learning_rate: float | None = option(None, "Peak rate; each architecture has its default.", minimum=0)
    init: str | None = option(None, "Start from a model, a state dict file, or timm:NAME for ImageNet weights.")
    pretrained: bool = option(False, "Start from the ImageNet weights that suit the architecture.")
    unfreeze: str | None = option(None, "Train only these layers, as a,b,c, and the head.")
    augment: bool = option(True, "Distort the training sketches at random.")
    rotations: int = option(1, "Turn sketches by one of N even angles; 12 gives 30-degree steps.", minimum=1)
    patience: int | None = option(None, "Stop after N epochs without a better validation figure.", minimum=1)
    folds: int | None = option(None, "Cross-validate over N folds and keep the best.", minimum=2)
    precision: Literal["auto", "fp32"] = option("auto", "auto uses bfloat16 where the hardware is fast at it.")
    seed: int = option(0, "Seed of the weights, split, order and augmentation.", minimum=0, maximum=2**32 - 1)
