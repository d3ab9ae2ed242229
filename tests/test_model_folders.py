"""Saving models, and finding the one that a name means."""

import json
from pathlib import Path

import pytest
import torch
from helpers import CLASSES, ROOT, small_model

import sketchexplain as sx
from sketchexplain.models import architecture


def test_a_model_is_replaced_only_on_request():
    sx.save_model(small_model("cnn"), "m")
    with pytest.raises(sx.SketchExplainError, match="overwrite=True"):
        sx.save_model(small_model("small"), "m")
    assert sx.load_model("m").architecture == "cnn-small"
    sx.save_model(small_model("small"), "m", overwrite=True)
    assert sx.load_model("m").architecture == "sketchxainet-small"


def test_weights_that_are_not_numbers_are_not_saved():
    model = sx.build_model("cnn-small", CLASSES, {"width": 4})
    next(model.network.parameters()).data.fill_(1e6)
    with pytest.raises(sx.SketchExplainError, match="infinity in half precision"):
        sx.save_model(model, "m", half=True)
    assert not Path("m").exists()


def test_a_folder_named_like_a_bundled_model_is_the_users(shapes, cli):
    Path("quickdraw30-cnn").mkdir()
    assert len(sx.load_model("quickdraw30-cnn").classes) == 30  # that folder holds no model

    trained = sx.train(shapes, "cnn-small", "quickdraw30", width=4, image_size=16, max_steps=1, quiet=True)
    assert trained.classes == sx.load_model("quickdraw30").classes == tuple(CLASSES)
    assert len(sx.load_model("bundled:quickdraw30").classes) == len(sx.load_model().classes) == 30
    assert cli.json("predict", "--limit", 1)[0]["model"] == "quickdraw30"
    assert cli.json("predict", "--limit", 1, "--model", "quickdraw30")[0]["model"] == "./quickdraw30"


@pytest.mark.parametrize("version", [2, 3])
def test_any_damage_to_a_configuration_is_reported_or_harmless(version, shapes):
    source = ROOT / ("tests/older-run/model" if version == 2 else "tests/saved/version-3/small")
    Path("m").mkdir()
    for file in source.iterdir():
        Path("m", file.name).write_bytes(file.read_bytes())
    sketches, text = sx.read_set(shapes)[::30], (source / "config.json").read_text()
    config = json.loads(text)
    places = [(key,) for key in config] + [("settings", key) for key in ("width", "heads", "ablate", "new")]
    places += [("training", key) for key in ("marks", "seed", "per_class", "train_count", "init", "teacher")]
    places += [("seen", key) for key in config.get("seen", ())]
    refused = 0
    for *parents, key in places:
        for value in (None, -1, 10**30, "x", "\0", [[1]], {"a": 1}):
            damaged = json.loads(text)
            (damaged[parents[0]] if parents else damaged)[key] = value
            Path("m/config.json").write_text(json.dumps(damaged))
            try:
                sx.held_out(sketches, ["m"])
            except sx.SketchExplainError as error:
                assert "config.json" in str(error) or "m/" in str(error).replace("\\", "/")
                refused += 1
    assert refused > 50


def test_a_network_too_large_for_the_memory_is_not_built(monkeypatch):
    monkeypatch.setattr(architecture, "memory_of", lambda device: 4e9)
    with pytest.raises(sx.SketchExplainError, match="too large"):
        sx.build_model("bagnet33", CLASSES, {"width": 512, "depth": 64})


def test_repeated_class_names_are_refused():
    with pytest.raises(sx.SketchExplainError, match="repeat: 'cell phone', 'Cell_Phone'"):
        sx.build_model("cnn-small", ["cell phone", "sun", "Cell_Phone"])


def test_a_model_with_three_dimensional_convolutions_moves():
    model = sx.TrainableModel(torch.nn.Conv3d(1, 2, 1), ["a", "b"], None, sx.ModelInfo("cube"))
    model.move_to(torch.device("cpu"))
    assert model.network.weight.is_contiguous()
