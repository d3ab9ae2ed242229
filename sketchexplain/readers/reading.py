"""Reading files and folders, as a stream of sketches or as one set."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from os import PathLike as OsPathLike
from pathlib import Path

import numpy as np

from sketchexplain.errors import BadSketch, OnBad, SketchExplainError, refuse
from sketchexplain.files import PathLike
from sketchexplain.labels import class_numbers, label_key
from sketchexplain.readers.discovery import SketchFile, find_files
from sketchexplain.sketch import Sketch
from sketchexplain.sketchset import SketchSet

EXAMPLES = Path(__file__).parent.parent / "bundled" / "examples.ndjson"
Inputs = PathLike | Sketch | Iterable[PathLike | Sketch]
_CHUNK = 256


def read(
    paths: PathLike | Iterable[PathLike],
    limit: int | None = None,
    *,
    classes: Sequence[str] = (),
    on_bad: OnBad = refuse,
) -> Iterator[Sketch]:
    """The sketches in files and folders, read as they are asked for.

    `classes` decides whether a folder's or a file's name is the label, where either could be.
    """
    roots = [paths] if isinstance(paths, str | OsPathLike) else paths
    files = [file for root in roots for file in find_files(Path(root), classes)]
    items = chain.from_iterable(_read_file(file, on_bad) for file in files)
    return islice(chain.from_iterable([item] if isinstance(item, Sketch) else item for item in items), limit)


def examples() -> list[Sketch]:
    """A few sketches that ship with the package."""
    return [replace(sketch, source=f"example:{sketch.label}") for sketch in read(EXAMPLES)]


def as_sketches(inputs: Inputs | None, limit: int | None = None, classes: Sequence[str] = ()) -> Iterator[Sketch]:
    """Sketches from any mix of sketches and paths; the examples if there is no input."""
    items = examples() if inputs is None else [inputs] if isinstance(inputs, str | OsPathLike | Sketch) else inputs

    def opened(item: PathLike | Sketch) -> Iterable[Sketch]:
        if not isinstance(item, str | OsPathLike | Sketch):
            raise SketchExplainError(f"expected a Sketch or a path, not {type(item).__name__}; see Sketch.from_strokes")
        return [item] if isinstance(item, Sketch) else read(item, classes=classes)

    return islice(chain.from_iterable(map(opened, items)), limit)


def read_set(
    path: PathLike, classes: Sequence[str] | None = None, per_class: int | None = None, *, on_bad: OnBad = refuse
) -> SketchSet:
    """Every sketch at `path`, or only those of `classes`, or only the first `per_class` of each."""
    return SketchSet.joined(read_chunks(find_files(Path(path), classes or ()), classes, per_class, on_bad))


def read_chunks(
    files: Iterable[SketchFile], classes: Sequence[str] | None, per_class: int | None, on_bad: OnBad
) -> Iterator[SketchSet]:
    taken: Counter[str] = Counter()

    def room_for(label: str) -> float:
        if classes is not None and class_numbers([label], classes)[0] < 0:
            return 0
        return np.inf if per_class is None else per_class - taken[label_key(label)]

    for file in files:
        if not file.reader.has_labels and not room_for(file.label):
            continue
        for chunk in _in_sets(_read_file(file, on_bad)):
            keep = np.zeros(len(chunk), bool)
            for place, label in enumerate(map(str, chunk.label_names)):
                members = np.flatnonzero(chunk.records["label"] == place)
                members = members[: int(min(len(members), room_for(label)))]
                keep[members] = True
                taken[label_key(label)] += len(members)
            yield chunk if keep.all() else chunk[keep]
            # A file named after the only class seen in it is taken to hold no other.
            labels = {label_key(str(label)) for label in chunk.label_names}
            if labels == {label_key(file.label)} and not room_for(file.label):
                break


def _in_sets(items: Iterable[Sketch | SketchSet]) -> Iterator[SketchSet]:
    waiting: list[Sketch] = []
    for item in items:
        if isinstance(item, Sketch):
            waiting.append(item)
        if waiting and (len(waiting) == _CHUNK or isinstance(item, SketchSet)):
            yield SketchSet.of(waiting)
            waiting = []
        if isinstance(item, SketchSet):
            yield item
    if waiting:
        yield SketchSet.of(waiting)


def _read_file(file: SketchFile, on_bad: OnBad) -> Iterator[Sketch | SketchSet]:
    empty = True
    try:
        with file.path.open("rb") as stream:
            for item in file.reader.read(stream, str(file.path)) if stream.peek(1) else ():
                empty = False
                if isinstance(item, BadSketch):
                    on_bad(item)
                elif isinstance(item, Sketch):
                    yield item if item.label else replace(item, label=file.label)
                else:
                    yield replace(item, label_names=[label or file.label for label in item.label_names])
    except UnicodeDecodeError:
        raise SketchExplainError(f"{file.path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise SketchExplainError(f"{file.path}: cannot be read ({error.strerror or error})") from None
    if empty:
        raise SketchExplainError(f"{file.path}: the file is empty; it holds no drawings")
