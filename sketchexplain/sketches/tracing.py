"""Tracing a picture's lines into strokes."""

from dataclasses import replace

import numpy as np

from sketchexplain.sketches.skeleton import branches_of, pixels_of
from sketchexplain.sketches.sketch import Sketch


def traced(sketch: Sketch) -> Sketch:
    """The strokes of a sketch that was read from a picture. Any other sketch is returned as it is."""
    if not sketch.from_image:
        return sketch
    branches = sorted(branches_of(pixels_of(sketch.points)), key=len, reverse=True)
    kept = [np.array(branch) for branch in branches if len(branch) > min(4, len(branches[0]) - 1)]
    return replace(Sketch.from_strokes(kept, sketch.label, sketch.source), traced=True)
