from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import CLASSES, HOUSE, Recurrent, plain_cnn
from torch import nn

import sketchexplain as sx


class Spy(nn.Module):
    def forward(self, *inputs):
        self.inputs = inputs
        return torch.zeros(len(inputs[0]), 3)


def test_a_raster_module_gets_the_pixels_that_it_was_promised():
    sx.wrap_raster(spy := Spy(), CLASSES, 28, channels=3, ink="black", mean=0.5, std=0.25).logits(sx.examples())
    assert spy.inputs[0].shape == (6, 3, 28, 28) and spy.inputs[0][0, :, 0, 0].tolist() == [2] * 3
    assert spy.inputs[0].min() == -2


@pytest.mark.parametrize("encoding", ["stroke-3", "stroke-5"])
def test_a_vector_modules_rows_read_back_as_the_drawing(encoding):
    sketch = sx.Sketch.from_drawing(HOUSE)
    sx.wrap_vector(spy := Spy(), CLASSES, encoding, scale=50, pad_to=99, pass_lengths=True).logits([sketch])
    rows, lengths = spy.inputs
    assert rows.shape[1] == 99 and lengths.tolist() == [11]
    np.testing.assert_allclose(sx.Sketch.from_offsets(rows[0].numpy()).points, sketch.points, atol=1e-5)


def test_a_final_softmax_is_not_applied_twice():
    network = plain_cnn()
    plain, soft = (sx.wrap_raster(each, CLASSES, 32) for each in (network, nn.Sequential(network, nn.Softmax(1))))
    np.testing.assert_allclose(*(sx.all_probabilities(model, sx.examples()) for model in (plain, soft)), atol=1e-5)


def test_wrong_settings_show_at_once():
    with pytest.raises(sx.SketchExplainError, match="fails on the input"):
        sx.wrap_vector(Recurrent(), CLASSES, "stroke-5")
    with pytest.raises(sx.SketchExplainError, match=r"must return \[batch, 2\]"):
        sx.wrap_raster(plain_cnn(), ["a", "b"], 32)


def test_a_script_is_a_model_on_the_command_line(cli):
    script = "import sketchexplain as sx\nfrom helpers import *\nmodel = sx.wrap_raster(plain_cnn(), CLASSES, 32)\n"
    Path("mine.py").write_text(script)
    (row,) = cli.json("explain", "--method", "grad-cam", "--model", "mine.py", "--limit", 1)
    assert np.shape(row["heatmap"]) == (32, 32)
    Path("mine.py").write_text(script + "1 / 0")
    assert "mine.py:4: ZeroDivisionError" in cli.error("predict", "--model", "mine.py")
