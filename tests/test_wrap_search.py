"""The search for a model's preprocessing, on small models that were trained without our renderer."""

import re
import shutil
import sys
from functools import cache
from pathlib import Path

import numpy as np
import outside
import pytest
import torch
from helpers import CLASSES, ROOT
from model_forms import write_onnx
from sklearn.linear_model import LogisticRegression
from torch import nn

import sketchexplain as sx
from sketchexplain.models.wrapping.black_box import quickdraw_drawing


@cache
def labelled(folder):
    sketches = sx.read_set(folder)
    drawings = [[np.array(stroke, np.float32).T for stroke in quickdraw_drawing(sketch)] for sketch in sketches]
    return drawings, sketches.class_numbers(CLASSES)


def fitted(folder, prepare):
    """A linear model of the flattened input, which reads nothing once that is on another scale or inverted."""
    drawings, labels = labelled(folder)
    inputs = np.stack([prepare(drawing).flatten() for drawing in drawings])
    estimator = LogisticRegression().fit(inputs, labels)
    network = nn.Linear(inputs.shape[1], 3)
    network.load_state_dict({"weight": torch.tensor(estimator.coef_), "bias": torch.tensor(estimator.intercept_)})
    return network


def black_on_white(drawing):
    return 255 - 255 * outside.google_bitmap(drawing)


def test_it_finds_the_colours_and_prints_a_line_that_makes_the_same_model(shapes):
    network = fitted(shapes, black_on_white)
    found = sx.find_wrapping(network, CLASSES, shapes)
    assert (found.function, found.settings["image_size"], found.settings["ink"]) == ("wrap_raster", 28, "black")
    assert found.accuracy > 0.97 and found.count == 123 and not found.warning
    exec(str(found), pasted := {"sx": sx, "network": network, "classes": CLASSES})
    np.testing.assert_array_equal(*(sx.all_logits(model, sx.examples()) for model in (pasted["model"], found.model)))


def test_it_finds_that_a_model_reads_points(shapes):
    def points(drawing):
        return np.pad(np.concatenate(drawing), [(0, 32), (0, 0)])[:32]

    network = nn.Sequential(nn.Flatten(), fitted(shapes, points))
    found = sx.find_wrapping(network, CLASSES, shapes, pen="none")
    assert (found.function, found.settings["pad_to"]) == ("wrap_vector", 32) and found.accuracy > 0.97


def test_it_notices_that_the_scores_are_in_alphabetical_order(shapes):
    found = sx.find_wrapping(fitted(shapes, outside.google_bitmap), ["zigzag", "ring", "sun"], shapes, image_size=28)
    assert found.classes_were_sorted and list(found.model.classes) == CLASSES and found.accuracy > 0.97
    assert "sorted(classes)" in found.code()


def test_the_command_writes_a_script_that_other_commands_take(shapes, cli):
    write_onnx("mine.onnx", fitted(shapes, black_on_white))
    (row,) = cli.json("wrap", "mine.onnx", shapes, "--classes", ",".join(CLASSES), "--out", "wrapped.py")
    assert row["accuracy"] > 0.97 and "stroke-shapley" in row["methods"] and "grad-cam" not in row["methods"]
    assert cli.json("evaluate", shapes, "--model", "wrapped.py")[0]["accuracy"] == pytest.approx(row["accuracy"])
    assert "this file exists" in cli.error("wrap", "mine.onnx", shapes, "--out", "wrapped.py")


def test_a_model_that_reads_nothing_is_called_out_and_no_script_is_written(shapes, cli):
    script = "import torch\nnetwork = torch.nn.Linear(784, 3)\nnetwork.weight.data[:] = 0\n"
    Path("mine.py").write_text(script)
    assert "--classes" in cli.error("wrap", "mine.py", shapes)
    Path("mine.py").write_text(f"{script}classes = {CLASSES}\n")
    assert "even with the best settings" in cli.error(
        "wrap", "mine.py", shapes, "--set", "image_size=28", "--out", "w.py"
    )
    assert not Path("w.py").exists()
    assert "must return [batch, 2]" in cli.error(
        "wrap", "mine.py", shapes, "--set", "image_size=28", "--classes", "ring,sun"
    )


def test_the_manuals_page_runs_and_its_first_program_has_ten_lines(shapes, monkeypatch):
    torch.manual_seed(0)
    drawings, labels = labelled(shapes)
    network, pictures = outside.Cnn(3), torch.stack([outside.google_bitmap(drawing) for drawing in drawings])
    batches = torch.randperm(len(labels)).split(12) * 2
    outside.fit(network, lambda batch: network(pictures[batch]), torch.tensor(labels), batches, 3e-3)
    torch.save(network.state_dict(), "cnn.pt")
    Path("classes.txt").write_text("\n".join(CLASSES))
    shutil.copytree(shapes, "doodles")
    monkeypatch.setitem(sys.modules, "tutorial", outside)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/own-models.md").read_text(), re.DOTALL)
    exec("\n".join(blocks), variables := {})
    assert len(blocks[0].splitlines()) <= 10 and variables["found"].accuracy > 0.95 and list(Path().glob("table*.png"))
