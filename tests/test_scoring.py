"""`score` as a whole: paired differences, options, failures, plugins' parts and metrics, pictures and files."""

import csv
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, random_sketches, small_model
from PIL import Image
from scipy.stats import bootstrap

import sketchexplain as sx
from sketchexplain.readers.reading import EXAMPLES


def suns(count):
    return [replace(sketch, label="sun") for sketch in random_sketches(np.arange(count) % 5 + 2)]


@dataclass(frozen=True)
class LongerThanInk(sx.Explainer):
    name = summary = "longer"
    bonus: float = 0.01

    def explain(self, batch):
        for index, sketch in enumerate(batch.sketches):
            yield sx.StrokeScores(sketch.ink_lengths + self.bonus + batch.rng(index).normal(0, 0.01))


class FirstScore(sx.Metric):
    """Not a dataclass, and with a constructor of its own."""

    name = summary = "first-score"
    higher_is_better = True
    accepts = (sx.StrokeScores,)

    def __init__(self, scale):
        self.scale = scale

    def terms(self, trial):
        return {"value": [self.scale * each.part(sx.StrokeScores).values[0] for each in trial.explanations]}


def test_differences_are_paired_by_sketch():
    sketches = suns(40)
    board = sx.score(sketches, [small_model("small")], [LongerThanInk], [FirstScore(2)])
    method, _, ink = board.scores
    np.testing.assert_allclose(ink.values, [2 * sketch.ink_lengths[0] for sketch in sketches], rtol=1e-6)
    expected = bootstrap([method.values - ink.values], np.mean, method="percentile", random_state=0).confidence_interval
    assert [method.difference_low, method.difference_high] == pytest.approx(expected, abs=1e-3)
    assert method.low < ink.high, "the intervals of the two overlap, and only pairing shows the gain"
    assert method.verdict == "beats ink" and ink.control is None


@pytest.mark.parametrize(
    ("bonus", "count", "verdict"), [(-0.01, 40, "does not beat ink"), (1, 5, "too few sketches to compare with ink")]
)
def test_a_method_beats_a_control_only_on_evidence(bonus, count, verdict):
    score = sx.score(suns(count), [small_model("small")], [LongerThanInk(bonus)], [FirstScore(1)]).scores[0]
    assert score.verdict == verdict and score.beats_control is False


@pytest.mark.parametrize("method", ["segment-shapley", "grad-cam"])
def test_a_metric_that_reads_stroke_scores_takes_other_attributions(method):
    model, sketches = small_model("cnn"), suns(2)
    expected = [sx.stroke_scores_of(each)[0] for each in sx.explain(sketches, method, model)]
    np.testing.assert_allclose(sx.score(sketches, [model], [method], [FirstScore(1)]).scores[0].values, expected, 1e-5)


def test_a_failure_costs_only_its_own_scores():
    @dataclass(frozen=True)
    class Broken(sx.Explainer):
        name = summary = "broken"

        def explain(self, batch):
            raise RuntimeError("no luck")

    metrics = ["stroke-deletion", FirstScore("not a number")]
    scores = sx.score(suns(3), [small_model("small")], [Broken, "stroke-shapley"], metrics).scores
    assert [(score.failed, score.count) for score in scores[:4]] == [(True, 0), (True, 0), (False, 3), (True, 0)]
    assert "broken failed: RuntimeError('no luck')" in scores[0].note and "first-score failed" in scores[3].note
    with pytest.raises(sx.SketchExplainError, match="no luck"):
        sx.score(suns(3), [small_model("small")], [Broken], ["stroke-deletion"])


def test_what_any_model_has_seen_is_left_out():
    sketches, models = suns(10), [sx.build_model("cnn-small", ["sun", "moon"], {"width": 2, "image_size": 16})]
    models[0].seen = sx.Seen.of(sx.SketchSet.of(sketches[:4]))
    board = sx.score(sketches, [small_model("small"), *models], ["ink"], ["stroke-deletion"])
    assert {(score.count, score.left_out) for score in board.scores} == {(6, 4)}
    board = sx.score(sketches, models, ["ink"], ["stroke-deletion"], include_seen=True)
    assert board.scores[0].count == 10 and any("too good" in note for note in board.notes())


