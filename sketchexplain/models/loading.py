"""Finding the model that a name means."""

import os
import re
import runpy
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, cast

import torch

from sketchexplain.common.device import best_device
from sketchexplain.common.errors import SketchExplainError, unknown_name
from sketchexplain.common.files import BUNDLED, PathLike
from sketchexplain.models.architecture import TrainableModel
from sketchexplain.models.protocols import Classifier, missing_protocols
from sketchexplain.models.sketchxainet.authors_checkpoint import (
    CLASS_NAMES,
    PICKLED_WEIGHTS,
    is_authors_config,
    read_authors_model,
)
from sketchexplain.models.store import CONFIG, WEIGHTS, read_config, read_model

DEFAULT_MODEL, DEFAULT_RASTER_MODEL = "quickdraw30", "quickdraw30-cnn"


def bundled_models() -> list[str]:
    return sorted(config.parent.name for config in BUNDLED.glob(f"*/{CONFIG}"))


class ModelUser(Protocol):
    """A method, or anything else that may name a default model and object to others."""

    @property
    def default_model(self) -> str | None: ...

    def objection(self, model: Classifier) -> str | None: ...


def default_model(pixels: bool = False, method: ModelUser | None = None, needs: Sequence[type] = ()) -> TrainableModel:
    """The bundled model that is used when none is named, in Python and on the command line alike.

    It is the one that `method` names, if any. Otherwise it is `quickdraw30`, or `quickdraw30-cnn` if the input holds
    pictures (`pixels`). If that one does not suit `method`, or lacks a protocol in `needs`, the other is taken.
    """
    if method and method.default_model:
        return load_model(method.default_model)
    names = [DEFAULT_RASTER_MODEL, DEFAULT_MODEL] if pixels else [DEFAULT_MODEL, DEFAULT_RASTER_MODEL]
    for name in names:
        model = load_model(name)
        if not missing_protocols(model, needs) and not (method and method.objection(model)):
            return model
    return load_model(names[0])  # neither suits, and the caller says why


def default_classes() -> list[str]:
    return read_config(BUNDLED / DEFAULT_MODEL)["classes"]


def load_model(name: PathLike = DEFAULT_MODEL, device: torch.device | str | None = None) -> TrainableModel:
    """A bundled model, a folder or a Hugging Face id; frozen, and, on a GPU if there is one.

    `FILE.py` or `FILE.py:NAME` runs that script and takes its variable `model`, or `NAME`.
    """
    if script := re.fullmatch(r"(.+\.py)(?::(\w+))?", str(name)):
        return _from_script(Path(script[1]), script[2] or "model", str(name))
    folder = _folder_of(str(name))
    config = read_config(folder)
    model = (read_authors_model if is_authors_config(config) else read_model)(folder, config)
    model.info.name = str(name)
    model.network.requires_grad_(False)
    model.move_to(torch.device(device or best_device()))
    return model


def as_model(model: Classifier | PathLike) -> Classifier:
    if isinstance(model, str | os.PathLike):
        return load_model(model)
    if not isinstance(model, Classifier):
        raise SketchExplainError(f"a {type(model).__name__} is not a classifier, a model's name or its folder")
    return model


def _from_script(path: Path, variable: str, name: str) -> TrainableModel:
    if not path.is_file():
        raise SketchExplainError(f"{path}: no such file")
    sys.path.append(str(path.absolute().parent))  # so that it can import its neighbours
    try:
        model = runpy.run_path(str(path), run_name=path.stem).get(variable)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}:{lines[-1]}" if lines else path
        raise SketchExplainError(f"{place}: {type(error).__name__}: {error}") from error
    if not isinstance(model, Classifier):
        raise SketchExplainError(f"{path}: it must set `{variable}` to what wrap_raster or wrap_vector returns")
    model.info.name = name
    return cast(TrainableModel, model)


def _folder_of(name: str) -> Path:
    if name in bundled_models():
        return BUNDLED / name
    if Path(name).is_dir():
        return Path(name)
    if Path(name).exists():
        raise SketchExplainError(f"{name}: this is a file; give the model's folder")
    # A mistyped path below an existing folder is not sent to the hub.
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and not Path(name).parent.exists():
        return _downloaded(name)
    raise SketchExplainError(f"{name}: no such folder, and {unknown_name('bundled model', name, bundled_models())}")


def _downloaded(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repository, allow_patterns=[CONFIG, WEIGHTS, PICKLED_WEIGHTS, CLASS_NAMES]))
    except Exception as error:  # the client's error types change with its HTTP library
        cause = str(error).strip().partition("\n")[0]
        raise SketchExplainError(
            f"{repository}: no such folder, and Hugging Face did not provide it ({cause})"
        ) from None
