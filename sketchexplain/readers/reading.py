"""Reading files and folders, as a stream of sketches or as one set."""

import os
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common.errors import BadSketch, OnBad, SketchExplainError, refuse
from sketchexplain.common.files import BUNDLED, PathLike
from sketchexplain.common.labels import class_numbers, label_key
from sketchexplain.readers.cache import cached_set
from sketchexplain.readers.discovery import SketchFile, find_files, unpacked
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

EXAMPLES = BUNDLED / "examples.ndjson"
Input = PathLike | Sketch | np.ndarray
Inputs = Input | Iterable[Input]
_CHUNK = 256


def read(
    paths: PathLike | Iterable[PathLike],
    limit: int | None = None,
    *,
    classes: Sequence[str] = (),
    on_bad: OnBad = refuse,
) -> Iterator[Sketch]:
    """The sketches in files and folders, read as they are asked for. The path `-` is standard input.

    `classes` decides whether a folder's or a file's name is the label, where either could be.
    """
    roots = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = [file for root in roots for file in find_files(Path(root), classes)]
    items = chain.from_iterable(_read_file(file, on_bad) for file in files)
    return islice(chain.from_iterable([item] if isinstance(item, Sketch) else item for item in items), limit)


def examples() -> list[Sketch]:
    """A few sketches that ship with the package."""
    return [replace(sketch, source=f"example:{sketch.label}") for sketch in read(EXAMPLES)]


def as_sketches(inputs: Inputs | None, limit: int | None = None, classes: Sequence[str] = ()) -> Iterator[Sketch]:
    """From sketches, paths and stroke-3 or stroke-5 arrays, or one drawing as [points, 2] arrays; else the examples."""
    items: Any = examples() if inputs is None else inputs
    if isinstance(items, list) and items and all(getattr(item, "shape", ())[1:] == (2,) for item in items):
        items = Sketch.from_strokes(items)
    if isinstance(items, str | os.PathLike | Sketch) or (isinstance(items, np.ndarray) and items.ndim == 2):
        items = [items]

    def opened(item: Any) -> Iterable[Sketch]:
        if isinstance(item, str | os.PathLike):
            return read(item, classes=classes)
        if isinstance(item, Sketch | np.ndarray):
            return [item if isinstance(item, Sketch) else Sketch.from_offsets(item)]
        raise SketchExplainError(
            f"expected a Sketch, a path or an array, not a {type(item).__name__}; see Sketch.from_drawing"
        )

    return islice(chain.from_iterable(map(opened, items)), limit)


def read_set(
    path: PathLike, classes: Sequence[str] | None = None, per_class: int | None = None, *, on_bad: OnBad = refuse
) -> SketchSet:
    """Every sketch at `path`, or only those of `classes`, or only the first `per_class` of each."""
    return read_files(find_files(Path(path), classes or ()), classes, per_class, on_bad)


def read_files(
    files: Sequence[SketchFile], classes: Sequence[str] | None, per_class: int | None, on_bad: OnBad
) -> SketchSet:
    def is_wanted(label: str | None) -> bool:
        return classes is None or class_numbers([label], classes)[0] >= 0

    files = [file for file in files if file.reader.has_labels or is_wanted(file.label)]

    def chunks(on_bad: OnBad) -> Iterator[SketchSet]:
        taken: Counter[str] = Counter()

        def room_for(label: str | None) -> int:
            return is_wanted(label) * ((per_class or 2**62) - taken[label_key(label or "")])

        for file in files:
            for chunk in _in_sets(_read_file(file, on_bad)) if file.reader.has_labels or room_for(file.label) else ():
                keep = np.zeros(len(chunk), bool)
                for place, label in enumerate(chunk.label_names):
                    members = np.flatnonzero(chunk.records["label"] == place)[: room_for(label)]
                    keep[members] = True
                    taken[label_key(label or "")] += len(members)
                yield chunk if keep.all() else chunk[keep]
                # A file named after the only class seen in it is taken to hold no other.
                labels = {label_key(label or "") for label in chunk.label_names}
                if labels == {label_key(file.label or "")} and not room_for(file.label):
                    break

    return cached_set(files, [classes, per_class], chunks, on_bad)


def _in_sets(items: Iterable[Any]) -> Iterator[SketchSet]:
    for kind, run in groupby(items, type):
        if kind is SketchSet:
            yield from run
        else:
            while chunk := list(islice(run, _CHUNK)):
                yield SketchSet.of(chunk)


def _read_file(file: SketchFile, on_bad: OnBad) -> Iterator[Sketch | SketchSet]:
    empty = True
    try:
        with file.open() as packed:
            stream = unpacked(packed, file.name)
            for item in file.reader.read(stream, file.name) if stream.peek(1) else ():
                empty = False
                if isinstance(item, BadSketch):
                    on_bad(item)
                elif isinstance(item, Sketch):
                    yield item if item.label else replace(item, label=file.label)
                else:
                    yield replace(item, label_names=[label or file.label for label in item.label_names])
    except UnicodeDecodeError:
        raise SketchExplainError(f"{file.name}: not UTF-8 text; save it as UTF-8") from None
    except (EOFError, zlib.error):
        raise SketchExplainError(f"{file.name}: the compressed data is truncated or damaged") from None
    except OSError as error:
        raise SketchExplainError(f"{file.name}: cannot be read ({error.strerror or error})") from None
    if empty and not file.split:
        (on_bad if file.in_folder else refuse)(BadSketch(f"{file.name}: the file is empty; it holds no drawings"))