def test_a_model_near_chance_is_called_out(caplog):
    model = sx.load_model()
    mislabelled = [replace(sketch, label=label) for sketch in sx.examples() for label in model.classes[:10]]
    sx.score(mislabelled, [model], ["ink"], [FirstScore(1)])
    assert "near chance" in caplog.text


def test_stroke_and_segment_metrics_take_pictures():
    pictures = [
        replace(sx.sketch_from_image(Image.fromarray(np.uint8(255 - 255 * ink[0]))), label=sketch.label)
        for sketch, ink in zip(sx.examples()[:2], sx.render(sx.examples()[:2]).numpy(), strict=True)
    ]
    metrics = ["deletion", "stroke-insertion", "ink-hi", "hi"]
    board = sx.score(pictures, [], ["grad-cam", "stroke-gradients"], metrics)
    assert len(board.scores) == 16 and {(score.model, score.count) for score in board.scores} == {
        ("quickdraw30-cnn", 2)
    }
    traced = sx.score(list(map(sx.traced, pictures)), ["quickdraw30-cnn"], ["ink"], ["deletion"]).scores[0]
    assert traced.value == next(s.value for s in board.scores if (s.method, s.metric) == ("ink", "deletion"))


def test_the_part_and_the_metric_of_the_how_to_pages_work_together():
    plugin = {"__name__": __name__}
    for page in ("part", "metric"):
        exec(re.findall(r"```python\n(.*?)```", (ROOT / f"docs/plugins/{page}.md").read_text(), re.DOTALL)[0], plugin)
    model, sketches = small_model("small"), suns(2)
    first = sx.explain(sketches, plugin["BestNudges"], model)[0]
    assert len(first.summary()["nudges"]["moves"]) == 2 and list(first.pictures()) == ["nudges"]
    assert first.view()["parts"][0]["figures"][0]["image"].startswith("data:image/png")
    rest = first.sketch.keeping(first.parts[0].gains < first.parts[0].gains.max())
    whole, without = sx.all_probabilities(model, [first.sketch, rest])[:, 1]
    score = sx.score(sketches, [model], [plugin["BestNudges"]], [plugin["TopDrop"]]).scores[0]
    assert score.values[0] == pytest.approx(whole - without, abs=1e-5)


def test_a_metrics_options_are_flags(cli):
    command = ("score", EXAMPLES, "--method", "ink", "--metric", "ink-hi")
    row = cli.json(*command, "--ink-share", 0.2)[0]
    assert row["options"]["ink_share"] == 0.2 and row["intersection"] == pytest.approx(0.2, abs=0.04)
    assert "--ink-share must be at most" in cli.error(*command, "--ink-share", 2)
    assert "--samples is not an option of ink or ink-hi" in cli.error(*command, "--samples", 2)


def test_the_table_says_when_a_method_does_not_beat_a_control(cli):
    table = cli("score", EXAMPLES, "--method", "grad-cam", "--metric", "pixel-deletion")
    assert re.search(r"grad-cam .* \+0\.\d+ \[.*\] +does not beat", table)


def test_scores_become_data_frames():
    pytest.importorskip("pandas")
    board = sx.score(suns(4), [small_model("small")], ["stroke-shapley"], ["stroke-deletion"])
    means = board.to_frame(by_sketch=True).groupby("method", sort=False)["value"].mean()
    np.testing.assert_allclose(means, board.to_frame()["value"])


def test_score_writes_one_table_in_every_form(cli):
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
    by_sketch = list(csv.DictReader(Path("out/scores-by-sketch.csv").read_text().splitlines()))
    assert len(by_sketch) == sum(row["count"] for row in rows) and len({row["source"] for row in by_sketch}) == 3


def test_a_limit_reads_only_the_first_bitmaps_of_known_classes(caplog):
    caplog.set_level("INFO", "sketchexplain")
    bitmaps = np.uint8(255 * sx.render(suns(5), 28, 1.5).numpy()).reshape(5, 784).repeat(60, axis=0)
    Path("data").mkdir()
    for name in ("sun", "wug"):
        np.save(f"data/{name}.npy", bitmaps)
    board = sx.score("data", ["quickdraw30-cnn"], ["grad-cam"], ["hi"], limit=2)
    assert len(board.sketches) == 2 and "Read all: 100 sketches of 1 class (sun)." in caplog.messages
