"""Any attribution as stroke scores, segment scores or a heatmap, so that all methods can be put on one scale."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.explanations.parts.heatmap import Heatmap
from sketchexplain.explanations.parts.part import Attribution, Part
from sketchexplain.explanations.parts.segment_scores import SegmentScores
from sketchexplain.explanations.parts.stroke_scores import StrokeScores
from sketchexplain.models.protocols import Classifier, PixelModel
from sketchexplain.sketches.segments import Segments
from sketchexplain.sketches.tracing import traced

if TYPE_CHECKING:
    from torch import Tensor


def attribution_of(explanation: Explanation, *preferred: type[Attribution]) -> Attribution:
    """How the explanation rates the ink. Of several ratings, it takes the earliest kind in `preferred`."""
    found = _attributions(explanation)
    if not found:
        raise SketchExplainError(f"{explanation.method} gives no scores for strokes, segments or pixels")
    of_preferred_kinds = [attribution for kind in preferred for attribution in found if isinstance(attribution, kind)]
    return (of_preferred_kinds or found)[0]


def _attributions(explanation: Explanation) -> list[Attribution]:
    offered = (part.attribution(explanation.sketch) for part in explanation.parts)
    return [attribution for attribution in offered if attribution is not None]


def stroke_scores_of(explanation: Explanation) -> np.ndarray:
    """[strokes]: its own stroke scores, or else those that its segment scores or its heatmap give.

    For a picture, the strokes are those of `traced(explanation.sketch)`.
    """
    return attribution_of(explanation, StrokeScores, SegmentScores).per_stroke(traced(explanation.sketch))


def segment_scores_of(explanation: Explanation, segments: Segments) -> np.ndarray:
    """[segments]: how the explanation rates the ink of each of these segments of its sketch."""
    return attribution_of(explanation, SegmentScores, StrokeScores).per_segment(segments)


def heatmaps_of(explanations: Sequence[Explanation], model: PixelModel) -> Tensor:
    """[sketches, 1, size, size]: their heatmaps, or else each line's ink holding the rank of its score."""
    import torch

    return torch.stack([_heatmap_of(explanation, model) for explanation in explanations])


def _heatmap_of(explanation: Explanation, model: PixelModel) -> Tensor:
    import torch

    attribution, sketch = attribution_of(explanation, Heatmap, SegmentScores), explanation.sketch
    if isinstance(attribution, Heatmap):
        return torch.tensor(attribution.resized(model.image_size), device=model.device)[None]
    if isinstance(attribution, SegmentScores):
        lines, scores = attribution.segments(sketch).as_sketch(), attribution.per_unit_of_ink(sketch)
    else:
        lines, scores = sketch, attribution.per_stroke(sketch)
    ranks = np.unique(scores, return_inverse=True)[1] + 1
    return model.renderer([lines]).paint(torch.tensor(ranks, dtype=torch.float32, device=model.device))[0]


def with_part(explanation: Explanation, kinds: Sequence[type[Part]], model: Classifier) -> Explanation | None:
    """The explanation with a part of one of `kinds`, converted from another if need be; None if that cannot be done."""
    if any(explanation.find(kind) for kind in kinds):
        return explanation
    attributions = _attributions(explanation)
    if not attributions:
        return None
    if ready := [attribution for attribution in attributions if isinstance(attribution, tuple(kinds))]:
        return replace(explanation, parts=(*explanation.parts, ready[0]))
    if Heatmap in kinds and isinstance(model, PixelModel):
        heatmap = Heatmap(_heatmap_of(explanation, model)[0].cpu().numpy())
        return replace(explanation, parts=(*explanation.parts, heatmap))
    sketch = traced(explanation.sketch)
    converted: Part
    if SegmentScores in kinds:
        segments = Segments.cut(sketch)
        converted = SegmentScores(segment_scores_of(explanation, segments), segments.spans)
    elif StrokeScores in kinds:
        converted = StrokeScores(stroke_scores_of(explanation))
    else:
        return None
    return replace(explanation, sketch=sketch, parts=(*explanation.parts, converted))


def hottest_first(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Flat indices from the highest value to the lowest. Ties fall at random, not in reading order."""
    shuffled = rng.permutation(values.size)
    return shuffled[np.argsort(-values.ravel()[shuffled], kind="stable")]


def hottest_segments_first(explanation: Explanation, segments: Segments, rng: np.random.Generator) -> np.ndarray:
    """The numbers of the segments, from the best rated to the worst.

    Among equals the strokes come at random, but each stroke's segments come in a row. Picking those at random would
    break the line into dashes, which harms a model more than the loss of the ink does.
    """
    stroke_order = rng.permutation(segments.sketch.stroke_count)
    return np.lexsort((stroke_order[segments.strokes], -segment_scores_of(explanation, segments)))


def hottest_mask(heat: np.ndarray, rng: np.random.Generator, share: float = 0.2) -> np.ndarray:
    """A mask of the shape of `heat` that holds exactly its hottest `share` of pixels. `rng` breaks ties."""
    mask = np.zeros(heat.size, bool)
    mask[hottest_first(heat, rng)[: round(share * heat.size)]] = True
    return mask.reshape(heat.shape)
