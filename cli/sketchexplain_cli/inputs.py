"""The sketches that INPUT arguments name."""

from collections.abc import Callable, Iterator, Sequence

import sketchexplain as sx


def sketches_in(
    inputs: Sequence[str], limit: int | None, classes: Sequence[str], on_bad: "Callable[[sx.BadSketch], None]"
) -> "Iterator[sx.Sketch]":
    """With no INPUT, the bundled examples."""
    return sx.read(inputs, limit, classes=classes, on_bad=on_bad) if inputs else iter(sx.examples()[:limit])
