"""The sketches that INPUT arguments name."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import sketchexplain as sx
from sketchexplain.common.errors import OnBad


def hold_images(inputs: Sequence[str]) -> bool:
    """Whether any input is an image, which decides the default model. Missing files are reported here."""
    from sketchexplain.readers.discovery import find_files

    return any([file.reader.reads_images for name in inputs for file in find_files(Path(name))])  # noqa: C419


def sketches_in(
    inputs: Sequence[str], limit: int | None, classes: Sequence[str], on_bad: OnBad
) -> "Iterator[sx.Sketch]":
    return sx.read(inputs, limit, classes=classes, on_bad=on_bad) if inputs else iter(sx.examples()[:limit])
