"""Everything a killed run needs to go on, in one atomically written safetensors file."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor
from torch.optim import Optimizer

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import atomically
from sketchexplain.models.store import read_weights
from sketchexplain.training.step import Stepper

CHECKPOINT = "checkpoint.safetensors"


@dataclass
class Progress:
    step: int = 0
    epoch_loss: float = 0.0
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def best(self) -> dict[str, Any]:
        """The latest of the epochs with the highest validation accuracy; without validation, the latest."""
        return max(reversed(self.history), key=lambda epoch: epoch["valid_accuracy"] or 0)

    @property
    def epochs_without_gain(self) -> int:
        accuracies = [epoch["valid_accuracy"] for epoch in self.history if epoch["valid_accuracy"] is not None]
        return len(accuracies) - 1 - accuracies.index(max(accuracies)) if accuracies else 0


def _optimized(stepper: Stepper) -> list[tuple[Optimizer, Tensor]]:
    return [(each, weight) for each in stepper.optimizers for group in each.param_groups for weight in group["params"]]


def save_checkpoint(folder: Path, stepper: Stepper, progress: Progress) -> None:
    tensors = {f"network/{name}": value for name, value in stepper.model.network.state_dict().items()}
    for number, (optimizer, weight) in enumerate(_optimized(stepper)):
        tensors |= {f"{number}/{name}": value for name, value in optimizer.state.get(weight, {}).items()}
    copies = {name: value.cpu().contiguous().clone() for name, value in tensors.items()}
    with atomically(folder / CHECKPOINT) as scratch:
        scratch.write_bytes(save(copies, {"progress": json.dumps(asdict(progress))}))


def restore_checkpoint(folder: Path, stepper: Stepper) -> Progress:
    """Loads the folder's checkpoint, if it has one, into the stepper."""
    path = folder / CHECKPOINT
    if not path.exists():
        return Progress()
    try:
        return _restored(path, stepper)
    except (KeyError, IndexError, TypeError, RuntimeError, json.JSONDecodeError):
        raise SketchExplainError(f"{path}: damaged, or not of this run; delete it to start again") from None


def _restored(path: Path, stepper: Stepper) -> Progress:
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, value in read_weights(path).items():
        group, name = key.partition("/")[::2]
        groups[group][name] = value
    stepper.model.network.load_state_dict(groups.pop("network"))
    optimized = _optimized(stepper)
    for number, state in groups.items():
        optimizer, weight = optimized[int(number)]
        # The fused optimiser walks memory, so its moments must be laid out as their weight is.
        optimizer.state[weight] = {
            name: value.to(weight.device, copy=True) if name == "step" else weight.detach().clone().copy_(value)
            for name, value in state.items()
        }
    with safe_open(path, "pt") as file:
        return Progress(**json.loads(file.metadata()["progress"]))
