"""Learning from a raster model what rearranged strokes look like. No drawing in the data shows that."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sketchexplain.common import ragged
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.labels import class_numbers
from sketchexplain.models.batching import all_logits
from sketchexplain.models.protocols import Classifier, PixelModel
from sketchexplain.models.sketchxainet.network import SketchXAINet
from sketchexplain.sketches.sketchset import SketchSet

TEMPERATURE = 1.5
KEPT_RANGE = (0.3, 1.1)  # a copy's chance of keeping each stroke; past 1, it keeps them all
NUDGED_SHARE, NUDGE_RANGE, SCATTER_RANGE, OFF_CENTRE = 0.4, (0.0, 0.2), (0.1, 0.35), 0.05


class Teacher:
    def __init__(self, model: Classifier, classes: Sequence[str]) -> None:
        if not isinstance(model, PixelModel):
            raise SketchExplainError(f"{model.info.name}: a teacher must be a raster model, such as quickdraw30-bagnet")
        self.model, self.columns = model, class_numbers(classes, model.classes)
        if -1 in self.columns:
            unknown = classes[self.columns.index(-1)]
            raise SketchExplainError(f"{model.info.name}: a teacher must know every class, and it lacks {unknown!r}")

    def logits(self, sketches: SketchSet) -> Tensor:
        return torch.tensor(all_logits(self.model, sketches)[:, self.columns], device=self.model.device)

    def imitation_loss(
        self, network: SketchXAINet, batch: SketchSet, shapes: Tensor, rng: np.random.Generator
    ) -> Tensor:
        """How far the network is from the teacher on copies that lose some strokes and move the rest."""
        kept = _some_strokes(batch, rng)
        copies = batch.keeping(kept)
        copies = copies.moved_to(_rearranged(copies, rng))
        locations = torch.tensor(copies.locations, device=shapes.device)
        logits = network(shapes[torch.as_tensor(kept)], locations, network.plan(copies.stroke_counts))
        ours, theirs = ((each / TEMPERATURE).log_softmax(1) for each in (logits, self.logits(copies)))
        return TEMPERATURE * functional.kl_div(ours, theirs, reduction="batchmean", log_target=True)


def _some_strokes(batch: SketchSet, rng: np.random.Generator) -> np.ndarray:
    """A mask over strokes that keeps at least one of each sketch, most often a large one."""
    sketch, firsts = ragged.owners(batch.stroke_counts), ragged.offsets_of(batch.stroke_counts)[:-1]
    claims = np.ptp(batch.shape_boxes, axis=0).max(1) * rng.random(len(sketch))
    by_chance = rng.random(len(sketch)) < rng.uniform(*KEPT_RANGE, len(batch))[sketch]
    return by_chance | (claims == np.maximum.reduceat(claims, firsts)[sketch])


def _rearranged(copies: SketchSet, rng: np.random.Generator) -> np.ndarray:
    """Locations that nudge or scatter each sketch's strokes, and roughly centre the result."""
    sketch, firsts = ragged.owners(copies.stroke_counts), ragged.offsets_of(copies.stroke_counts)[:-1]
    (low, high), each = copies.shape_boxes, (len(copies), 1)
    nudged = rng.random(each) < NUDGED_SHARE
    spread = np.where(nudged, rng.uniform(*NUDGE_RANGE, each), rng.uniform(*SCATTER_RANGE, each))
    locations = rng.normal(np.where(nudged[sketch], copies.locations, -(low + high) / 2), spread[sketch])
    middle = (np.minimum.reduceat(locations + low, firsts) + np.maximum.reduceat(locations + high, firsts)) / 2
    return (locations - rng.normal(middle, OFF_CENTRE)[sketch]).clip(*copies.on_canvas_bounds)
