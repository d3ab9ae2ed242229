"""The bare model that a name on the command line means."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.models.loading import move_scripts_network, run_script
from sketchexplain.models.protocols import Classifier
from sketchexplain.models.wrapping.class_list import class_list

_USUAL_VARIABLES = ("network", "model", "net")


@dataclass(frozen=True)
class OpenedNetwork:
    """A `network` that is not yet wrapped, from the file `path`. A script adds its `variable` and `classes`."""

    network: Any
    path: Path
    variable: str | None = None
    classes: list[str] | None = None


def open_network(name: PathLike) -> OpenedNetwork:
    """From `FILE.onnx`, or by running `FILE.py` or `FILE.py:NAME`.

    A script sets `NAME`, by default `network`, `model` or `net`. It may also set `classes` to the list of names.
    """
    script = re.fullmatch(r"(.+\.py)(?::(\w+))?", str(name))
    if script is None:
        move_scripts_network(Path(name), str(name))  # refuses a GPU, since ONNX files run on the CPU
        return OpenedNetwork(Path(name), Path(name))
    path, wanted = Path(script[1]), [script[2]] if script[2] else _USUAL_VARIABLES
    variables = run_script(path)
    variable = next((each for each in wanted if each in variables), None)
    if variable is None:
        raise SketchExplainError(f"{path}: it must set `{wanted[0]}` to the model, with its weights loaded")
    if isinstance(variables[variable], Classifier):
        raise SketchExplainError(f"{path}: `{variable}` is wrapped already; name the bare network, as in {path}:NAME")
    move_scripts_network(variables[variable], str(name))
    classes = class_list(variables["classes"]) if "classes" in variables else None
    return OpenedNetwork(variables[variable], path, variable, classes)
