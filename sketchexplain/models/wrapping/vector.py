"""Wrapping a model that reads a sequence of points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pack_padded_sequence

from sketchexplain.common.device import evaluating
from sketchexplain.common.errors import SketchExplainError, unknown_name
from sketchexplain.models.vector.classifier import SequenceClassifier, differentiable_rnns
from sketchexplain.models.vector.rows import RowFormat, Rows
from sketchexplain.models.wrapping.black_box import BlackBox
from sketchexplain.models.wrapping.calling import Caller, passes_gradients, succeeds, working_caller
from sketchexplain.models.wrapping.class_list import class_list
from sketchexplain.models.wrapping.forms import Held, held_model
from sketchexplain.models.wrapping.outputs import Output
from sketchexplain.models.wrapping.settings import ROW_PRESETS, checked, with_preset
from sketchexplain.readers.reading import examples
from sketchexplain.sketches.sketchset import SketchSet

RowLayout = Literal["batch-first", "time-first", "channels-first", "packed", "flat"]
Mask = Literal["points", "padding"]
_SHORT_LENGTHS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)


@torch.inference_mode(False)
def wrap_vector(
    module: Any,
    classes: Sequence[str],
    encoding: Literal["stroke-3", "stroke-5", "points"] | None = None,
    *,
    preset: str | None = None,
    pass_lengths: bool = False,
    pass_mask: Mask | None = None,
    layout: RowLayout | None = None,
    output: Output | None = None,
    **settings: Any,
) -> SequenceClassifier | BlackBox:
    """A model that maps sequences of points to class scores, as a classifier. `find_wrapping` finds the settings.

    `module`, `classes` and `output` are as in `wrap_raster`. Each point is one row: `dx, dy, pen` ("stroke-3", the
    default), `dx, dy, down, up, end` ("stroke-5") or `x, y, pen` ("points"). The `settings` are the fields of
    `RowFormat`: `scale`, `pen`, `first_row`, `origin`, `stretch`, `pad_to`, `pad_side` and `truncate`. The `preset`
    "sketch-rnn" gives offsets a deviation of 1, and drops the first point.

    With `pass_lengths` the call is `module(rows, lengths)`. With `pass_mask` it is `module(rows, mask)`, where the
    mask [batch, points] is true at the "points" or at the "padding". With neither, and no `pad_to`, only sketches of
    equal length share a call, which is slower.

    The `layout` of the rows is found by trying, unless given: "batch-first" [batch, points, columns], "time-first",
    "channels-first" [batch, columns, points], a "packed" sequence, or "flat".

    Example: `model = wrap_vector(network, classes, preset="sketch-rnn", pad_to=200, truncate=True)`.
    """
    classes = class_list(classes)
    held = held_model(module, classes)
    form = checked(RowFormat(), with_preset(ROW_PRESETS, preset, {"encoding": encoding, **settings}), "wrap_vector")
    model = WrappedVector(row_caller(held, classes, form, pass_lengths, pass_mask, layout, output), classes, form)
    if held.has_no_values:
        return model
    rows, lengths = _trial_rows(form)
    with evaluating(model.network), differentiable_rnns():
        is_differentiable = held.is_torch and passes_gradients(lambda each: model.caller(each, lengths), rows)
    model = model.with_lengths_tried()
    return model if is_differentiable else BlackBox(classes, model.info, model.logits)


@dataclass(frozen=True)
class _Arrangement:
    """Turns padded rows [batch, points, columns] and their lengths into the arguments of the model."""

    layout: str
    pass_lengths: bool
    pass_mask: Mask | None
    pad_side: str

    @property
    def tells_lengths(self) -> bool:
        return self.pass_lengths or self.pass_mask is not None or self.layout == "packed"

    def __call__(self, rows: Tensor, lengths: Tensor) -> tuple[Any, ...]:
        arguments = [self._laid_out(rows, lengths)]
        if self.pass_lengths:
            arguments.append(lengths)
        if self.pass_mask:
            is_point = (torch.arange(rows.shape[1]) < lengths[:, None]).to(rows.device)
            if self.pad_side == "before":
                is_point = is_point.flip(1)
            arguments.append(is_point if self.pass_mask == "points" else ~is_point)
        return tuple(arguments)

    def _laid_out(self, rows: Tensor, lengths: Tensor) -> Any:
        if self.layout == "packed":
            return pack_padded_sequence(rows, lengths, batch_first=True)
        if self.layout == "flat":
            return rows.flatten(1)
        order = {"batch-first": (0, 1, 2), "time-first": (1, 0, 2), "channels-first": (0, 2, 1)}[self.layout]
        return rows.permute(order).contiguous()


def row_caller(
    held: Held,
    classes: Sequence[str],
    form: RowFormat,
    pass_lengths: bool = False,
    pass_mask: Mask | None = None,
    layout: str | None = None,
    output: Output | None = None,
) -> Caller:
    """The way to call the model with padded rows and their lengths."""
    if layout not in (None, *get_args(RowLayout)):
        raise unknown_name("layout", str(layout), get_args(RowLayout))
    if pass_mask not in (None, *get_args(Mask)):
        raise SketchExplainError(f"pass_mask must be 'points' or 'padding', not {pass_mask!r}")
    layouts = [layout] if layout else get_args(RowLayout)
    arrangements = [_Arrangement(each, pass_lengths, pass_mask, form.pad_side) for each in layouts]
    return working_caller(held, classes, arrangements, _trial_rows(form), output)


def _trial_rows(form: RowFormat) -> tuple[Tensor, Tensor]:
    """The example sketches, cut to one length, so that how the model treats padding plays no part yet."""
    sketches = SketchSet.of(examples())
    length = form.pad_to or int(sketches.point_counts.min()) - 1
    rows = Rows(sketches, replace(form, pad_to=length))
    return rows.padded(), torch.full((len(sketches),), int(rows.lengths.min()))


class WrappedVector(SequenceClassifier):
    """A user's sequence model."""

    ignores_padding = False

    def __init__(self, caller: Caller, classes: Sequence[str], form: RowFormat) -> None:
        super().__init__(caller.network, classes, None, form)
        self.caller = caller
        self.info.name = caller.name

    def run_network(self, rows: Tensor, lengths: Tensor) -> Tensor:
        return self.caller(rows, lengths)

    def padded_lengths(self, lengths: np.ndarray) -> np.ndarray:
        """A sketch's scores must not depend on the other sketches of its batch, so neither may padding that counts."""
        if self.row_format.pad_to or self.ignores_padding:
            return super().padded_lengths(lengths)
        if self._is_told_lengths:
            # Padding touches only the last rows, as through a convolution. Few different lengths mean few calls.
            return np.maximum(16, 2 ** np.ceil(np.log2(lengths))).astype(int)
        return lengths

    @property
    def _is_told_lengths(self) -> bool:
        return isinstance(self.caller.arrange, _Arrangement) and self.caller.arrange.tells_lengths

    def with_lengths_tried(self) -> "WrappedVector":
        """Finds the shortest sequence that the network takes, and whether padding changes its scores."""
        if self.row_format.pad_to:
            return self
        working = (length for length in _SHORT_LENGTHS if succeeds(partial(self._trial_scores, length, length)))
        self.shortest_input = next(working, _SHORT_LENGTHS[-1])
        if self._is_told_lengths:
            length = max(self.shortest_input, 8)
            bare, padded = self._trial_scores(length, length), self._trial_scores(length, 2 * length)
            self.ignores_padding = torch.allclose(bare, padded, atol=1e-4)
        return self

    @torch.no_grad()
    def _trial_scores(self, length: int, longest: int) -> Tensor:
        """The scores of a sketch cut to `length` rows, in a batch whose longest has `longest`."""
        rows = Rows(examples()[:1] * 2, replace(self.row_format, pad_to=length))
        with evaluating(self.network):
            padded = rows.table()[rows.places(np.arange(2), longest)]
            return self.caller(padded, torch.tensor([longest, length]))[1]
