"""Arrays of arrays, which NumPy saves as pickles, read without running anything that the file asks for.

The pickle builds only the two plain classes below. NumPy's own would trust its sizes, and crash on a damaged file.
"""

import pickle
import re
from typing import IO, Any

import numpy as np

_NUMPY_MODULES = ("numpy", "numpy.core.multiarray", "numpy._core.multiarray")
_NUMBERS_OR_OBJECTS = re.compile(r"[biufO]\d*")


class _PickledType:
    def __init__(self, code: str, *_: object) -> None:
        if not _NUMBERS_OR_OBJECTS.fullmatch(code):
            raise pickle.UnpicklingError(f"it holds values of the type {code!r}, not numbers")
        self.dtype = np.dtype(object if code.startswith("O") else code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _PickledArray:
    def __init__(self, *_: object) -> None:
        self.array = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _version, shape, kind, by_columns, content = state
        if kind.dtype.hasobject:
            entries = (entry.array if isinstance(entry, _PickledArray) else entry for entry in content)
            self.array = np.fromiter(entries, object).reshape(shape)
        else:
            raw = content.encode("latin1") if isinstance(content, str) else content  # Python 2 wrote bytes as text
            self.array = np.frombuffer(raw, kind.dtype).reshape(shape, order="F" if by_columns else "C")


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_ins = {"_reconstruct": _PickledArray, "ndarray": None, "dtype": _PickledType}
        if module in _NUMPY_MODULES and name in stand_ins:
            return stand_ins[name]
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only NumPy arrays are admitted")


def unpickled_array(file: IO[bytes]) -> np.ndarray:
    """The array of objects that follows a `.npy` header. A damaged one raises `pickle.UnpicklingError`."""
    try:
        array: np.ndarray = _ArraysOnly(file, encoding="latin1").load().array
    except (AttributeError, LookupError, OverflowError) as error:
        raise pickle.UnpicklingError(str(error)) from None
    return array
