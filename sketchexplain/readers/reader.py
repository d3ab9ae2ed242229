"""What a file format provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import BinaryIO

from sketchexplain.errors import BadSketch
from sketchexplain.sketch import Sketch
from sketchexplain.sketchset import SketchSet

Item = Sketch | SketchSet | BadSketch


@dataclass(frozen=True)
class Reader:
    """`read(stream, name)` yields sketches, singly or in sets, and a `BadSketch` for each bad record.

    A sketch left without a label is given that of its folder or file.
    """

    name: str
    summary: str
    suffixes: tuple[str, ...]
    read: Callable[[BinaryIO, str], Iterable[Item]]
    has_labels: bool = False
    reads_images: bool = False
