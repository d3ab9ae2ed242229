from pathlib import Path

import numpy as np
import pytest
from helpers import small_model

import sketchexplain as sx
from sketchexplain.analysis import transfer_map
from sketchexplain.readers.reading import EXAMPLES


def test_a_transfer_map_equals_single_transfers_and_resumes(cli, monkeypatch):
    arguments = ("analyze", "transfer-map", EXAMPLES, "--classes", "sun,car,table", "--steps", 5, "--out", "out")
    (result,) = cli.json(*arguments)
    row, column = result["classes"].index("sun"), result["classes"].index("car")
    alone = sx.explain(None, limit=1, target="car", steps=5, restarts=1)[0].part(sx.Trajectory).confidence[0, -1]
    assert result["confidence"][row][column] == pytest.approx(alone, abs=1e-3)

    min(Path("out/sources").iterdir()).unlink()
    calls, invert = [], transfer_map.invert_locations
    monkeypatch.setattr(transfer_map, "invert_locations", lambda *given: calls.append(1) or invert(*given))
    assert cli.json(*arguments, "--resume") == [result] and len(calls) == 1
    assert "began with other steps" in cli.error(*arguments, "--resume", "--steps", 6)


def test_primitives_found_in_data_drive_shape_inversion(shapes, cli):
    sx.save_model(small_model("small"), "m")
    (result,) = cli.json("analyze", "primitives", shapes, "--model", "m", "--k", 5, "--strokes", 100, "--out", "out")
    assert [row["strokes"] for row in result["accuracy"]][:4] == ["as drawn", "7 fixed, fitted", "5 medoids", "5 means"]
    primitives = sx.load_primitives("out/primitives-5.json")
    (explanation,) = sx.explain(None, "shape-inversion", "m", limit=1, primitives="out/primitives-5.json", steps=2)
    final = explanation.part(sx.Trajectory).sketch_at(explanation.sketch)
    np.testing.assert_allclose(final.locations, explanation.sketch.locations, atol=1e-6)
    for stroke in final.strokes:
        assert any(
            p.points.shape == stroke.shape and np.allclose(p.points, stroke - stroke[0], atol=1e-5) for p in primitives
        )


def test_order_counts_the_strokes(shapes, cli):
    sx.save_model(small_model("small"), "m")
    (result,) = cli.json("analyze", "order", shapes, "--model", "m", "--out", "out")
    assert result["mean_strokes"] == pytest.approx(8 / 3, abs=0.01) and list(Path("out").glob("*.png"))
    assert "does not suit" in cli.error("analyze", "order", shapes, "--model", "quickdraw30-cnn")
