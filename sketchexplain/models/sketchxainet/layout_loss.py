"""Layout-aware training: a class's score should fall as strokes leave their places."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from sketchexplain.common import ragged
from sketchexplain.models.sketchxainet.network import SketchXAINet
from sketchexplain.models.sketchxainet.teacher import Teacher
from sketchexplain.sketches.sketchset import SketchSet

COPIED_SHARE = 1 / 3
# The chances that a copy's strokes gather by their middles, gather by their first points, or stay about their places.
DISPLACEMENTS, SPREAD_RANGE = (0.5, 0.2, 0.3), (0.1, 0.5)
HEAP_SPREAD = 0.4  # first points gather more tightly, as at the start of a recovery
HALF_TRUST_DISTANCE = 0.25
# Log-odds lost per unit of the strokes' mean distance, and the distance within which that slope eases to 0.
SLOPE, SLOPE_ROUNDING = 22.0, 0.25
READY_CONFIDENCE = 0.9
# Weights of the fading, slope and imitation terms. A teacher likes many layouts of a sketch equally, so the slope
# needs more weight against the other two; together they must not drown the classes.
WEIGHTS_ALONE, WEIGHTS_TAUGHT = (0.8, 1.0, 0.0), (0.55, 1.25, 0.3)


def layout_loss(
    network: SketchXAINet, batch: SketchSet, labels: Tensor, rng: np.random.Generator, teacher: Teacher | None = None
) -> Tensor:
    """The batch's cross-entropy, and two terms on displaced copies of its first sketches.

    A copy's label fades to uniform with its displacement, and its class's log-odds should slope up towards
    the drawn layout. Confidence alone levels off among many layouts; the slope gives them one summit.
    A teacher labels the copies in place of the true class, and gives a third term on the other sketches.
    """
    shapes = network.encode_shapes(batch)
    drawn = torch.tensor(batch.locations, device=labels.device)
    plain = functional.cross_entropy(
        network(shapes, drawn, network.plan(batch.stroke_counts)), labels, reduction="none"
    )

    copies = batch[: max(1, round(COPIED_SHARE * len(batch)))]
    locations = drawn.new_tensor(_displaced(copies, rng), requires_grad=True)
    with sdpa_kernel(SDPBackend.MATH):  # the fused kernels have no second derivative
        logits = network(shapes[: len(locations)], locations, network.plan(copies.stroke_counts))
    true = functional.one_hot(labels[: len(copies)], logits.shape[1]).bool()
    sketch = torch.as_tensor(ragged.owners(copies.stroke_counts), device=labels.device)
    counts = drawn.new_tensor(copies.stroke_counts)[:, None]
    homeward = drawn[: len(locations)] - locations.detach()
    squares = homeward.square().sum(1, keepdim=True)

    mean_square = torch.zeros_like(counts).index_add_(0, sketch, squares) / counts
    trust = (-0.7 * mean_square / HALF_TRUST_DISTANCE**2).exp()
    seen = teacher.logits(copies.moved_to(locations.detach().cpu().numpy())).softmax(1) if teacher else true.float()
    lost = seen * true * (1 - trust)
    fading = functional.cross_entropy(logits, seen - lost + lost.mean(1, keepdim=True))

    log_odds = logits[true] - logits.masked_fill(true, -torch.inf).logsumexp(1)
    (slope,) = torch.autograd.grad(log_odds.sum(), locations, create_graph=True, materialize_grads=True)
    error = slope * counts[sketch] / SLOPE - homeward / (squares + SLOPE_ROUNDING**2).sqrt()
    # The slope's gradient is noisy and would slow early learning, so it comes in as the classes are learnt.
    readiness = (plain.detach().neg().exp().mean() / READY_CONFIDENCE).clamp(max=1) ** 4
    fading_weight, slope_weight, imitation_weight = WEIGHTS_TAUGHT if teacher else WEIGHTS_ALONE
    loss = plain.mean() + fading_weight * fading + slope_weight * readiness * error.square().sum(1).mean()
    if teacher and len(others := batch[len(copies) :]):
        loss = loss + imitation_weight * teacher.imitation_loss(network, others, shapes[len(locations) :], rng)
    return loss


def _displaced(copies: SketchSet, rng: np.random.Generator) -> np.ndarray:
    """Gaussian locations: about the middle of the canvas for most sketches, and about the drawn ones for the rest."""
    kind = rng.choice(len(DISPLACEMENTS), (len(copies), 1), p=DISPLACEMENTS)
    spread = rng.uniform(*SPREAD_RANGE, kind.shape) * np.where(kind == 1, HEAP_SPREAD, 1)
    sketch = ragged.owners(copies.stroke_counts)
    return rng.normal(np.choose(kind[sketch], [-copies.shape_boxes.mean(0), 0, copies.locations]), spread[sketch])
