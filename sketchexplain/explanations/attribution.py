"""Heatmaps as stroke scores and the reverse, so that every attribution method can be put on one scale."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from sketchexplain.explanations.explanation import Explanation
from sketchexplain.explanations.parts.heatmap import Heatmap
from sketchexplain.explanations.parts.stroke_scores import StrokeScores
from sketchexplain.models.protocols import PixelModel
from sketchexplain.sketches.geometry import resample

_SAMPLES_PER_STROKE = 64


def stroke_scores_of(explanation: Explanation) -> np.ndarray:
    """Its own stroke scores, or else the mean of its heatmap along each stroke."""
    from scipy.ndimage import map_coordinates

    if scores := explanation.find(StrokeScores):
        return scores.values
    heat, sketch = explanation.part(Heatmap).values, explanation.sketch
    samples = resample(sketch.points, sketch.stroke_lengths, _SAMPLES_PER_STROKE)
    pixels = (samples[..., ::-1] + 1) / 2 * heat.shape - 0.5
    return map_coordinates(heat, pixels.transpose(2, 0, 1), order=1, mode="nearest").mean(1)


def heatmaps_of(explanations: Sequence[Explanation], model: PixelModel) -> Tensor:
    """[sketches, 1, size, size]: their heatmaps, or else each stroke's ink holding the rank of its score."""
    maps = []
    for explanation in explanations:
        if heatmap := explanation.find(Heatmap):
            maps.append(torch.tensor(heatmap.resized(model.image_size), device=model.device)[None])
        else:
            ranks = np.unique(explanation.part(StrokeScores).values, return_inverse=True)[1] + 1.0
            values = torch.tensor(ranks, dtype=torch.float32, device=model.device)
            maps.append(model.renderer([explanation.sketch]).paint(values)[0])
    return torch.stack(maps)


def hottest_first(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Flat indices from the highest value to the lowest. Ties fall at random, not in reading order."""
    shuffled = rng.permutation(values.size)
    return shuffled[np.argsort(-values.ravel()[shuffled], kind="stable")]


def hottest_mask(heat: np.ndarray, rng: np.random.Generator, share: float = 0.2) -> np.ndarray:
    """Exactly the hottest `share` of the pixels."""
    mask = np.zeros(heat.size, bool)
    mask[hottest_first(heat, rng)[: round(share * heat.size)]] = True
    return mask.reshape(heat.shape)
