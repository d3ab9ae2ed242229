"""The forms in which people hold a model, each turned into a torch module."""

import copy
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.labels import class_numbers

_ONNX_TYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}


@dataclass(frozen=True)
class Held:
    """A user's model, ready to be called with tensors.

    `modules` are the ways to call it, to be tried in turn. `input_shape` is that of its first input, if the model
    declares one, with None for a free dimension. `is_torch` is false if we cannot look inside.
    """

    name: str
    modules: tuple[nn.Module, ...]
    is_torch: bool = False
    input_shape: tuple[int | None, ...] = ()

    @property
    def has_no_values(self) -> bool:
        """A network on the meta device cannot be tried. `train` builds one there to learn its size."""
        return any(weight.is_meta for weight in self.modules[0].parameters())


def held_model(model: Any, classes: Sequence[str]) -> Held:
    """From a torch module, an exported program, an ONNX file or session, a scikit-learn estimator or a function."""
    if isinstance(model, str | os.PathLike):
        return _held_onnx(_onnx_session(Path(model)), Path(model).name)
    if isinstance(model, torch.export.ExportedProgram):
        model = model.module()
    if isinstance(model, nn.Module):
        return _held_module(model)
    if "onnxruntime" in sys.modules and isinstance(model, sys.modules["onnxruntime"].InferenceSession):
        return _held_onnx(model, "ONNX model")
    if hasattr(model, "predict_proba") or hasattr(model, "decision_function"):
        return _held_estimator(model, classes)
    if callable(model) and not isinstance(model, type):
        return Held(name_of(model), (_Function(model, as_arrays=True), _Function(model, as_arrays=False)))
    what = "a state dict holds only weights; load it into its network first. " if isinstance(model, dict) else ""
    raise SketchExplainError(
        f"a {type(model).__name__} cannot be wrapped: {what}Give a torch module, an exported program, an ONNX file, "
        "a fitted scikit-learn classifier or a function"
    )


def name_of(function: Any) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    return "function" if name == "<lambda>" else name


def _held_module(module: nn.Module) -> Held:
    module = getattr(module, "_orig_mod", module)  # what `torch.compile` was given; compiled code skips hooks
    if any(tensor.is_inference() for tensor in chain(module.parameters(), module.buffers())):
        module = copy.deepcopy(module)  # weights made under inference_mode pass no gradients, but their copies do
    name = module.original_name if isinstance(module, torch.jit.ScriptModule) else type(module).__name__
    return Held(name, (module,), is_torch=True, input_shape=_exported_shape(module))


def _exported_shape(module: nn.Module) -> tuple[int | None, ...]:
    if not isinstance(module, torch.fx.GraphModule):
        return ()
    example = module.graph.find_nodes(op="placeholder")[0].meta.get("val")
    return _with_free_dimensions(example.shape) if isinstance(example, Tensor) else ()


def _with_free_dimensions(shape: Sequence[Any]) -> tuple[int | None, ...]:
    return tuple(size if isinstance(size, int) and size > 0 else None for size in shape)


class _Function(nn.Module):
    """A function of arrays, or of tensors."""

    def __init__(self, function: Callable[..., Any], as_arrays: bool = True) -> None:
        super().__init__()
        self.function, self.as_arrays = function, as_arrays

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*([each.detach().cpu().numpy() for each in inputs] if self.as_arrays else inputs))


def _held_estimator(estimator: Any, classes: Sequence[str]) -> Held:
    score = estimator.predict_proba if hasattr(estimator, "predict_proba") else estimator.decision_function
    own_classes = [str(name) for name in getattr(estimator, "classes_", [])]
    columns = class_numbers(classes, own_classes)
    by_name = sorted(columns) == list(range(len(own_classes)))

    def scores_of(features: np.ndarray) -> np.ndarray:
        """An estimator that was fitted on class names sorts them, whatever order the user has them in."""
        scores = np.asarray(score(features))
        if not by_name:
            return scores
        if scores.ndim == 1:  # one score, for the second of two classes
            return scores if columns == [0, 1] else -scores
        return scores[:, columns]

    shape = (None, estimator.n_features_in_) if hasattr(estimator, "n_features_in_") else ()
    return Held(type(estimator).__name__, (_Function(scores_of),), input_shape=shape)


def _onnx_session(path: Path) -> Any:
    if path.suffix.lower() != ".onnx":
        raise SketchExplainError(
            f"{path}: only an .onnx file is opened by name, because torch's files can run code. "
            "Load it yourself in a .py file, as with torch.jit.load or torch.export.load"
        )
    if not path.is_file():
        raise SketchExplainError(f"{path}: no such file")
    try:
        import onnxruntime
    except ImportError:
        raise SketchExplainError(f"{path}: ONNX models need `pip install onnxruntime`") from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.log_severity_level = 4  # failures are raised; they need not be printed too
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        raise SketchExplainError(f"{path}: not a usable ONNX model ({error})") from None


def _held_onnx(session: Any, name: str) -> Held:
    declared = session.get_inputs()
    types = [_ONNX_TYPES.get(each.type, each.type.removeprefix("tensor(").removesuffix(")")) for each in declared]

    def outputs_of(*inputs: np.ndarray) -> tuple[Any, ...]:
        if len(inputs) != len(declared):
            raise TypeError(f"it has {len(declared)} inputs, not {len(inputs)}")
        feed = {each.name: array.astype(kind) for each, array, kind in zip(declared, inputs, types, strict=True)}
        try:
            return tuple(session.run(None, feed))
        except Exception as error:
            raise RuntimeError(str(error)) from error

    return Held(name, (_Function(outputs_of),), input_shape=_with_free_dimensions(declared[0].shape))
