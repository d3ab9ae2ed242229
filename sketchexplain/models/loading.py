"""Finding the model that a name means."""

import logging
import os
import re
import runpy
import sys
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, cast

import torch

from sketchexplain.common.device import best_device, chosen_device, using_device
from sketchexplain.common.errors import SketchExplainError, unknown_name
from sketchexplain.common.files import BUNDLED, PathLike
from sketchexplain.common.runs import RUN
from sketchexplain.models.architecture import TrainableModel
from sketchexplain.models.protocols import Classifier, NetworkModel, missing_protocols
from sketchexplain.models.seen import Seen, weights_digest
from sketchexplain.models.store import CONFIG, SEEN, WEIGHTS, CheckpointFormat, read_config, read_model, read_seen
from sketchexplain.readers.reading import examples
from sketchexplain.registry import installed

DEFAULT_MODEL, DEFAULT_RASTER_MODEL = "quickdraw30", "quickdraw30-cnn"
BUNDLED_PREFIX = "bundled:"
_LEAVE_DEVICE_OUT = "choose the device where the model is made, and leave out --device"
_log = logging.getLogger("sketchexplain")


def bundled_models() -> list[str]:
    """The names of the models that come with the package."""
    return sorted(config.parent.name for config in BUNDLED.glob(f"*/{CONFIG}"))


class ModelUser(Protocol):
    """A method, or anything else that may name a default model and object to others."""

    @property
    def default_model(self) -> str | None: ...

    def objection(self, model: Classifier) -> str | None: ...


def default_model(
    pixels: bool = False,
    method: ModelUser | None = None,
    needs: Sequence[type] = (),
    *,
    loaded: Mapping[str, TrainableModel] | None = None,
) -> TrainableModel:
    """The bundled model that is used when none is named, in Python and on the command line alike.

    It is the one that `method` names, if any. Otherwise it is `quickdraw30`, or `quickdraw30-cnn` if the input holds
    pictures (`pixels`). If that one does not suit `method`, or lacks a protocol in `needs`, the other is taken.
    `loaded` are bundled models that the caller has loaded already, by name.
    """

    def bundled(name: str) -> TrainableModel:
        return loaded[name] if loaded and name in loaded else load_model(BUNDLED_PREFIX + name)

    if method and (named := method.default_model):
        return bundled(named) if named in bundled_models() else load_model(named)
    names = [DEFAULT_RASTER_MODEL, DEFAULT_MODEL] if pixels else [DEFAULT_MODEL, DEFAULT_RASTER_MODEL]
    for model in map(bundled, names):
        if not missing_protocols(model, needs) and not (method and method.objection(model)):
            return model
    return bundled(names[0])  # neither suits, and the caller says why


def default_classes() -> list[str]:
    return read_config(BUNDLED / DEFAULT_MODEL)["classes"]


def load_model(
    name: PathLike = BUNDLED_PREFIX + DEFAULT_MODEL, device: torch.device | str | None = None
) -> TrainableModel:
    """The model that `name` means, frozen, on `device` or else on the fastest. `name` is tried as:

    - `FILE.py` or `FILE.py:NAME`, which runs that script and takes its variable `model`, or `NAME`;
    - a model's folder, or a checkpoint of an installed format;
    - a bundled model. `bundled:NAME` means it even where a folder has the same name;
    - a Hugging Face id.
    """
    name = str(name)
    script = re.fullmatch(r"(.+\.py)(?::(\w+))?", name)
    with using_device(device):
        if script and not Path(name).is_dir():
            return _from_script(Path(script[1]), script[2] or "model", name)
        path = _path_of(name)
        if name in bundled_models() and path != BUNDLED / name:
            _log.info(f"Using your folder ./{name}; the bundled model of that name is {BUNDLED_PREFIX}{name}.")
            name = f"./{name}"
        return load_checkpoint(path, name.removeprefix(BUNDLED_PREFIX))


def load_checkpoint(path: Path, name: str) -> TrainableModel:
    """The model at `path`, which is never taken for anything but a path."""
    if foreign := format_of(path):
        model = foreign.read(path)
        if not isinstance(model, Classifier):
            raise SketchExplainError(f"{path}: the format {foreign.name} gave a {type(model).__name__}, not a model")
    elif path.is_dir():
        model = read_model(path)
        if model.seen.older_runs and not model.seen.count:
            model.seen |= _named_by_older_folder(path, model.info.training)
    else:
        raise SketchExplainError(
            f"{path}: this is a file of no installed checkpoint format; give the model's folder, "
            "or see `sketchexplain wrap --help` for a network of your own"
        )
    model.info.name = name
    if isinstance(model, TrainableModel):
        model.network.requires_grad_(False)
        model.move_to(best_device(model.network))
    return model


