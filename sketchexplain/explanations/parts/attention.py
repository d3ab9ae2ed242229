"""Attention between strokes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from sketchexplain.drawing.colours import FRAME, INK, MUTED, PAPER, signed_colours, stroke_colour
from sketchexplain.drawing.encoding import Picture
from sketchexplain.drawing.lettering import write
from sketchexplain.drawing.panels import Panel, sheet
from sketchexplain.explanations.parts.part import Part, PartContext, rounded, thousandths
from sketchexplain.sketches.sketch import Sketch

_SIZE, _KEY = 128, 8
_MOST_VIEWED_WEIGHTS = 20_000


@dataclass(frozen=True, eq=False, repr=False)
class Attention(Part):
    """How much each stroke attends to each other.

    `weights` is [layers, heads, from, to]. Token 0 is [CLS] and token `i` is stroke `i`, counted from 1.
    """

    kind = "attention"
    weights: np.ndarray

    def fits(self, sketch: Sketch) -> bool:
        return self.weights.shape[2:] == (sketch.stroke_count + 1,) * 2

    def summary(self, sketch: Sketch) -> dict[str, Any]:
        return {"attention": rounded(self.weights)}

    def view(self, sketch: Sketch) -> dict[str, Any]:
        # A long sketch has too many weights for a page, so its heads, and then its layers, are averaged.
        weights = self.weights
        for axis in (1, 0):
            weights = weights.mean(axis, keepdims=True) if weights.size > _MOST_VIEWED_WEIGHTS else weights
        return {"weights": thousandths(weights)}

    def pictures(self, explanation: PartContext) -> dict[str, Picture]:
        layers, heads = self.weights.shape[:2]
        key = Panel(_SIZE).sketch(explanation.sketch)
        tiles = []
        for layer in range(layers):
            tiles.append(key.finish(f"layer {layer + 1}"))
            tiles += [_matrix(self.weights[layer, head], f"head {head + 1}") for head in range(heads)]
        footer = (
            "Each row shows what one token attends to; redder is more. Edges bear the strokes' colours; black is [CLS]."
        )
        layers_in_a_row = 2 if layers > 6 and heads < 5 else 1
        return {"attention": sheet(tiles, (heads + 1) * layers_in_a_row, explanation.title, footer)}


def _matrix(weights: np.ndarray, heading: str) -> Image.Image:
    top, side, nearest = 17, _SIZE - _KEY, Image.Resampling.NEAREST
    image = Image.new("RGB", (_SIZE, top + _SIZE), PAPER)
    write(image, (1, 1), heading, 11, MUTED, _SIZE)
    colours = np.array([INK, *map(stroke_colour, range(len(weights) - 1))], np.uint8)
    image.paste(Image.fromarray(colours[None]).resize((side, _KEY - 2), nearest), (_KEY, top))
    image.paste(Image.fromarray(colours[:, None]).resize((_KEY - 2, side), nearest), (0, top + _KEY))
    shades = signed_colours(weights / (weights.max() or 1))
    image.paste(Image.fromarray(shades).resize((side, side), nearest), (_KEY, top + _KEY))
    ImageDraw.Draw(image).rectangle((_KEY, top + _KEY, _SIZE - 1, top + _SIZE - 1), outline=FRAME)
    return image
