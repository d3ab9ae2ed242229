import numpy as np
import pytest

import sketchexplain as sx
from sketchexplain.common.files import BUNDLED


@pytest.fixture(scope="module")
def test_split(real_data):
    return sx.read_set(real_data / "quickdraw/test", sx.load_model().classes)


@pytest.mark.parametrize(
    ("name", "least"),
    [("quickdraw30", 0.96), ("quickdraw30-plain", 0.96), ("quickdraw30-cnn", 0.945), ("quickdraw30-bagnet", 0.88)],
)
def test_accuracy_on_the_test_split(name, least, test_split):
    result = sx.evaluate(test_split, name)
    assert result.count == 6000 and result.accuracy >= least and not result.trained_on


def test_quickdraw345_knows_every_class(real_data):
    result = sx.evaluate(sx.read_set(real_data / "quickdraw/test", per_class=10), "quickdraw345")
    assert result.count + result.left_out == 3450 and result.left_out <= 2 and result.accuracy >= 0.77


def test_recoveries_that_start_unsure_end_confident(test_split):
    results = sx.explain(test_split[::60])
    confidence = np.array([result.part(sx.Trajectory).confidence[0, [0, -1]] for result in results])
    assert (confidence[confidence[:, 0] < 0.5, 1] > 0.5).mean() >= 0.95


def test_recoveries_are_readable_and_near_the_drawing(test_split):
    (score,) = sx.score(test_split, ["quickdraw30"], ["sli"], ["readability"], limit=60, strokes=(3, 14)).scores
    assert score.value >= 0.85 and score.figures["distance"] < 0.28


def test_raw_and_simplified_drawings_agree(real_data):
    raw, simplified = (sx.predict(real_data / f"formats/quickdraw-{kind}") for kind in ("raw", "simplified"))
    assert (
        len(raw) == 246
        and np.mean([a.prediction == b.prediction for a, b in zip(raw, simplified, strict=True)]) >= 0.97
    )


@pytest.mark.parametrize("name", ["quickdraw30", "quickdraw30-cnn"])
def test_the_examples_are_recognised_in_any_order_and_direction(name):
    for sketch in sx.examples():
        backwards = sx.Sketch.from_strokes([stroke[::-1] for stroke in sketch.strokes[::-1]])
        assert [result.prediction for result in sx.predict([sketch, backwards], name)] == [sketch.label] * 2


def test_the_weights_stay_small():
    assert sum(path.stat().st_size for path in BUNDLED.rglob("*.safetensors")) < 30e6


def test_recoveries_are_readable_on_a_model_that_was_not_trained_for_them(test_split):
    (score,) = sx.score(test_split, ["quickdraw30-plain"], ["sli"], ["readability"], limit=60, strokes=(3, 14)).scores
    assert score.value >= 0.9 * score.figures["original"]


def test_transfers_keep_their_ink_and_some_are_readable(test_split):
    options = {"limit": 60, "strokes": (3, 14), "target": "random"}
    (score,) = sx.score(test_split, ["quickdraw30"], ["sli"], ["readability"], **options).scores
    assert score.figures["ink_kept"] == 1 and score.value >= 0.12 > score.figures["start"]
