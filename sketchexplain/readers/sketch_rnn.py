"""sketch-rnn archives: `.npz` files of stroke-3 or stroke-5 arrays, usually one member per split."""

import io
import pickle
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.readers.reader import SPLIT_SPELLINGS, Item, Read, attempt
from sketchexplain.readers.unpacking import check_unpacked_size
from sketchexplain.sketches.sketch import Sketch

MAX_MEMBER_BYTES = 2 << 30


class _ArraysOnly(pickle.Unpickler):
    """The archives hold Python 2 pickles. This one can build NumPy arrays and nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        # `ndarray` is only ever an argument of `_reconstruct`; called itself, it could alias raw memory.
        allowed = {"_reconstruct": lambda *_: np.empty(0, np.int8), "ndarray": None, "dtype": np.dtype}
        if module in ("numpy", "numpy.core.multiarray", "numpy._core.multiarray") and name in allowed:
            return allowed[name]
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only NumPy arrays are admitted")


def read_archive(stream: BinaryIO, name: str, only: str | None = None) -> Iterator[Item]:
    try:
        with zipfile.ZipFile(stream if stream.seekable() else io.BytesIO(stream.read())) as archive:
            for member in archive.infolist():
                if only in (None, member.filename):
                    check_unpacked_size(member.file_size, member.compress_size, name, MAX_MEMBER_BYTES)
                    with archive.open(member) as file:
                        drawings = _drawings(file)
                    for number, rows in enumerate(drawings, 1):
                        yield attempt(Sketch.from_offsets, rows, None, f"{name}:{Path(member.filename).stem}:{number}")
    except SketchExplainError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        pickle.UnpicklingError,
        ValueError,
        TypeError,
        EOFError,
        MemoryError,
    ) as error:
        raise SketchExplainError(f"{name}: damaged, or not a sketch-rnn archive ({error})") from None


def _drawings(file: Any) -> Any:
    header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    if header(file)[2].hasobject:
        array = np.asarray(_ArraysOnly(file, encoding="latin1").load())
    else:
        file.seek(0)
        array = npy.read_array(file, allow_pickle=False)
    if array.ndim < (1 if array.dtype.hasobject else 2):
        raise ValueError("a member holds no drawings")
    return [array] if array.ndim == 2 else array


def archive_splits(path: Path) -> dict[str, Read]:
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        members = {SPLIT_SPELLINGS.get(Path(member).stem.lower()): member for member in archive.namelist()}
    return {split: partial(read_archive, only=member) for split, member in members.items() if split}
