"""The SVG format's entry point. The libraries for CSS and paths load only once a file is read."""

from collections.abc import Iterator
from typing import BinaryIO

from sketchexplain.readers.reader import Item, attempt
from sketchexplain.readers.svg.parsing import MAX_BYTES


def read_svg(stream: BinaryIO, name: str) -> Iterator[Item]:
    """The one sketch in an SVG file, or the reason why there is none."""
    from sketchexplain.readers.svg.document import svg_sketch

    yield attempt(svg_sketch, stream.read(MAX_BYTES + 1), name)
