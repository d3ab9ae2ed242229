"""Large data sets are parsed once, then memory-mapped. A change to any file makes a new copy.

A copy is a folder of arrays, and counts only once its manifest is there. Nothing is renamed, and nothing depends on a
deletion, because Windows allows neither while a file is mapped.
"""

import hashlib
import json
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from sketchexplain.common.errors import BadSketch, OnBad
from sketchexplain.readers.sketch_file import SketchFile
from sketchexplain.sketches.sketchset import RECORD, NameTables, SketchSet

# Raise this whenever a reader's output changes.
VERSION = 4
SMALLEST_CACHED_BYTES = 2 << 20
_ARRAYS: dict[str, Any] = {"points": (np.float32, 2), "pen_up": np.bool_, "offsets": np.int64, "records": RECORD}
_NAMES = "names.json"
_MANIFEST = "manifest.json"
_BEING_WRITTEN = "being-written"
_ABANDONED_SECONDS = 24 * 3600
_BLOCK = 1 << 16
_MOST_BLOCKS_CHECKED = 32


class Omissions:
    """What a reading left out. It is kept with the copy, so that every later reading can say the same."""

    def __init__(self, on_bad: OnBad) -> None:
        self.on_bad = on_bad
        self.bad_records: dict[str, None] = {}
        self.other_classes: dict[str | None, None] = {}

    def report(self, error: BadSketch) -> None:
        """Passes a bad record on, once, even if the files have to be read a second time."""
        if str(error) not in self.bad_records:
            self.bad_records[str(error)] = None
            self.on_bad(error)


Chunks = Callable[[Omissions], Iterable[SketchSet]]


def cache_folder() -> Path:
    return Path(os.environ.get("SKETCHEXPLAIN_CACHE") or user_cache_path("sketchexplain"))


def cached_set(
    files: Sequence[SketchFile], selection: object, chunks: Chunks, on_bad: OnBad
) -> tuple[SketchSet, Omissions]:
    """The joined `chunks`, which read `files`; `selection` is whatever else decides their content."""
    omissions = Omissions(on_bad)
    states = [_state(file.path) for file in files]
    if sum(state[0] for state in states) >= SMALLEST_CACHED_BYTES:
        what = [(f.name, os.fspath(f.path.absolute()), f.reader.name, f.label, f.split, f.record) for f in files]
        home, version = cache_folder() / _digest([what, selection]), _digest([VERSION, states])
        # A cache that cannot be written costs time, and nothing else.
        with suppress(OSError):
            return _from_cache(home, version, chunks, omissions), omissions
    return SketchSet.joined(chunks(omissions)), omissions


def _from_cache(home: Path, version: str, chunks: Chunks, omissions: Omissions) -> SketchSet:
    for copy in home.glob(f"{version}-*"):
        if _is_sound(copy):
            _remove_others(copy)
            return _opened(copy, omissions)
    home.mkdir(parents=True, exist_ok=True)
    copy = Path(tempfile.mkdtemp(prefix=f"{version}-", dir=home))
    try:
        (copy / _BEING_WRITTEN).touch()
        _write(copy, chunks, omissions)
        sketches = _opened(copy, omissions)
        (copy / _MANIFEST).write_text(json.dumps(_seals(copy)), encoding="utf-8")
        (copy / _BEING_WRITTEN).unlink()
    except BaseException:
        shutil.rmtree(copy, ignore_errors=True)
        raise
    _remove_others(copy)
    return sketches


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _state(path: Path) -> list[int]:
    """A file's size, and the times and identity that any change to it alters."""
    try:
        state = path.stat()
    except OSError:  # standard input, or a file that reading will report
        return [0]
    return [state.st_size, state.st_mtime_ns, state.st_ctime_ns, state.st_ino]


def _seals(copy: Path) -> dict[str, list[int]]:
    """Each file's state and checksum. Labels are checked whole, and points at evenly spread places."""
    seals = {}
    for name in (*_ARRAYS, _NAMES):
        state = _state(copy / name)
        step = _BLOCK
        if name in ("points", "pen_up"):
            step = max(_BLOCK, state[0] // _MOST_BLOCKS_CHECKED)
        checksum = 0
        with (copy / name).open("rb") as file:
            for start in range(0, state[0], step):
                file.seek(start)
                checksum = zlib.crc32(file.read(_BLOCK), checksum)
        seals[name] = [*state, checksum]
    return seals


def _is_sound(copy: Path) -> bool:
    try:
        return bool(json.loads((copy / _MANIFEST).read_bytes()) == _seals(copy))
    except (OSError, ValueError):
        return False


def _remove_others(copy: Path) -> None:
    """Outdated and damaged copies of the same data go. One that is still in use is tried again next time."""
    for other in copy.parent.iterdir():
        with suppress(OSError):
            is_recent = time.time() - other.stat().st_mtime < _ABANDONED_SECONDS
            if other != copy and not (is_recent and (other / _BEING_WRITTEN).exists()):
                shutil.rmtree(other, ignore_errors=True)


def _opened(copy: Path, omissions: Omissions) -> SketchSet:
    names = json.loads((copy / _NAMES).read_bytes())
    for message in names["bad_records"]:
        omissions.report(BadSketch(message))
    omissions.other_classes = dict.fromkeys(names["other_classes"])
    if not names["sources"]:  # an empty file cannot be mapped
        return SketchSet.of([])
    arrays = {name: np.asarray(np.memmap(copy / name, dtype, "r")) for name, dtype in _ARRAYS.items()}
    part_lists = [None if parts is None else tuple(parts) for parts in names["part_lists"]]
    return SketchSet(**arrays, label_names=names["labels"], source_names=names["sources"], part_lists=part_lists)


def _write(copy: Path, chunks: Chunks, omissions: Omissions) -> None:
    """Streams the chunks to disk, so that the data set is never in memory whole."""
    tables, point_count = NameTables(), 0
    with ExitStack() as stack:
        outputs = {name: stack.enter_context((copy / name).open("wb")) for name in _ARRAYS}
        outputs["offsets"].write(np.int64(0).tobytes())
        for chunk in chunks(omissions):
            outputs["points"].write(chunk.points.tobytes())
            outputs["pen_up"].write(chunk.pen_up.tobytes())
            outputs["offsets"].write((chunk.offsets[1:] + point_count).tobytes())
            outputs["records"].write(tables.records_of(chunk).tobytes())
            point_count += len(chunk.points)
    names = {
        "labels": list(tables.labels),
        "sources": list(tables.sources),
        "part_lists": list(tables.part_lists),
        "bad_records": list(omissions.bad_records),
        "other_classes": list(omissions.other_classes),
    }
    (copy / _NAMES).write_text(json.dumps(names), encoding="utf-8")
