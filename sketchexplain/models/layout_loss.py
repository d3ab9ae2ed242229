"""Layout-aware training: a sketch whose strokes are out of place should not be recognised."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sketchexplain import ragged
from sketchexplain.models.sketchxainet import SketchXAINet
from sketchexplain.sketchset import SketchSet

NOISE_RANGE = (0.05, 0.55)
HALF_TRUST_DISTANCE = 0.25
FEW_STROKES_SHARE = 0.3
RANKING_WEIGHT, RANKING_SHARPNESS = 0.6, 2.0


def layout_loss(network: SketchXAINet, batch: SketchSet, labels: Tensor, rng: np.random.Generator) -> Tensor:
    """The loss of the batch and of a displaced copy of its first half.

    A copy's label fades to uniform with its displacement. It must also score below its own original, which
    keeps the class score rising towards a likely layout after confidence has levelled off.
    """
    counts = batch.stroke_counts[: (len(batch) + 1) // 2]
    shifts = _displacements(counts, rng)
    shapes, locations = network.encode_shapes(batch), batch.locations
    logits = network(
        torch.cat([shapes, shapes[: len(shifts)]]),
        torch.as_tensor(np.concatenate([locations, locations[: len(shifts)] + shifts]), device=labels.device),
        network.plan(np.concatenate([batch.stroke_counts, counts])),
    )
    mean_square = np.bincount(ragged.owners(counts), (shifts**2).sum(1)) / counts
    trust = np.concatenate([np.ones(len(batch)), np.exp(-0.7 * mean_square / HALF_TRUST_DISTANCE**2)])
    kept = logits.new_tensor(trust)[:, None]
    true = functional.one_hot(torch.cat([labels, labels[: len(counts)]]), logits.shape[1]).bool()
    fading = functional.cross_entropy(logits, kept * true + (1 - kept) / logits.shape[1])
    log_odds = logits[true] - logits.masked_fill(true, -torch.inf).logsumexp(1)
    ranking = functional.softplus(RANKING_SHARPNESS * (log_odds[len(batch) :] - log_odds[: len(counts)]))
    return fading + RANKING_WEIGHT * ranking.mean()


def _displacements(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Gaussian shifts: of every stroke in half of the sketches, and of a few, at least one, in the rest."""
    sketch = ragged.owners(counts)
    share = rng.choice([FEW_STROKES_SHARE, 1], len(counts))
    lots = rng.random(len(sketch))
    moved = lots <= np.maximum(share, np.minimum.reduceat(lots, ragged.offsets_of(counts)[:-1]))[sketch]
    spread = rng.uniform(*NOISE_RANGE, len(counts))[sketch] * moved
    return (spread[:, None] * rng.standard_normal((len(sketch), 2))).astype(np.float32)
