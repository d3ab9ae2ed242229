"""Any sequence network as a sketch classifier."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchexplain.common.device import evaluating
from sketchexplain.models.acceptance import accepted_set
from sketchexplain.models.architecture import TrainableModel
from sketchexplain.models.protocols import ModelInfo
from sketchexplain.models.vector.rows import RowFormat, Rows
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet


class SequenceClassifier(TrainableModel):
    """A network that maps `rows` [batch, points, columns] and `lengths` [batch] to logits, as a classifier of sketches.

    It takes SLI, counterfactuals and the Shapley methods. The longest sequence comes first, and `lengths` is on the
    CPU, as `pack_padded_sequence` wants. Unless the format has a `pad_to`, the network must ignore the padding.
    """

    reads_strokes = True
    shortest_input = 1  # shorter sequences, such as the empty one of Shapley values, count their padding as rows

    def __init__(
        self, network: nn.Module, classes: Sequence[str], settings: Any, row_format: RowFormat | None = None
    ) -> None:
        self.row_format = row_format or RowFormat()
        info = ModelInfo(type(network).__name__, max_points=self.row_format.max_points)
        super().__init__(network, classes, settings, info)

    def rows(self, sketches: Sequence[Sketch]) -> Rows:
        """The sketches in the model's format, on its device."""
        return Rows(accepted_set(self, sketches), self.row_format, self.device)

    def run_network(self, rows: Tensor, lengths: Tensor) -> Tensor:
        """Logits of padded rows, with the network in whichever mode it is in."""
        return self.network(rows, lengths).float()

    def padded_lengths(self, lengths: np.ndarray) -> np.ndarray:
        """How many rows each sequence is padded to. Sequences with equal numbers share a call of the network."""
        return np.full_like(lengths, self.row_format.pad_to or lengths.max())

    @torch.no_grad()
    def logits(self, sketches: Sequence[Sketch]) -> Tensor:
        with evaluating(self.network):
            return self.logits_function(self.rows(sketches))(None)

    def layout_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        logits_at = self.logits_function(self.rows(sketches))

        def evaluated(locations: Tensor) -> Tensor:
            with evaluating(self.network), differentiable_rnns():
                return logits_at(locations)

        return evaluated

    def training_loss(self, batch: SketchSet, labels: Tensor, loss: str, rng: np.random.Generator) -> Tensor:
        return functional.cross_entropy(self.logits_function(self.rows(batch))(None), labels)

    def logits_function(self, rows: Rows) -> Callable[[Tensor | None], Tensor]:
        """A map from the strokes' locations, or None for those drawn, to logits. It leaves the network's mode alone."""
        lengths = np.maximum(rows.lengths, self.shortest_input)
        widths = self.padded_lengths(lengths)
        longest_first = np.argsort(-lengths, kind="stable")
        groups = {int(width): longest_first[widths[longest_first] == width] for width in np.unique(widths)}
        calls = [(rows.places(members, width), torch.tensor(lengths[members])) for width, members in groups.items()]
        original_order = self.tensor(np.argsort(np.concatenate(list(groups.values()))))

        def logits_at(locations: Tensor | None) -> Tensor:
            table = rows.table(locations)
            return torch.cat([self.run_network(table[places], counts) for places, counts in calls])[original_order]

        return logits_at


@contextmanager
def differentiable_rnns() -> Iterator[None]:
    """Turns cuDNN off for the block, since it refuses the backward pass of a recurrent layer in evaluation mode."""
    enabled = torch.backends.cudnn.enabled
    torch.backends.cudnn.enabled = False
    try:
        yield
    finally:
        torch.backends.cudnn.enabled = enabled
