"""Large data sets are parsed once, then memory-mapped. A change to any file makes a new copy."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from sketchexplain.common.errors import BadSketch, OnBad
from sketchexplain.readers.discovery import STANDARD_INPUT, SketchFile
from sketchexplain.sketches.sketchset import RECORD, NameTables, SketchSet

# Raise this whenever a reader's output changes.
VERSION = 2
SMALLEST_CACHED_BYTES = 2 << 20
_ARRAYS: dict[str, Any] = {"points": (np.float32, 2), "pen_up": np.bool_, "offsets": np.int64, "records": RECORD}

Chunks = Callable[[OnBad], Iterable[SketchSet]]


def cache_folder() -> Path:
    return Path(os.environ.get("SKETCHEXPLAIN_CACHE") or user_cache_path("sketchexplain"))


def cached_set(files: Sequence[SketchFile], selection: object, chunks: Chunks, on_bad: OnBad) -> SketchSet:
    """The joined `chunks`, which read `files`; `selection` is whatever else decides their content."""
    states = [file.path.stat() for file in files if file.path != STANDARD_INPUT]
    if sum(state.st_size for state in states) < SMALLEST_CACHED_BYTES:
        return SketchSet.joined(chunks(on_bad))
    what = [(f.name, str(f.path.resolve()), f.reader.name, f.label, f.split) for f in files]
    when = [(state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in states]
    home = cache_folder() / _digest([what, selection])
    entry = home / _digest([VERSION, when])
    try:
        sketches, bad = _opened(entry)
    except (OSError, ValueError, KeyError):
        return _rebuilt(entry, chunks, on_bad)
    for message in bad:
        on_bad(BadSketch(message))
    return sketches


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _opened(entry: Path) -> tuple[SketchSet, list[str]]:
    names = json.loads((entry / "names.json").read_bytes())
    arrays = {
        name: np.asarray(np.memmap(entry / name, dtype, "r", shape=names["lengths"][name]))
        for name, dtype in _ARRAYS.items()
    }
    return SketchSet(
        **arrays,
        label_names=names["labels"],
        source_names=names["sources"],
        part_lists=[p and tuple(p) for p in names["parts"]],
    ), names["bad"]


def _rebuilt(entry: Path, chunks: Chunks, on_bad: OnBad) -> SketchSet:
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".", dir=entry.parent))
    except OSError:  # nowhere to keep it
        return SketchSet.joined(chunks(on_bad))
    try:
        if not _write(scratch, chunks, on_bad):
            return SketchSet.of([])
        sketches = _opened(scratch)[0]
        for outdated in entry.parent.glob("[!.]*"):
            shutil.rmtree(outdated, ignore_errors=True)
        with suppress(OSError):  # another process was quicker
            scratch.rename(entry)
        return sketches
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _write(folder: Path, chunks: Chunks, on_bad: OnBad) -> int:
    """Streams the chunks to disk, and returns the number of sketches."""
    tables = NameTables()
    bad: list[str] = []
    lengths = dict.fromkeys(_ARRAYS, 0)

    def remember(error: BadSketch) -> None:
        bad.append(str(error))
        on_bad(error)

    with ExitStack() as stack:
        outputs = {name: stack.enter_context((folder / name).open("wb")) for name in _ARRAYS}
        for chunk in chunks(remember):
            offsets = chunk.offsets[min(1, lengths["offsets"]) :] + lengths["points"]
            arrays = (chunk.points, chunk.pen_up, offsets, tables.records_of(chunk))
            for name, array in zip(_ARRAYS, arrays, strict=True):
                outputs[name].write(array.tobytes())
                lengths[name] += len(array)
    names = {
        "lengths": lengths,
        "labels": list(tables.labels),
        "sources": list(tables.sources),
        "parts": list(tables.part_lists),
        "bad": bad,
    }
    (folder / "names.json").write_text(json.dumps(names), encoding="utf-8")
    return lengths["records"]
