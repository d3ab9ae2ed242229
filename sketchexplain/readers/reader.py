"""What a file format provides."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

from sketchexplain.common.errors import BadSketch
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

T = TypeVar("T")

SPLITS = ("train", "valid", "test")
_SPLIT_NAME = re.compile(
    r"(?:(?P<train>train|training)|(?P<valid>valid|val|validation|dev)|(?P<test>test|testing))"
    r"(?:[ _-]?(?:set|data|split|\d{4}))?",
    re.IGNORECASE,
)


class PendingSketch(NamedTuple):
    """A record whose name and label are known, and whose sketch is built only if it is wanted.

    A reader that yields these makes `FILE:N`, `--classes` and `--per-class` quick on large files.
    `build()` returns the `Sketch`, or raises `BadSketch`.
    """

    source: str
    label: str | None
    build: Callable[[], Sketch]


Item = Sketch | PendingSketch | SketchSet | BadSketch
Read = Callable[[BinaryIO, str], Iterable[Item]]


@dataclass(frozen=True)
class Reader:
    """A format of sketch files, as the hook `sketchexplain_readers` offers it.

    `read(stream, name)` yields a `Sketch`, `PendingSketch` or `SketchSet` for what it can read, and a `BadSketch` for
    each record that it cannot. Record N has the source `f"{name}:{N}"`, and its `BadSketch` begins with that.

    - `has_labels`: records may carry labels. A sketch without one takes that of its folder or file.
    - `reads_images`: the sketches are pictures without strokes, so the default model is a raster one.
    - `splits`: if one file can hold several splits, `splits(path)` gives a function like `read` for each.
    - `one_per_file`: a file usually holds one drawing, so that its name is seldom the name of a class.
    """

    name: str
    summary: str
    suffixes: tuple[str, ...]
    read: Read
    has_labels: bool = False
    reads_images: bool = False
    splits: Callable[[Path], Mapping[str, Read]] | None = None
    one_per_file: bool = False


def split_named(name: str) -> str | None:
    """The split that a folder, file or archive member of this name stands for, if any."""
    named = _SPLIT_NAME.fullmatch(name)
    return named.lastgroup if named else None


def attempt(make: Callable[..., T], *arguments: Any) -> T | BadSketch:
    """The result, or the `BadSketch` that was raised instead."""
    try:
        return make(*arguments)
    except BadSketch as error:
        return error.with_traceback(None)  # a traceback would keep the whole record in memory
