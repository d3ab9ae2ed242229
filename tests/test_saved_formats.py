"""Files written by each format version. They are never rewritten."""

import json

import numpy as np
import pytest
from helpers import HOUSE, ROOT

import sketchexplain as sx

FOLDERS = sorted((ROOT / "tests/saved").iterdir())
SAVED = {
    folder / name: value
    for folder in FOLDERS
    for name, value in json.loads((folder / "expected.json").read_text()).items()
}


@pytest.mark.parametrize("path", [path for path in SAVED if path.is_dir()], ids=lambda path: path.name)
def test_a_saved_model_gives_the_logits_that_it_gave(path):
    np.testing.assert_allclose(sx.load_model(path).logits([sx.Sketch.from_drawing(HOUSE)])[0], SAVED[path], atol=1e-4)


@pytest.mark.parametrize("path", [path for path in SAVED if not path.is_dir()], ids=lambda path: path.name)
def test_a_saved_result_opens_whole(path):
    result = sx.load_explanation(path)
    assert {key: result.summary()[key] for key in SAVED[path]} == SAVED[path] and result.pictures()


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/saved/*/primitives.json")), ids=lambda path: path.parent.name)
def test_saved_primitives_open(path):
    assert len(sx.load_primitives(path)) == 3


def test_a_version_1_model_still_sees_strokes_off_the_canvas():
    old, new = (sx.load_model(ROOT / f"tests/saved/version-{number}/small") for number in (1, 2))
    house = sx.Sketch.from_drawing(HOUSE)
    pair = [house.moved_to(house.locations + np.c_[[0, 0, 3]]), house.keeping(np.arange(3) < 2)]
    assert np.allclose(*new.logits(pair), atol=1e-5) and not np.allclose(*old.logits(pair), atol=1e-3)
