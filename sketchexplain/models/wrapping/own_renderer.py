"""A user's own function from a drawing to the model's input.

The model always sees that function's pictures. We measure their colours, pen and framing, so that heatmaps can be laid
on the canvas, and so that our renderer can lend them its gradient in the strokes' locations.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sketchexplain.common.device import evaluating
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.models.acceptance import with_strokes
from sketchexplain.models.protocols import ModelInfo
from sketchexplain.models.raster.classifier import Colours, RasterClassifier
from sketchexplain.models.raster.frame import Frame, with_gradient_of
from sketchexplain.models.wrapping.black_box import BlackBox, quickdraw_drawing
from sketchexplain.models.wrapping.calling import Caller, blaming
from sketchexplain.models.wrapping.forms import name_of
from sketchexplain.readers.reading import examples
from sketchexplain.sketches.rendering import Renderer
from sketchexplain.sketches.sketch import Sketch

# A wide, flat letter H: where its bars end shows the size of drawings, and where its middle lies shows their alignment.
_PROBE = [[[0, 0], [0, 80]], [[0, 255], [40, 40]], [[255, 255], [0, 80]]]
_PROBE_PROPORTION = 80 / 255
_LEAST_LIKENESS = 0.5


class OwnRenderer:
    """`draw` maps one QuickDraw drawing to an image: [rows, columns], flat, or with channels first or last."""

    def __init__(self, draw: Callable[[list[Any]], Any]) -> None:
        self.draw = draw
        probe = self._image(_PROBE)
        paper = probe.flatten(1).median(1).values
        self._blank = paper[:, None, None].expand_as(probe)
        images = self.images(examples())
        departures = (images - self._blank).transpose(0, 1).flatten(1)
        contrast = departures.gather(1, departures.abs().argmax(1, keepdim=True))[:, 0]
        if not contrast.any():
            raise SketchExplainError(f"the renderer {name_of(draw)} draws nothing")
        self.colours = Colours(tuple(paper.tolist()), tuple(contrast.tolist()))
        self.frame = _frame_of(self._as_ink(probe[None])[0, 0])
        self.is_like_ours = self._is_like_ours(images)

    def images(self, sketches: Sequence[Sketch]) -> Tensor:
        """The model's input, [sketches, channels, rows, columns]."""
        drawings = map(quickdraw_drawing, with_strokes(sketches))
        return torch.stack([self._image(drawing) if drawing else self._blank for drawing in drawings])

    def pictures(self, sketches: Sequence[Sketch]) -> Tensor:
        """The same as ink, [sketches, 1, rows, columns]."""
        return self._as_ink(self.images(sketches))

    def black_box(self, caller: Caller, classes: Sequence[str]) -> BlackBox:
        def logits(sketches: Sequence[Sketch]) -> Tensor:
            with evaluating(caller.network):
                return caller(self.images(sketches))

        return BlackBox(classes, ModelInfo(caller.name), logits)

    def _image(self, drawing: list[Any]) -> Tensor:
        with blaming(f"the renderer {name_of(self.draw)}", "a list of strokes [xs, ys]"):
            drawn = self.draw(drawing)
            image = (drawn.detach().cpu() if isinstance(drawn, Tensor) else torch.tensor(np.array(drawn))).float()
        image = image.squeeze()
        if image.ndim == 1 and math.isqrt(len(image)) ** 2 == len(image):
            image = image.view(math.isqrt(len(image)), -1)
        if image.ndim not in (2, 3):
            raise SketchExplainError(
                f"the renderer {name_of(self.draw)} must return one image, not {list(image.shape)}"
            )
        if image.ndim == 2:
            return image[None]
        return image.permute(2, 0, 1) if image.shape[2] < image.shape[0] else image

    def _as_ink(self, images: Tensor) -> Tensor:
        channel = int(np.abs(self.colours.contrast).argmax())
        return (images[:, channel, None] - self.colours.paper[channel]) / self.colours.contrast[channel]

    def _is_like_ours(self, images: Tensor) -> bool:
        """It is not if it draws in several colours, or distorts drawings: a heatmap would then be out of place."""
        theirs = self._as_ink(images)
        if (self.colours(theirs) - images).abs().max() > 1e-3 * images.abs().max():
            return False
        ours = self.frame.pictures(Renderer(examples(), self.frame.canvas_size, self.frame.line_width)())
        # On a coarse grid, since thin lines that are one pixel apart do not overlap at all.
        coarse = [torch.nn.functional.adaptive_avg_pool2d(each, 14).flatten() for each in (ours, theirs)]
        return bool(torch.corrcoef(torch.stack(coarse))[0, 1] > _LEAST_LIKENESS)


def _frame_of(probe: Tensor) -> Frame:
    """The frame in which our renderer would draw the probe as in this picture [rows, columns]."""
    rows, columns = probe.shape
    line_width = max(0.2, float(probe[:, columns // 2].sum()))
    bar_row = float((probe[:, columns // 2] * torch.arange(rows)).sum() / line_width) + 0.5
    inked = probe > 0.25 * probe.max()
    width, height = (max(1.0, float(inked.any(axis).sum()) - line_width) for axis in (0, 1))
    if inked[:, 0].any():  # the page's edges have cut half of the pen away
        width = columns
    stretched_proportion = _PROBE_PROPORTION * rows / columns
    stretch = abs(height / width - stretched_proportion) < abs(height / width - _PROBE_PROPORTION)
    fill = width / (columns if stretch else min(rows, columns))
    return Frame(rows, columns, line_width, fill, "top-left" if bar_row < 0.4 * rows else "centre", stretch)


class WithOwnRenderer(RasterClassifier):
    """Shows the network the user's pictures in place of ours."""

    own_renderer: Any

    def render(self, sketches: Sequence[Sketch]) -> Tensor:
        ours = super().render(with_strokes(sketches))
        return self.on_canvas(self.own_renderer.pictures(sketches)[:, 0].to(ours), ours)[:, None]

    @torch.no_grad()
    def logits(self, sketches: Sequence[Sketch]) -> Tensor:
        return self.picture_logits(self.own_renderer.pictures(sketches).to(self.device))

    def layout_function(self, sketches: Sequence[Sketch]) -> Callable[[Tensor], Tensor]:
        batch = with_strokes(sketches)
        renderer, drawn = self.renderer(batch), self.tensor(batch.locations)

        def logits_at(locations: Tensor) -> Tensor:
            ours = self.frame.pictures(renderer(locations - drawn))
            theirs = self.own_renderer.pictures(batch.moved_to(locations.detach().cpu().numpy()))
            return self.picture_logits(with_gradient_of(theirs.to(ours), ours))

        return logits_at
