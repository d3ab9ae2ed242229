"""Reading files and folders, as a stream of sketches or as one set."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common.errors import BadSketch, OnBad, SketchExplainError, refuse, unknown_name
from sketchexplain.common.files import BUNDLED, PathLike
from sketchexplain.readers.layout.survey import log, log_skipped, survey
from sketchexplain.readers.reader import PendingSketch
from sketchexplain.readers.selecting import Selection, read_selection
from sketchexplain.readers.sketch_file import SketchFile, built
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

EXAMPLES = BUNDLED / "examples.ndjson"
Input = PathLike | Sketch | np.ndarray
Inputs = Input | Iterable[Input]
_EXAMPLE_PREFIX = "example:"
# A stream must start at once, so it looks only this far for labels that contradict a file's name.
_STREAM_LOOK_AHEAD = 10_000


def read(
    paths: PathLike | Iterable[PathLike],
    limit: int | None = None,
    *,
    classes: Sequence[str] = (),
    on_bad: OnBad = refuse,
) -> Iterator[Sketch]:
    """The first `limit` sketches in files and folders, read as they are asked for.

    A path may be `-` for standard input, or a sketch's `source`, such as `sun.ndjson:3`, for that one record.
    `classes` are the names that are expected; they show which folders or files are named after classes.
    `on_bad` is given each record that cannot be read, and by default raises it.
    """
    # Every path is looked up now, so that a missing one is reported before any work is done.
    streams = [_stream(path, classes, on_bad) for path in _as_list(paths)]
    return islice(chain.from_iterable(streams), limit)


def read_set(
    path: PathLike, classes: Sequence[str] | None = None, per_class: int | None = None, *, on_bad: OnBad = refuse
) -> SketchSet:
    """Every sketch at `path`, or only those of `classes`, or only the first `per_class` of each.

    It takes no notice of splits: `data_layout(path).read(split)` reads one.
    """
    sketches, _ = read_selection(_files_at(path, classes or ()), Selection(classes, per_class), on_bad)
    return sketches


def holds_pictures(paths: PathLike | Iterable[PathLike]) -> bool:
    """Whether any of the files and folders holds pictures, which decides the default model. No sketch is read."""
    surveys = [survey(Path(path)) for path in _as_list(paths) if not _is_example(path)]
    return any(file.reader.reads_images for found in surveys for file in found.files)


def examples() -> list[Sketch]:
    """A few sketches that ship with the package. Their sources, such as `example:sun`, can be given as inputs."""
    return [replace(sketch, source=f"{_EXAMPLE_PREFIX}{sketch.label}") for sketch in read(EXAMPLES)]


def as_sketches(inputs: Inputs | None, limit: int | None = None, classes: Sequence[str] = ()) -> Iterator[Sketch]:
    """Sketches from whatever `predict` and `explain` accept.

    That is one or many sketches, paths and stroke-3 or stroke-5 arrays; or one drawing, as a list of [points, 2]
    arrays; or None, for the examples.
    """
    items: Iterable[Any]
    if inputs is None:
        items = examples()
    elif _is_list_of_strokes(inputs):
        items = [Sketch.from_strokes(inputs)]  # type: ignore[arg-type]
    elif isinstance(inputs, str | os.PathLike | Sketch) or (isinstance(inputs, np.ndarray) and inputs.ndim == 2):
        items = [inputs]
    else:
        items = inputs
    return islice(chain.from_iterable(_sketches_of(item, classes) for item in items), limit)


def _is_list_of_strokes(inputs: object) -> bool:
    if not isinstance(inputs, list) or not inputs:
        return False
    return all(getattr(item, "shape", ())[1:] == (2,) for item in inputs)


def _sketches_of(item: object, classes: Sequence[str]) -> Iterable[Sketch]:
    if isinstance(item, Sketch):
        return [item]
    if isinstance(item, np.ndarray):
        return [Sketch.from_offsets(item)]
    if isinstance(item, str | os.PathLike):
        return read(item, classes=classes)
    raise SketchExplainError(
        f"expected a Sketch, a path or an array, not a {type(item).__name__}; see Sketch.from_drawing"
    )


def _as_list(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _is_example(path: PathLike) -> bool:
    return os.fspath(path).startswith(_EXAMPLE_PREFIX) and not Path(path).exists()


def _stream(path: PathLike, classes: Sequence[str], on_bad: OnBad) -> Iterable[Sketch]:
    if not _is_example(path):
        return _sketches_in(_files_at(path, classes), on_bad)
    by_source = {sketch.source: sketch for sketch in examples()}
    if os.fspath(path) not in by_source:
        raise unknown_name("example", os.fspath(path), by_source)
    return [by_source[os.fspath(path)]]


def _files_at(path: PathLike, classes: Sequence[str]) -> list[SketchFile]:
    found = survey(Path(path), classes)
    log_skipped(found.skipped)
    if found.label_problem and not all(file.reader.has_labels for file in found.files):
        log.warning("No labels are taken from the paths in %s", found.label_problem)
    return found.files


def _sketches_in(files: Sequence[SketchFile], on_bad: OnBad) -> Iterator[Sketch]:
    for file in files:
        for item in file.items(_STREAM_LOOK_AHEAD):
            outcome = built(item) if isinstance(item, PendingSketch) else item
            if isinstance(outcome, BadSketch):
                on_bad(outcome)
            elif isinstance(outcome, SketchSet):
                yield from outcome
            else:
                yield outcome
