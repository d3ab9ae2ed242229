"""Plugins' architectures and checkpoint formats train, save and load as the built-in ones do."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import CLASSES, ROOT, Recurrent
from torch import nn

import sketchexplain as sx
from sketchexplain.registry import Entry
from sketchexplain.testing import check_checkpoint_format


@dataclass(frozen=True)
class Settings:
    hidden: int = sx.option(4, "Channels.", minimum=1)


def wrapped_cnn(classes, settings):
    layers = nn.Conv2d(1, settings.hidden, 5, 2), nn.BatchNorm2d(settings.hidden), nn.ReLU(), nn.Flatten()
    return sx.wrap_raster(nn.Sequential(*layers, nn.Linear(36 * settings.hidden, len(classes))), classes, 16)


def wrapped_lstm(classes, settings):
    return sx.wrap_vector(Recurrent(), classes, scale=3.0, pad_to=20)


def how_to(page):
    """The variables that the page's code defines."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins" / page).read_text(), re.DOTALL)
    exec("\n".join(blocks), variables := {"__name__": __name__})
    return variables


@pytest.fixture(autouse=True)
def plugins(monkeypatch):
    offered = {
        "architectures": [
            sx.Architecture("wrapped-cnn", "", Settings(), wrapped_cnn, 1e-2),
            sx.Architecture("wrapped-lstm", "", Settings(), wrapped_lstm, 5e-2),
            *how_to("architecture.md")["sketchexplain_architectures"](),
        ],
        "checkpoint_formats": how_to("checkpoint-format.md")["sketchexplain_checkpoint_formats"](),
    }
    for kind, items in offered.items():
        for item in items:
            monkeypatch.setitem(sx.installed().entries(kind), item.name, Entry("test", item, item.summary))


@pytest.mark.parametrize(
    ("name", "options"),
    [("wrapped-cnn", {"hidden": 6}), ("wrapped-lstm", {"epochs": 12}), ("reader", {"width": 12, "loss": "next-row"})],
)
def test_a_plugins_architecture_learns_loads_and_starts_another_run(name, options, shapes):
    trained = sx.train(shapes, name, "m", **{"epochs": 5, "batch_size": 16, "quiet": True} | options)
    assert trained.info.training["test_accuracy"] > 0.9
    assert options.items() <= (vars(trained.settings) | trained.info.training).items()
    assert sx.evaluate(shapes, "m").accuracy == trained.info.training["test_accuracy"]
    heir = sx.train(shapes, name, "heir", init="m", max_steps=1, learning_rate=0, quiet=True)
    assert heir.settings == trained.settings and heir.info.training["test_accuracy"] > 0.9


def test_a_plugins_checkpoint_format_opens(cli):
    with Path("mine.linear").open("wb") as file:
        np.savez(file, classes=CLASSES, weight=np.zeros((3, 784), "f4"), bias=np.array([0, 2, 0], "f4"))
    (result,) = cli.json("predict", "--model", "mine.linear", "--limit", 1)
    assert result["confidence"] == pytest.approx(float(torch.tensor([0.0, 2, 0]).softmax(0)[1]), abs=1e-5)
    check_checkpoint_format("linear", Path("mine.linear"))
    assert "no installed checkpoint format" in cli.error("predict", "--model", ROOT / "README.md")
