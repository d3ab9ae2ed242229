"""Cutting work into batches that suit a model."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from sketchexplain.common import ragged
from sketchexplain.common.stopping import stop_point
from sketchexplain.models.acceptance import accepted_set
from sketchexplain.models.protocols import BatchingModel, Classifier, SubsetModel
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

T = TypeVar("T")
_PLAIN_BATCH = 64
_SORTING_WINDOW = 20_000


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def in_fixed_batches(function: Callable[..., Tensor], size: int | None, *inputs: Tensor) -> Tensor:
    """`function(*inputs)`, for a function that takes only batches of exactly `size` rows. None stands for any size."""
    count = len(inputs[0])
    if size is None or size == count:
        return function(*inputs)
    # The last row is repeated to fill the last batch.
    rows = torch.arange(count + -count % size).clamp(max=count - 1)
    return torch.cat([function(*(each[batch] for each in inputs)) for batch in rows.split(size)])[:count]


def model_batches(model: Classifier, sketches: SketchSet) -> list[np.ndarray]:
    """Indices of full batches, with sketches of like stroke count together."""
    if isinstance(model, BatchingModel):
        return ragged.filling(model.batch_capacity(sketches))
    return ragged.filling(np.full(len(sketches), 1 / _PLAIN_BATCH))


def all_logits(model: Classifier, sketches: Sequence[Sketch]) -> np.ndarray:
    """The class scores before softmax, [sketches, classes], for any number of sketches."""
    everything = accepted_set(model, sketches)
    logits = np.zeros((len(everything), len(model.classes)), np.float32)
    for start in range(0, len(everything), _SORTING_WINDOW):
        window = everything[start : start + _SORTING_WINDOW]
        for members in model_batches(model, window):
            stop_point()
            logits[start + members] = model.logits(window[members]).cpu().numpy()
    return logits


def all_probabilities(model: Classifier, sketches: Sequence[Sketch]) -> np.ndarray:
    """[sketches, classes] for any number of sketches. Each row adds up to 1."""
    return torch.from_numpy(all_logits(model, sketches)).softmax(1).numpy()


def subset_probabilities(model: Classifier, sketches: SketchSet, owners: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """[subsets, classes]. Subset `i` is the strokes of sketch `owners[i]` where the row `kept[i]` is true.

    The strokes stay where they are and keep their order. Rows may be longer than their sketch.
    """
    kept = kept & (np.arange(kept.shape[1]) < sketches.stroke_counts[owners, None])
    stop_point()
    if isinstance(model, SubsetModel):
        return model.subset_logits(sketches, owners, kept).softmax(1).cpu().numpy()
    wholes = list(sketches)
    subsets = (wholes[i].keeping(row[: wholes[i].stroke_count]) for i, row in zip(owners, kept, strict=True))
    return np.concatenate([all_probabilities(model, chunk) for chunk in chunked(subsets, 1024)])
