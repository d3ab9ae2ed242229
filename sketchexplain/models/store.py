"""Model folders: `config.json` and `model.safetensors`. Loading one never runs code from it."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from sketchexplain.common.device import seeded
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike, atomically
from sketchexplain.models.architecture import TrainableModel, build_model

FORMAT_VERSION = 2
CONFIG, WEIGHTS = "config.json", "model.safetensors"


@dataclass(frozen=True)
class CheckpointFormat:
    """Another program's way of saving models, which `load_model`, `--model` and `--init` can then open.

    `recognises(path)` says whether a folder or a file is of this format, and `read(path)` returns its model. Neither
    may run code from it. `files` are the patterns of the file names to fetch for a Hugging Face id.
    """

    name: str
    summary: str
    recognises: Callable[[Path], bool]
    read: Callable[[Path], TrainableModel]
    files: tuple[str, ...] = ()


def save_model(model: TrainableModel, folder: PathLike, *, half: bool = False) -> None:
    """Writes the model's folder; `half` stores the weights in half precision."""
    if not model.architecture:
        raise SketchExplainError(f"{model.info.name} is a wrapped module; only models of an architecture are saved")
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    weights = {
        name: (value.half() if half and value.is_floating_point() else value).cpu().contiguous().clone()
        for name, value in model.network.state_dict().items()
    }
    config = {
        "format_version": FORMAT_VERSION,
        "architecture": model.architecture,
        "settings": asdict(model.settings),
        "classes": list(model.classes),
        "training": model.info.training,
    }
    with atomically(folder / WEIGHTS) as scratch:
        scratch.write_bytes(save(weights))
    with atomically(folder / CONFIG) as scratch:
        scratch.write_text(json.dumps(config, indent=1) + "\n", encoding="utf-8")


def read_config(folder: Path) -> dict[str, Any]:
    path = folder / CONFIG
    try:
        config = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise SketchExplainError(f"{folder}: not a model folder; it has no {CONFIG}") from None
    except ValueError as error:
        raise SketchExplainError(f"{path}: damaged; not valid JSON ({error})") from None
    if not isinstance(config, dict):
        raise SketchExplainError(f"{path}: damaged; it does not hold a JSON object")
    return config


def read_model(folder: Path, config: dict[str, Any]) -> TrainableModel:
    path = folder / CONFIG
    expected = {"format_version": int, "architecture": str, "settings": dict, "classes": list, "training": dict}
    for key, kind in expected.items():
        if not isinstance(config.get(key), kind):
            raise SketchExplainError(f"{path}: damaged; {key!r} is missing or not of type {kind.__name__}")
        if key == "format_version" and config[key] > FORMAT_VERSION:
            raise SketchExplainError(f"{path}: format version {config[key]} needs a newer sketchexplain")
    if config["format_version"] == 1 and config["architecture"] == "sketchxainet-small":
        config["settings"].setdefault("canvas_only", False)
    try:
        with seeded(0):
            model = build_model(config["architecture"], list(map(str, config["classes"])), config["settings"])
    except SketchExplainError as error:
        raise SketchExplainError(f"{path}: {error}") from None
    model.info.training = config["training"]
    set_weights(model, read_weights(folder / WEIGHTS), folder / WEIGHTS)
    return model


def read_weights(path: Path) -> dict[str, torch.Tensor]:
    """A safetensors file, or a torch state dict, from which only tensors are accepted."""
    if not path.is_file():
        raise SketchExplainError(f"{path}: the weights file is missing")
    if path.suffix == ".safetensors":
        try:
            return load_file(path)
        except SafetensorError as error:
            raise SketchExplainError(f"{path}: damaged weights ({error})") from None
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # the unpickler raises many types, with advice to turn its safety off
        weights = None
    if not isinstance(weights, dict) or not all(torch.is_tensor(value) for value in weights.values()):
        raise SketchExplainError(f"{path}: damaged, or not a plain state dict of tensors")
    return weights


def set_weights(model: TrainableModel, weights: dict[str, torch.Tensor], source: PathLike) -> None:
    wanted = model.network.state_dict()
    for name in sorted(wanted.keys() | weights.keys()):
        if name not in wanted or name not in weights or wanted[name].shape != weights[name].shape:
            raise SketchExplainError(f"{source}: the weights do not fit the configuration, starting at {name!r}")
        if not weights[name].isfinite().all():
            raise SketchExplainError(f"{source}: damaged weights; {name!r} holds NaN or infinity")
    model.network.load_state_dict(weights)
