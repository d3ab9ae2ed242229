"""Model folders: `config.json`, `model.safetensors` and `seen.bin`. Loading one never runs code from it."""

import json
import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from sketchexplain.common.device import seeded
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike, atomically
from sketchexplain.common.runs import RUN
from sketchexplain.models.architecture import TrainableModel, build_model
from sketchexplain.models.older_runs import OlderRun
from sketchexplain.models.seen import Seen

FORMAT_VERSION = 3
CONFIG, WEIGHTS, SEEN = "config.json", "model.safetensors", "seen.bin"
BEST_SO_FAR = "best-so-far"  # the folder in which a run keeps its model until it ends
_CONFIG_TYPES = {"format_version": int, "architecture": str, "settings": dict, "classes": list, "training": dict}
_log = logging.getLogger("sketchexplain")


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


def save_model(model: TrainableModel, folder: PathLike, *, half: bool = False, overwrite: bool = False) -> None:
    """Writes the model into `folder`, from which `load_model` opens it.

    `half` stores the weights in half precision. A model that is there already is replaced only with `overwrite`.
    """
    if not isinstance(model, TrainableModel) or not model.architecture:
        raise SketchExplainError(f"{model.info.name} is a wrapped module; only models of an architecture are saved")
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise SketchExplainError(f"{folder}: this is a file, and a model needs a folder")
    for name in (CONFIG, WEIGHTS, SEEN):
        if (folder / name).exists() and not overwrite:
            raise SketchExplainError(f"{folder / name} exists; choose another folder, or pass overwrite=True")
    weights = {
        name: (value.half() if half and value.is_floating_point() else value).cpu().contiguous().clone()
        for name, value in model.network.state_dict().items()
    }
    for name, value in weights.items():
        if not value.isfinite().all():
            precision = " in half precision" if half else ""
            raise SketchExplainError(f"{model.info.name} was not saved: {name!r} holds NaN or infinity{precision}")
    seen = model.seen
    config = {
        "format_version": FORMAT_VERSION,
        "architecture": model.architecture,
        "settings": asdict(model.settings),
        "classes": list(model.classes),
        "training": model.info.training,
        "seen": {
            "learnt_count": seen.learnt_count,
            "validated_count": seen.validated_count,
            "teachers": seen.teachers,
            "older_runs": [asdict(run) for run in seen.older_runs],
        },
    }
    # The configuration comes last, since it is what makes the folder a model.
    contents = {WEIGHTS: save(weights), SEEN: seen.packed, CONFIG: json.dumps(config, indent=1).encode() + b"\n"}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        with atomically(folder / name) as scratch:
            scratch.write_bytes(content)


def read_config(folder: Path) -> dict[str, Any]:
    path = folder / CONFIG
    try:
        config = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise SketchExplainError(f"{folder}: {_why_no_model(folder)}") from None
    except (ValueError, RecursionError) as error:
        raise SketchExplainError(f"{path}: damaged; not valid JSON ({error})") from None
    if not isinstance(config, dict):
        raise SketchExplainError(f"{path}: damaged; it does not hold a JSON object")
    return config


def _why_no_model(folder: Path) -> str:
    if not (folder / RUN).exists():
        return f"not a model folder; it has no {CONFIG}"
    best = f"; its best epoch so far is the model {folder / BEST_SO_FAR}" if (folder / BEST_SO_FAR).exists() else ""
    return f"its training did not finish. Go on with `train --resume`{best}"


def read_model(folder: Path) -> TrainableModel:
    """The model in one of our own folders, of any format version."""
    path, config = folder / CONFIG, _checked_config(folder)
    if config["format_version"] == 1 and config["architecture"] == "sketchxainet-small":
        config["settings"].setdefault("canvas_only", False)
    try:
        with seeded(0):
            model = build_model(config["architecture"], list(map(str, config["classes"])), config["settings"])
    except SketchExplainError as error:
        raise SketchExplainError(f"{path}: {error}") from None
    set_weights(model, read_weights(folder / WEIGHTS), folder / WEIGHTS)
    model.seen = read_seen(folder)
    model.info.training = training = config["training"]
    if "best_epoch" in training and "test_accuracy" not in training:
        _log.warning(f"Warning: {folder} holds epoch {training['best_epoch']} of a training run that did not finish.")
    return model


def _checked_config(folder: Path) -> dict[str, Any]:
    path, config = folder / CONFIG, read_config(folder)
    for key, kind in _CONFIG_TYPES.items():
        if not isinstance(config.get(key), kind):
            raise SketchExplainError(f"{path}: damaged; {key!r} is missing or not of type {kind.__name__}")
        if key == "format_version" and config[key] > FORMAT_VERSION:
            raise SketchExplainError(f"{path}: format version {config[key]} needs a newer sketchexplain")
    if not all(isinstance(name, str | int | float) for name in config["classes"]):
        raise SketchExplainError(f"{path}: damaged; 'classes' must be a list of names")
    return config


def read_seen(folder: Path) -> Seen:
    """The record in one of our own folders. For formats 1 and 2, it is made of what they did store."""
    config = _checked_config(folder)
    try:
        if config["format_version"] < 3:
            if "marks" not in config["training"]:
                return Seen()
            return Seen(older_runs=(OlderRun.of(folder, list(map(str, config["classes"])), config["training"]),))
        entry = config["seen"]
        seen = Seen(
            learnt_count=abs(int(entry["learnt_count"])),
            validated_count=abs(int(entry["validated_count"])),
            teachers=tuple(map(str, entry["teachers"])),
            older_runs=tuple(OlderRun(**run) for run in entry["older_runs"]),
            source=str(folder / SEEN),
        )
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise SketchExplainError(f"{folder / CONFIG}: damaged record of the training data ({error})") from None
    # Without the file the model still predicts and explains. Only a measurement needs it.
    return replace(seen, packed=(folder / SEEN).read_bytes()) if (folder / SEEN).is_file() else seen


def read_weights(path: PathLike) -> dict[str, torch.Tensor]:
    """The tensors, by name, of a safetensors file or of a torch state dict. No code in the file is run."""
    path = Path(path)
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
    """Gives the model's network these weights. If one is missing, misshapen or NaN, the error names `source`."""
    wanted = model.network.state_dict()
    for name in sorted(wanted.keys() | weights.keys()):
        if name not in wanted or name not in weights or wanted[name].shape != weights[name].shape:
            raise SketchExplainError(f"{source}: the weights do not fit the configuration, starting at {name!r}")
        if not weights[name].isfinite().all():
            raise SketchExplainError(f"{source}: damaged weights; {name!r} holds NaN or infinity")
    model.network.load_state_dict(weights)
