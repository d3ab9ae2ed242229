"""The pictures that readers are shown."""

import numpy as np
from PIL import Image

from sketchexplain.drawing.colours import INK
from sketchexplain.drawing.panels import Panel
from sketchexplain.explanations.attribution import attribution_of, hottest_segments_first
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.explanations.parts.heatmap import Heatmap
from sketchexplain.explanations.parts.segment_scores import SegmentScores
from sketchexplain.sketches.segments import Segments
from sketchexplain.sketches.tracing import traced

SIZE = 420
_SHADE, _SHADE_WIDTH, _PEN_WIDTH = (255, 150, 130), 5, 0.6


def shaded_segments(explanation: Explanation, share: float, seed: int) -> Segments:
    """The best rated segments, as many as come nearest to `share` of the ink."""
    sketch = traced(explanation.sketch)
    segments = Segments.cut(sketch)
    best_first = hottest_segments_first(explanation, segments, sketch.rng(seed))
    shares = segments.ink[best_first].cumsum() / segments.ink.sum()
    chosen = best_first[: np.abs(shares - share).argmin() + 1]
    return Segments(sketch, segments.spans[np.sort(chosen)])


def shaded_picture(explanation: Explanation, share: float, seed: int) -> Image.Image:
    """All methods get this one look and as much shading, so that a reader cannot tell them apart by either."""
    panel = Panel(SIZE)
    for line in shaded_segments(explanation, share, seed).lines:
        panel.line(line[[0, 0]] if len(line) == 1 else line, _SHADE, _SHADE_WIDTH)
    return panel.sketch(traced(explanation.sketch), INK, _PEN_WIDTH).finish()


def own_picture(explanation: Explanation) -> Image.Image:
    """The heatmap or the coloured lines, as `explain` draws them."""
    return attribution_of(explanation, Heatmap, SegmentScores).panel(explanation.sketch, SIZE).finish()
