"""What a file format provides."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from sketchexplain.common.errors import BadSketch
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

T = TypeVar("T")
Item = Sketch | SketchSet | BadSketch
Read = Callable[[BinaryIO, str], Iterable[Item]]

SPLITS = ("train", "valid", "test")
SPLIT_SPELLINGS = {"val": "valid", "validation": "valid"} | {split: split for split in SPLITS}


@dataclass(frozen=True)
class Reader:
    """`read(stream, name)` yields sketches, singly or in sets, and a `BadSketch` for each bad record.

    A sketch left without a label is given that of its folder or file. If one file can hold several
    splits, `splits(path)` gives a function like `read` for each.
    """

    name: str
    summary: str
    suffixes: tuple[str, ...]
    read: Read
    has_labels: bool = False
    reads_images: bool = False
    splits: Callable[[Path], Mapping[str, Read]] | None = None


def attempt(make: Callable[..., T], *arguments: Any) -> T | BadSketch:
    """The result, or the `BadSketch` that was raised instead."""
    try:
        return make(*arguments)
    except BadSketch as error:
        return error
