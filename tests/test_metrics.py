from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from helpers import CLASSES, plain_cnn, small_model
from torch import nn

import sketchexplain as sx
from sketchexplain.metrics.hi import HeatmapInterpretability
from sketchexplain.models.randomising import randomised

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


@pytest.mark.parametrize("metrics", [["deletion", "insertion"], ["pixel-deletion", "pixel-insertion"]])
def test_curves_run_between_the_whole_picture_and_blank_paper(metrics):
    model, sketch = sx.load_model("quickdraw30-cnn"), sx.examples()[0]
    ink = model.render([sketch])
    ends = model.pixel_logits(torch.cat([ink, 0 * ink])).softmax(1)[:, model.classes.index("sun")]
    deletion, insertion, *_ = sx.score([sketch], [model], ["grad-cam"], metrics).scores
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


def test_the_sanity_check_tells_maps_of_the_weights_from_maps_of_the_picture():
    board = sx.score(sx.examples(), ["quickdraw30-cnn"], [LeftHalf, "layer-cam", "grad-cam"], ["sanity"])
    blind, mostly_edges, grad_cam = (score.value for score in board.scores[:3])
    assert blind == pytest.approx(1) and mostly_edges > 0.6 and abs(grad_cam) < 0.35


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Linear(3, 8), nn.Linear(8, 3)
        self.token, self.temperature = nn.Parameter(torch.zeros(8)), nn.Parameter(torch.tensor(2.0))
        self.layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)

    def forward(self, rows):
        return self.head(self.layer(self.embed(rows) + self.token).mean(1)) / self.temperature


FORMS = {
    "default": sx.load_model,
    "vit": lambda: small_model("vit"),
    "wrapped": lambda: sx.wrap_vector(Attending(), CLASSES),
    "scripted": lambda: sx.wrap_raster(torch.jit.script(plain_cnn()), CLASSES, 32),
}


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
@pytest.mark.parametrize("form", FORMS)
def test_randomising_changes_every_weight_of_a_copy(form):
    model, sketches = FORMS[form](), sx.examples()[:2]
    before = sx.all_logits(model, sketches)
    untrained = randomised(model, 5)
    for (name, old), new in zip(model.network.named_parameters(), untrained.network.parameters(), strict=True):
        assert (old != new).float().mean() > 0.9, name
    after = sx.all_logits(untrained, sketches)
    assert np.isfinite(after).all() and not np.allclose(after, before) and not np.allclose(*after, atol=1e-7)
    np.testing.assert_array_equal(sx.all_logits(model, sketches), before)


def test_deletion_counts_ink_and_takes_a_stroke_from_its_start():
    @dataclass(frozen=True)
    class ShortFirst(sx.Explainer):
        name = summary = "short-first"

        def explain(self, batch):
            return [sx.StrokeScores(-sketch.ink_lengths) for sketch in batch.sketches]

    model = small_model("small")
    sketch = sx.Sketch.from_drawing([[[0, 6], [0, 0]], [[0, 2], [1, 1]]], "sun")
    long = sketch.keeping([True, False])
    start, end = long.points
    rests = [replace(long, points=[start + (end - start) * third / 3, end]) for third in range(3)]
    curve = sx.all_probabilities(model, [sketch, *rests, sketch.keeping([False, False])])[:, 1]
    deletion = sx.find_metric("deletion", {"metric_segments": 4})
    score = sx.score([sketch], [model], [ShortFirst], [deletion]).scores[0]
    assert score.value == pytest.approx(np.trapezoid(curve, dx=1 / 4), abs=1e-5)


def test_segment_shapley_beats_the_controls_and_grad_cam():
    board = sx.score(sx.examples(), ["quickdraw30-cnn"], ["segment-shapley", "grad-cam"], ["deletion", "insertion"])
    value = {(score.method, score.metric): score.value for score in board.scores}
    gap = {method: value[method, "insertion"] - value[method, "deletion"] for method, _ in value}
    assert value["segment-shapley", "deletion"] < 0.8 * min(value["random", "deletion"], value["ink", "deletion"])
    assert gap["segment-shapley"] > 2 * gap["grad-cam"] > 0
    assert board.scores[0].beats_control and board.scores[0].verdict.startswith("beats")


def test_hi_by_ink_masks_its_share_where_the_papers_mask_covers_everything():
    board = sx.score(sx.examples(), ["quickdraw30-cnn"], ["stroke-gradients"], ["hi", "ink-hi"])
    papers, by_ink = board.scores[:2]
    assert "covers all the ink" in papers.note and papers.difference == 0 and papers.verdict == "does not beat ink"
    assert by_ink.figures["intersection"] == pytest.approx(0.5, abs=0.03) and by_ink.value != papers.value


def test_no_model_judges_itself():
    with pytest.raises(sx.SketchExplainError, match="cannot judge itself"):
        sx.score(sx.examples()[:1], ["quickdraw30"], ["sli"], ["readability"], judge="quickdraw30")
