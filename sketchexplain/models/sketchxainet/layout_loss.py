"""Layout-aware training: a class's score should fall as strokes leave their places."""

from dataclasses import dataclass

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
DISPLACEMENTS = (0.5, 0.2, 0.3)
SPREAD_RANGE = (0.1, 0.5)
HEAP_SPREAD = 0.4  # first points gather more tightly, as at the start of the paper's recovery
HALF_TRUST_DISTANCE = 0.25  # the displacement at which a copy keeps half of its label
SLOPE = 22.0  # log-odds lost per unit of the strokes' mean distance from their places
SLOPE_ROUNDING = 0.25  # the distance within which that slope eases to 0
READY_CONFIDENCE = 0.9  # the mean confidence on the batch at which the slope term has its full weight


@dataclass(frozen=True)
class _Weights:
    fading: float
    slope: float
    imitation: float


_ALONE = _Weights(fading=0.8, slope=1.0, imitation=0.0)
# A teacher likes many layouts of a sketch equally, so the slope needs more weight against the other two terms.
_TAUGHT = _Weights(fading=0.55, slope=1.25, imitation=0.3)


@dataclass(frozen=True)
class _Copies:
    """Sketches whose strokes were displaced, and what the network makes of them."""

    sketches: SketchSet  # as drawn
    locations: Tensor  # [strokes, 2], displaced
    homeward: Tensor  # [strokes, 2], from there to the drawn locations
    owners: Tensor  # [strokes], the sketch of each
    stroke_counts: Tensor  # [copies, 1]
    logits: Tensor  # [copies, classes]
    is_label: Tensor  # [copies, classes], true for each copy's class


def layout_loss(
    network: SketchXAINet, batch: SketchSet, labels: Tensor, rng: np.random.Generator, teacher: Teacher | None = None
) -> Tensor:
    """The batch's cross-entropy, and two terms on displaced copies of its first sketches. `labels` is [sketches].

    A copy's label fades to uniform with its displacement, and its class's log-odds should slope up towards
    the drawn layout. Confidence alone levels off among many layouts; the slope gives them one summit.
    A teacher labels the copies in place of the true class, and gives a third term on the other sketches.
    """
    shapes = network.encode_shapes(batch)
    drawn = torch.tensor(batch.locations, device=labels.device)
    logits = network(shapes, drawn, network.plan(batch.stroke_counts))
    cross_entropies = functional.cross_entropy(logits, labels, reduction="none")

    copied = max(1, round(COPIED_SHARE * len(batch)))
    copies = _displaced_copies(network, batch[:copied], shapes, labels[:copied], rng)
    weights = _TAUGHT if teacher else _ALONE
    loss = (
        cross_entropies.mean()
        + weights.fading * _fading_loss(copies, teacher)
        + weights.slope * _readiness(cross_entropies) * _slope_loss(copies)
    )
    if teacher and copied < len(batch):
        other_shapes = shapes[len(copies.locations) :]
        loss = loss + weights.imitation * teacher.imitation_loss(network, batch[copied:], other_shapes, rng)
    return loss


def _displaced_copies(
    network: SketchXAINet, sketches: SketchSet, shapes: Tensor, labels: Tensor, rng: np.random.Generator
) -> _Copies:
    drawn = torch.tensor(sketches.locations, device=labels.device)
    locations = drawn.new_tensor(_displaced(sketches, rng).astype(np.float32), requires_grad=True)
    with sdpa_kernel(SDPBackend.MATH):  # the fused kernels have no second derivative
        logits = network(shapes[: len(locations)], locations, network.plan(sketches.stroke_counts))
    return _Copies(
        sketches=sketches,
        locations=locations,
        homeward=drawn - locations.detach(),
        owners=torch.as_tensor(ragged.owners(sketches.stroke_counts), device=labels.device),
        stroke_counts=drawn.new_tensor(sketches.stroke_counts)[:, None],
        logits=logits,
        is_label=functional.one_hot(labels, logits.shape[1]).bool(),
    )


def _displaced(sketches: SketchSet, rng: np.random.Generator) -> np.ndarray:
    """Gaussian locations: about the middle of the canvas for most sketches, and about the drawn ones for the rest."""
    kind = rng.choice(len(DISPLACEMENTS), (len(sketches), 1), p=DISPLACEMENTS)
    spread = rng.uniform(*SPREAD_RANGE, kind.shape) * np.where(kind == 1, HEAP_SPREAD, 1)
    owners = ragged.owners(sketches.stroke_counts)
    by_middles, by_first_points = -sketches.shape_boxes.mean(0), 0
    return rng.normal(np.choose(kind[owners], [by_middles, by_first_points, sketches.locations]), spread[owners])


def _fading_loss(copies: _Copies, teacher: Teacher | None) -> Tensor:
    """Cross-entropy with labels that fade: what the true class loses by the displacement is shared among all."""
    squares = copies.homeward.square().sum(1, keepdim=True)
    mean_square = torch.zeros_like(copies.stroke_counts).index_add_(0, copies.owners, squares) / copies.stroke_counts
    trust = (-0.7 * mean_square / HALF_TRUST_DISTANCE**2).exp()
    if teacher:
        labels = teacher.logits(copies.sketches.moved_to(copies.locations.detach().cpu().numpy())).softmax(1)
    else:
        labels = copies.is_label.float()
    lost = torch.where(copies.is_label, labels * (1 - trust), 0)
    return functional.cross_entropy(copies.logits, labels - lost + lost.mean(1, keepdim=True))


def _slope_loss(copies: _Copies) -> Tensor:
    """How far the gradient of the true class's log-odds is from pointing each stroke at its drawn place."""
    rivals = copies.logits.masked_fill(copies.is_label, -torch.inf).logsumexp(1)
    log_odds = copies.logits[copies.is_label] - rivals
    (gradient,) = torch.autograd.grad(log_odds.sum(), copies.locations, create_graph=True, materialize_grads=True)
    found = gradient * copies.stroke_counts[copies.owners] / SLOPE
    wanted = copies.homeward / (copies.homeward.square().sum(1, keepdim=True) + SLOPE_ROUNDING**2).sqrt()
    return (found - wanted).square().sum(1).mean()


def _readiness(cross_entropies: Tensor) -> Tensor:
    """From 0 to 1 as the classes are learnt. The slope's gradient is noisy, and would slow early learning."""
    confidence = (-cross_entropies.detach()).exp().mean()
    return (confidence / READY_CONFIDENCE).clamp(max=1) ** 4
