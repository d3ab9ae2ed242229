"""Our deletion curves are Quantus's pixel flipping, where the two definitions agree."""

import warnings

import numpy as np
import pytest
import torch
from torch import nn

import sketchexplain as sx

quantus = pytest.importorskip("quantus")


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, inputs):
        return self.function(inputs)


def flipping_curve(function, inputs, heat, target, step):
    metric = quantus.PixelFlipping(step, normalise=False, perturb_baseline=0.0, disable_warnings=True)
    with warnings.catch_warnings(action="ignore"):  # Quantus warns of each step that erases only paper
        return metric(Function(function).eval(), inputs[None], np.array([target]), heat[None], channel_first=True)[0]


def test_stroke_deletion_is_pixel_flipping_with_strokes_as_the_features():
    model, sketch = sx.load_model(), sx.examples()[1]
    scores = sx.explain(sketch, "stroke-shapley", model)[0].part(sx.StrokeScores).values
    target = model.classes.index(sketch.label)

    def logits_of(present):
        return model.logits([sketch.keeping(row.flatten().numpy() > 0.5) for row in present])

    theirs = flipping_curve(logits_of, np.ones((1, len(scores)), np.float32), scores[None].copy(), target, 1)
    whole = sx.all_probabilities(model, [sketch])[0, target]
    ours = sx.score([sketch], [model], ["stroke-shapley"], ["stroke-deletion"]).scores[0]
    assert ours.value == pytest.approx(np.trapezoid([whole, *theirs], dx=1 / len(scores)), abs=1e-4)


def test_pixel_deletion_is_pixel_flipping_where_all_inked_pixels_are_equally_dark(monkeypatch):
    model, sketch = sx.load_model("quickdraw30-cnn"), sx.examples()[1]
    ink = (model.render([sketch])[0] > 0.5).float().numpy()
    step = 8  # Quantus's step must divide the picture, and ours is a twentieth of the ink
    ink.flat[np.flatnonzero(ink)[20 * step :]] = 0
    monkeypatch.setattr(model, "render", lambda sketches: torch.tensor(ink[None]))
    heat = sx.explain(sketch, "random", model)[0].part(sx.Heatmap).values

    theirs = flipping_curve(model.pixel_logits, ink, (1 + heat) * ink, model.classes.index(sketch.label), step)
    ours = sx.score([sketch], [model], ["random"], ["pixel-deletion"]).scores[0]
    np.testing.assert_allclose(ours.figures["curve"][1:], theirs[:20], atol=1e-4)
