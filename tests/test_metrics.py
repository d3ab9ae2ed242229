import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import small_model

import sketchexplain as sx
from sketchexplain.metrics.hi import HeatmapInterpretability
from sketchexplain.metrics.judge import judge_for

TABLE_2 = {
    "vgg": ((0.875, 0.902, 0.158, 0.156), 0.001),
    "resnet": ((0.976, 0.747, 0.660, 0.780), -0.014),
    "densenet": ((0.979, 0.774, 0.756, 0.776), -0.002),
    "bagnet": ((0.946, 0.775, 0.612, 0.458), 0.043),
}


@pytest.mark.parametrize("row", TABLE_2)
def test_hi_reproduces_the_papers_table(row):
    (test_acc, intersection, top_acc, excluded_acc), published = TABLE_2[row]
    assert sx.hi_score(test_acc, top_acc, excluded_acc, intersection) == pytest.approx(published, abs=1e-3)


def test_two_negative_factors_are_flagged():
    means = {"test_acc": 0.5, "top_acc": 0.2, "excluded_acc": 0.9, "intersection": 0.1}
    figures = HeatmapInterpretability().combine(means)
    assert figures["value"] > 0 and "both factors are negative" in figures["note"]


def test_ties_in_the_mask_fall_anywhere():
    mask = sx.hottest_mask(np.zeros((50, 50)), np.random.default_rng(0))
    assert mask.sum() == 500 and 200 < mask[25:].sum() < 300


def test_explain_hi_ends_with_the_object_that_score_gives(cli):
    *maps, closing = cli.json("explain", "--method", "hi")
    board = sx.score(sx.examples(), ["quickdraw30-bagnet"], ["patch-heatmap"], ["hi"])
    assert len(maps) == 6 and [score.method for score in board.scores] == ["patch-heatmap", "random", "ink"]
    for key in ("value", "test_acc", "top_acc", "excluded_acc", "intersection"):
        assert closing[key] == pytest.approx(board.scores[0].summary()[key])
    assert board.scores[1].figures["intersection"] == pytest.approx(0.2, abs=0.05)


def test_stroke_deletion_equals_removing_strokes_one_by_one():
    model, sketch = sx.load_model(), sx.examples()[1]
    order = np.argsort(-sx.explain(sketch, "stroke-gradients", model)[0].part(sx.StrokeScores).values)
    stages = [sketch.keeping(~np.isin(np.arange(len(order)), order[:count])) for count in range(len(order) + 1)]
    curve = sx.all_probabilities(model, stages)[:, model.classes.index("bicycle")]
    score = sx.score([sketch], [model], ["stroke-gradients"], ["stroke-deletion"]).scores[0]
    assert score.value == pytest.approx(np.trapezoid(curve, dx=1 / len(order)), abs=1e-5)


def test_ink_curves_run_between_the_whole_picture_and_blank_paper():
    model, sketch = sx.load_model("quickdraw30-cnn"), sx.examples()[0]
    ink = model.render([sketch])
    ends = model.pixel_logits(torch.cat([ink, 0 * ink])).softmax(1)[:, model.classes.index("sun")]
    deletion, insertion, *_ = sx.score([sketch], [model], ["grad-cam"], ["deletion", "insertion"]).scores
    np.testing.assert_allclose(np.array(deletion.figures["curve"])[[0, -1]], ends, atol=1e-5)
    np.testing.assert_allclose(np.array(insertion.figures["curve"])[[-1, 0]], ends, atol=1e-5)


@dataclass(frozen=True)
class LeftHalf(sx.Explainer):
    name = summary = "left-half"

    def explain(self, batch):
        return [sx.Heatmap([[1, 1, 0, 0]] * 3) for _ in batch.sketches]


def test_a_heatmap_of_any_size_converts_to_stroke_scores():
    sketch = sx.Sketch.from_drawing([[[0, 0], [0, 9]], [[9, 9], [0, 9]]])
    np.testing.assert_allclose(sx.stroke_scores_of(sx.explain(sketch, LeftHalf, small_model("cnn"))[0]), [1, 0])


def test_a_method_that_ignores_the_weights_fails_the_sanity_check():
    board = sx.score(sx.examples(), ["quickdraw30-cnn"], [LeftHalf, "grad-cam"], ["sanity"])
    assert board.scores[0].value == pytest.approx(1) and board.scores[1].value < 0.9


def test_a_teacher_does_not_judge_its_pupil():
    pupil = sx.load_model()
    pupil.info.training["teacher"] = "quickdraw30-cnn"
    assert judge_for(pupil, None).info.name == "quickdraw30-bagnet"
    with pytest.raises(sx.SketchExplainError, match="nor can its teacher"):
        judge_for(pupil, "quickdraw30-cnn")


def test_no_model_judges_itself():
    with pytest.raises(sx.SketchExplainError, match="cannot judge itself"):
        sx.score(sx.examples()[:1], ["quickdraw30"], ["sli"], ["readability"], judge="quickdraw30")


def test_score_writes_one_table_in_every_form(cli):
    from sketchexplain.readers.reading import EXAMPLES

    rows = cli.json(
        *("score", EXAMPLES, "--model", "quickdraw30", "quickdraw30-cnn", "--method", "grad-cam", "stroke-shapley"),
        *("--metric", "stroke-deletion", "hi", "--limit", 3, "--samples", 2, "--exact-up-to", 4, "--out", "out"),
    )
    by_name = {(row["model"], row["method"], row["metric"]): row for row in rows}
    assert by_name["quickdraw30", "grad-cam", "hi"]["value"] is None
    for method in ("grad-cam", "stroke-shapley", "random", "ink"):
        row = by_name["quickdraw30-cnn", method, "stroke-deletion"]
        assert row["low"] <= row["value"] <= row["high"] and row["count"] == 3
    assert len(list(csv.DictReader(Path("out/scores.csv").read_text().splitlines()))) == len(rows)
    files = {"scores.json", "scores.csv", "scores-by-sketch.csv", "scores.png", "curves.png"}
    assert {path.name for path in Path("out").glob("[a-z]*")} == files
