"""sketch-rnn archives: `.npz` files of stroke-3 or stroke-5 arrays, usually one member per split."""

import io
import pickle
import zipfile
import zlib
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any, BinaryIO

from numpy.lib import format as npy

from sketchexplain.common.errors import BadSketch, SketchExplainError
from sketchexplain.readers.pickled_arrays import unpickled_array
from sketchexplain.readers.reader import Item, PendingSketch, Read, split_named
from sketchexplain.readers.unpacking import check_unpacked_size
from sketchexplain.sketches.sketch import Sketch

MAX_MEMBER_BYTES = 2 << 30
_RESULT_MEMBER = "manifest.npy"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    pickle.UnpicklingError,
    ValueError,
    TypeError,
    EOFError,
    MemoryError,
    RuntimeError,
    SyntaxError,
    TokenError,
)


def read_archive(stream: BinaryIO, name: str, only: Collection[str] | None = None) -> Iterator[Item]:
    """The drawings of every member, or of those called `only`. A member that is damaged costs only itself."""
    try:
        archive = zipfile.ZipFile(stream if stream.seekable() else io.BytesIO(stream.read()))
    except _DAMAGE as error:
        raise BadSketch(f"{name}: damaged, or not a sketch-rnn archive ({error})") from None
    if _RESULT_MEMBER in archive.namelist():
        raise BadSketch(f"{name}: this is a result of sketchexplain, not a file of sketches; load_explanation opens it")
    for member in archive.infolist():
        if only is None or member.filename in only:
            yield from _read_member(archive, member, f"{name}:{Path(member.filename).stem}")


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> Iterator[Item]:
    try:
        check_unpacked_size(member.file_size, member.compress_size, name, MAX_MEMBER_BYTES)
        with archive.open(member) as file:
            drawings = _drawings(file)
    except SketchExplainError as error:
        yield BadSketch(str(error))
    except _DAMAGE as error:
        yield BadSketch(f"{name}: damaged, or not a sketch-rnn archive ({error})")
    else:
        for number, rows in enumerate(drawings, 1):
            source = f"{name}:{number}"
            yield PendingSketch(source, None, partial(Sketch.from_offsets, rows, None, source))


def _drawings(file: Any) -> Any:
    header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    if header(file)[2].hasobject:
        array = unpickled_array(file)
    else:
        file.seek(0)
        array = npy.read_array(file, allow_pickle=False)
    if array.ndim < (1 if array.dtype.hasobject else 2):
        raise ValueError("a member holds no drawings")
    return [array] if array.ndim == 2 else array


def archive_splits(path: Path) -> dict[str, Read]:
    """A reader for each split. A member that is no split is listed under its own name."""
    members: dict[str, list[str]] = {}
    for member in _member_names(path):
        members.setdefault(split_named(Path(member).stem) or Path(member).stem, []).append(member)
    return {split: partial(read_archive, only=names) for split, names in members.items()}


def is_result_file(path: Path) -> bool:
    """Explanations are saved as `.npz` too."""
    return _RESULT_MEMBER in _member_names(path)


def _member_names(path: Path) -> list[str]:
    if not path.is_file():
        return []
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (OSError, *_DAMAGE):  # reading it will report the cause
        return []
