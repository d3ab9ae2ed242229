"""SketchFormer: a transformer on the points, which also learns to rebuild the sketch from one vector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

import sketchexplain as sx
from sketchexplain_plugins.networks.classifier import Inputs, PointClassifier
from sketchexplain_plugins.networks.sequences import Padded
from sketchexplain_plugins.networks.transformer import DecoderLayer, EncoderLayer

_COLUMNS = 5  # dx, dy, pen down, pen up, end
_SLOWEST_WAVE = 200  # in rows for each radian
_OFFSET_GAIN = 12
_FAINTEST = 1e-30  # stands in for a presence of 0, whose logarithm has no gradient


@dataclass(frozen=True)
class SketchFormerSettings:
    width: int = sx.option(128, "Token size. The feed-forward layers are four times as wide.", minimum=2, maximum=4096)
    depth: int = sx.option(4, "Layers of the encoder.", minimum=1, maximum=64)
    decoder_depth: int = sx.option(4, "Layers of the decoder, which only training uses.", minimum=1, maximum=64)
    heads: int = sx.option(8, "Attention heads.", minimum=1, maximum=64)
    dropout: float = sx.option(0.1, "Share of each layer's outputs that training drops.", minimum=0, maximum=0.9)


class Embedding(nn.Module):
    """Rows [sketches, rows, 5] through a linear layer, plus sinusoids of their `positions` [sketches or 1, rows]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.linear = width, nn.Linear(_COLUMNS, width)

    def forward(self, rows: Tensor, positions: Tensor) -> Tensor:
        # Offsets are small beside the pen states and the sinusoids, and would at first go unnoticed.
        enlarged = torch.cat([rows[..., :2] * _OFFSET_GAIN, rows[..., 2:]], dim=2)
        return self.linear(enlarged) + self.sinusoids(positions)

    def sinusoids(self, positions: Tensor) -> Tensor:
        exponents = torch.arange(0, self.width, 2, device=positions.device) / self.width
        angles = positions[..., None] / _SLOWEST_WAVE**exponents
        return torch.cat([angles.sin(), angles.cos()], dim=-1)


class Decoder(nn.Module):
    """Predicts each row from the rows before it and the sketch's vector."""

    def __init__(self, settings: SketchFormerSettings) -> None:
        super().__init__()
        width, heads = settings.width, settings.heads
        self.embedding = Embedding(width)
        self.layers = nn.ModuleList(DecoderLayer(width, heads, settings.dropout) for _ in range(settings.decoder_depth))
        self.rows = nn.Linear(width, _COLUMNS)

    def forward(self, group: Padded, vectors: Tensor) -> Tensor:
        """[sketches, rows, 5]: an offset, and the logits of the three pen states. `vectors` is [sketches, width]."""
        tokens = self.embedding(functional.pad(group.rows[:, :-1], (0, 0, 1, 0)), group.steps)
        memory = vectors[:, None] + self.embedding.sinusoids(group.steps)
        only_earlier = torch.where(group.steps <= group.steps.T, 0.0, -torch.inf)
        no_padding = torch.where(group.steps <= group.lengths[:, None], 0.0, -torch.inf)[:, None, None]
        for layer in self.layers:
            tokens = layer(tokens, only_earlier, memory, no_padding)
        return self.rows(tokens)

    def losses(self, group: Padded, vectors: Tensor) -> Tensor:
        """[sketches]: the mean, over the points and the end row, of the squared error and the pen's cross-entropy."""
        guesses = self(group, vectors).float()
        offsets = (guesses[..., :2] - group.rows[..., :2]).square().mean(2)
        pen = -(guesses[..., 2:].log_softmax(2) * group.rows[..., 2:]).sum(2)
        counts = group.steps <= group.lengths[:, None]
        return torch.where(counts, offsets + pen, 0).sum(1) / (group.lengths + 1)


