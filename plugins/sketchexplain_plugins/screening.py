"""Starts for a transfer. Descent stays near its start, so many are scored and only the best are followed."""

import numpy as np

import sketchexplain as sx

_CANDIDATES = 64
_SCATTER = 0.2
_OFF_CANVAS = 1.05
# A few specks are a poor picture of anything, so a candidate pays for the ink that it leaves out.
_INK_WEIGHT = 0.5


def screened_starts(batch: sx.Batch, members: np.ndarray, count: int) -> list[np.ndarray]:
    """For each member, [count, strokes, 2]: the random rearrangements that score highest for its target."""
    if not count:
        return [np.zeros((0, strokes, 2)) for strokes in batch.sketches.stroke_counts[members]]
    tries = max(_CANDIDATES, 4 * count)
    drawn = [_candidates(batch.sketches[index : index + 1], batch.rng(index), tries) for index in members]
    everything = np.concatenate([layouts for layouts, _ in drawn], axis=1)
    scores = sx.layout_scores(batch.model, batch.sketches[members], everything, batch.targets[members, None])[..., 0]
    return [
        layouts[np.argsort(-score - _INK_WEIGHT * np.log(ink), kind="stable")[:count]]
        for (layouts, ink), score in zip(drawn, scores, strict=True)
    ]


def _candidates(one: sx.SketchSet, rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Layouts that centre some strokes, as drawn or scattered, and put the rest off the canvas; their shares of ink."""
    ink, (low, high), drawn = one[0].ink_lengths.astype(float) + 1e-3, one.shape_boxes, one.locations
    ink /= ink.sum()
    kept = rng.random((count, len(ink))) < rng.uniform(0.2, 1, (count, 1))
    kept[np.arange(count), rng.choice(len(ink), count, p=ink)] = True
    scattered = _SCATTER * rng.standard_normal((count, *drawn.shape)) - (low + high) / 2
    layouts = np.where(rng.random((count, 1, 1)) < 0.5, drawn, scattered)
    least = (layouts + low).min(1, where=kept[..., None], initial=np.inf, keepdims=True)
    greatest = (layouts + high).max(1, where=kept[..., None], initial=-np.inf, keepdims=True)

    exits = np.where(drawn + (low + high) / 2 < 0, -_OFF_CANVAS - high, _OFF_CANVAS - low)
    nearer_exit = np.abs(exits - drawn).argmin(1, keepdims=True) == (0, 1)
    parked = np.where(nearer_exit, exits, drawn)
    return np.where(kept[..., None], layouts - (least + greatest) / 2, parked), kept @ ink