def format_of(path: Path) -> CheckpointFormat | None:
    """The installed format that `path` has. Our own folders are never another format's."""
    if (path / CONFIG).is_file() and {"format_version", "architecture"} <= read_config(path).keys():
        return None
    return next((each for each in installed().all("checkpoint_formats") if each.recognises(path)), None)


def as_model(model: Classifier | PathLike) -> Classifier:
    if isinstance(model, str | os.PathLike):
        return load_model(model)
    if not isinstance(model, Classifier):
        raise SketchExplainError(f"a {type(model).__name__} is not a classifier, a model's name or its folder")
    return model


def run_script(path: PathLike) -> dict[str, Any]:
    """Runs a Python file that the user named, and returns its variables. An error in it is reported with its line."""
    path = Path(path)
    if not path.is_file():
        raise SketchExplainError(f"{path}: no such file")
    sys.path.append(str(path.absolute().parent))  # so that it can import its neighbours
    try:
        return runpy.run_path(str(path), run_name=path.stem)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}:{lines[-1]}" if lines else path
        raise SketchExplainError(f"{place}: {type(error).__name__}: {error}") from error


def _from_script(path: Path, variable: str, name: str) -> TrainableModel:
    model = run_script(path).get(variable)
    if not isinstance(model, Classifier):
        raise SketchExplainError(
            f"{path}: it must set `{variable}` to what wrap_raster, wrap_vector or wrap_function returns; "
            f"`sketchexplain wrap {path} DATA --out wrapped.py` writes such a script"
        )
    model.info.name = name
    if chosen_device() not in (None, model.device):
        move_scripts_network(model.network if isinstance(model, NetworkModel) else model, name)
        _check_runs_where_moved(model)
    return cast(TrainableModel, model)


def move_scripts_network(network: object, name: str) -> None:
    """A script's network stays where the script puts it, unless the user has named a device."""
    device = chosen_device()
    if device and isinstance(network, torch.nn.Module):
        network.to(device)
    elif device and device.type != "cpu":
        raise SketchExplainError(f"{name}: only a torch module can be moved to {device}; {_LEAVE_DEVICE_OUT}")


def _check_runs_where_moved(model: Classifier) -> None:
    """A tensor that a network makes for itself may have stayed behind."""
    try:
        model.logits(examples()[:1])
    except (RuntimeError, SketchExplainError) as error:
        raise SketchExplainError(
            f"{model.info.name}: it does not run on {model.device} ({error}); {_LEAVE_DEVICE_OUT}"
        ) from error


def _named_by_older_folder(folder: Path, training: dict[str, Any]) -> Seen:
    """Formats 1 and 2 know their start and their teacher by name only. Those that are still there add their records."""
    seen = Seen()
    for role in ("init", "teacher"):
        name = str(training.get(role) or "")
        places = [BUNDLED / name] if name in bundled_models() else [Path(name), folder.parent / Path(name).name]
        for place in places if name else ():
            with suppress(SketchExplainError, OSError):
                seen |= read_seen(place)
                if role == "teacher" and (digest := weights_digest(read_model(place))):
                    seen |= Seen(teachers=(digest,))
                break
    return seen


def _path_of(name: str) -> Path:
    path, bundled = Path(name), name.removeprefix(BUNDLED_PREFIX)
    # A folder of sketches may well be called quickdraw30, so only a model's folder hides the bundled model.
    if bundled in bundled_models() and not (name == bundled and any((path / file).exists() for file in (CONFIG, RUN))):
        return BUNDLED / bundled
    if os.path.exists(name):  # noqa: PTH110 - Path.exists raises for a name that is too long
        return path
    # A mistyped path below an existing folder is not sent to the hub.
    if re.fullmatch(r"\w[\w.-]{0,95}/\w[\w.-]*", name) and not path.parent.exists():
        return _downloaded(name)
    raise SketchExplainError(f"{name}: no such folder, and {unknown_name('bundled model', bundled, bundled_models())}")


def _downloaded(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    foreign = [pattern for each in installed().all("checkpoint_formats") for pattern in each.files]
    try:
        return Path(snapshot_download(repository, allow_patterns=[CONFIG, WEIGHTS, SEEN, *foreign]))
    except Exception as error:  # the client's error types change with its HTTP library
        cause = str(error).strip().partition("\n")[0]
        raise SketchExplainError(
            f"{repository}: no such folder, and Hugging Face did not provide it ({cause})"
        ) from None