class SketchFormer(nn.Module):
    """Ribeiro et al., "Sketchformer", 2020. For 345 classes it has 1.9 M parameters.

        weights = softmax(tanh(tokens W + b) v),  vector = sum of weights * tokens,  logits = linear(vector)
        loss = cross-entropy + the decoder's loss in rebuilding the sketch from that vector

    As in the defaults of the authors' code: stroke-5 rows divided by the longer side, sinusoidal positions, four
    post-norm layers of 128 with 8 heads, this pooling, and four decoder layers. SketchXAI's table 1 gives 13.1 M, for a
    size that is not known. Ours: a sketch is read whole rather than cut at 200 points, and the decoder attends to the
    vector plus each position. The variant with 1,000 tokens is left out, because no gradient could reach the strokes.
    """

    def __init__(self, class_count: int, settings: SketchFormerSettings) -> None:
        super().__init__()
        width = settings.width
        if width % 2 or width % settings.heads:
            raise sx.SketchExplainError(
                f"--width must be even and a multiple of the {settings.heads} heads, not {width}"
            )
        self.embedding = Embedding(width)
        self.layers = nn.ModuleList(
            EncoderLayer(width, settings.heads, settings.dropout) for _ in range(settings.depth)
        )
        self.pooling = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1, bias=False))
        self.decoder = Decoder(settings)
        self.head = nn.Linear(width, class_count)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.head(inputs.sequences.per_sketch([self.encode(group)[0] for group in inputs.groups()]))

    def encode(self, group: Padded) -> tuple[Tensor, Tensor]:
        """Each sketch's vector, [sketches, width], and the pooling weights that made it, [sketches, rows]."""
        presence = group.is_point.float() if group.presence is None else group.presence
        # The first row of padding marks the end, and is read too. So even an empty sketch has a token.
        presence = torch.where(group.steps == group.lengths[:, None], 1, presence)
        positions = presence.cumsum(1) - presence  # an absent point takes up no position
        log_presence = presence.clamp(min=_FAINTEST).log()
        tokens = self.embedding(group.rows, positions)
        for layer in self.layers:
            tokens = layer(tokens, log_presence[:, None, None])
        weights = (self.pooling(tokens)[..., 0] + log_presence).softmax(1)
        return (weights[..., None] * tokens).sum(1), weights


class SketchFormerClassifier(PointClassifier):
    network: SketchFormer
    losses = ("reconstruction", "plain")
    row_format = sx.RowFormat("stroke-5", scale=1 / sx.DRAWING_SIZE, first_row="position")
    max_points = 2000  # attention takes time with the square of the length

    def training_loss(self, batch: sx.SketchSet, labels: Tensor, loss: str, rng: np.random.Generator) -> Tensor:
        if loss == "plain":
            return super().training_loss(batch, labels, loss, rng)
        inputs, network = self.inputs(batch), self.network
        groups = inputs.groups()
        vectors = [network.encode(group)[0] for group in groups]
        logits = network.head(inputs.sequences.per_sketch(vectors))
        rebuilding = [network.decoder.losses(*pair) for pair in zip(groups, vectors, strict=True)]
        return functional.cross_entropy(logits.float(), labels) + torch.cat(rebuilding).mean()

    @torch.no_grad()
    def point_attention(self, sketches: Sequence[sx.Sketch]) -> Tensor:
        """The pooling weights. A sketch's add up to 1 with that of its end row, which is left out."""
        inputs = self.inputs(sketches)
        with sx.evaluating(self.network):
            return inputs.sequences.per_point([self.network.encode(group)[1] for group in inputs.groups()])


def _build(classes: Sequence[str], settings: SketchFormerSettings) -> SketchFormerClassifier:
    return SketchFormerClassifier(SketchFormer(len(classes), settings), classes, settings)


ARCHITECTURE = sx.Architecture(
    "sketchformer", "SketchFormer: a transformer on the points.", SketchFormerSettings(), _build, 1e-3
)
