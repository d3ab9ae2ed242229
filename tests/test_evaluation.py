"""Accuracy, mistakes, comparisons, and calling out a model that does not work."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import CLASSES, random_sketches, small_model, write_ndjson
from PIL import Image
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix

import sketchexplain as sx
from sketchexplain.analysis import gallery


class Scripted:
    """Takes the sketch of n strokes for the class `answers[n - 1]`, the more surely the larger n is."""

    device = torch.device("cpu")

    def __init__(self, answers, name="scripted", classes=CLASSES):
        self.answers, self.classes, self.info = np.array(answers), classes, sx.ModelInfo(name)

    def logits(self, sketches):
        counts = sx.SketchSet.of(sketches).stroke_counts
        return torch.eye(len(self.classes))[self.answers[counts - 1]] * torch.tensor(counts[:, None]) / 10


def labelled(labels):
    drawings = random_sketches(range(1, len(labels) + 1))
    records = [
        {"word": CLASSES[label], "drawing": each.to_drawing()} for label, each in zip(labels, drawings, strict=True)
    ]
    return write_ndjson("data.ndjson", records)


LABELS = np.arange(30) % 3
ANSWERS = np.where(np.isin(np.arange(30), [3, 4, 12, 20]), (LABELS + 1) % 3, LABELS)


def test_the_interval_the_confusion_and_the_mistakes():
    result = sx.evaluate(labelled(LABELS), Scripted(ANSWERS))
    assert result.interval == pytest.approx(binomtest(26, 30).proportion_ci(method="wilson"))
    np.testing.assert_array_equal(result.confusion, confusion_matrix(LABELS, ANSWERS))
    assert result.summary()["confusion"]["ring"] == {"ring": 8, "sun": 2} and result.warning is None
    assert [mistake["source"] for mistake in result.mistakes] == [f"data.ndjson:{number}" for number in (21, 13, 5, 4)]
    (again,) = sx.predict(result.mistakes[0]["source"], Scripted(ANSWERS))
    assert (again.prediction, again.confidence) == ("ring", result.mistakes[0]["confidence"])


def test_the_paired_interval_covers_the_true_difference_95_times_in_100():
    rng, held, covered = np.random.default_rng(0), object(), 0
    for _ in range(1000):
        outcome = rng.choice(4, 200, p=[0.8, 0.08, 0.03, 0.09])  # both right, only the first, only the second, neither
        first, second = (
            sx.Evaluation("m", CLASSES, held, np.ones(200, int), np.isin(outcome, right).astype(int)[:, None], None)
            for right in ([0, 1], [0, 2])
        )
        low, high = first.difference_from(second)["interval"]
        covered += low <= 0.05 <= high
    assert 930 <= covered <= 970


def test_models_are_compared_on_the_sketches_that_all_know_and_none_has_seen(shapes, cli):
    sketches = sx.read_set(shapes)
    for name, classes, seen in (("one", CLASSES, sketches[:5]), ("two", ["Sun", "Ring"], sketches[3:10])):
        with sx.seeded(0):
            model = sx.build_model("cnn-small", classes, {"width": 4, "image_size": 32})
        model.seen = sx.Seen.of(seen)
        sx.save_model(model, name)
    one, two = cli.json("evaluate", shapes, "--model", "one", "--model", "two")
    for figures in (one, two):
        assert (figures["count"], figures["left_out"], figures["unknown_label_count"]) == (72, 10, 41)
    assert two["difference"]["accuracy"] == pytest.approx(two["accuracy"] - one["accuracy"])

    said = cli("evaluate", shapes, "--model", "one", "--model", "two", "--out", "e")
    assert said.split()[:4] == ["class", "one", "two", "sketches"] and "two less one" in said
    assert json.loads(Path("e/2-two/evaluation.json").read_text()) == two
    with Path("e/1-one/mistakes.csv").open() as file:
        assert [row["source"] for row in csv.DictReader(file)] == [mistake["source"] for mistake in one["mistakes"]]


def test_evaluations_and_predictions_become_data_frames():
    pytest.importorskip("pandas")
    data, model = labelled(LABELS), Scripted(ANSWERS)
    evaluated, predicted = sx.evaluate(data, model).to_frame(), sx.predict(data, model).to_frame()
    columns = ["source", "label", "prediction", "confidence"]
    assert evaluated[columns].equals(predicted[columns]) and evaluated["right"].sum() == 26


def test_python_and_the_command_line_choose_the_same_model_for_pictures(cli):
    for sketch in sx.examples()[:2]:
        Path("d", sketch.label).mkdir(parents=True)
        ink = sx.render([sketch], 128)[0, 0].numpy()
        Image.fromarray((255 - 255 * ink).astype(np.uint8)).save(f"d/{sketch.label}/1.png")
    assert sx.evaluate("d").model == cli.json("evaluate", "d")[0]["model"] == "quickdraw30-cnn"
    assert sx.evaluate("d", "quickdraw30").sketches[0].traced and sx.predict("d", "quickdraw30")[0].sketch.traced


@pytest.mark.parametrize(
    ("labels", "answers", "symptom"),
    [
        (LABELS, (LABELS + 1) % 3, "near chance: it names 0 of 30"),
        (LABELS, np.arange(30) // 10, "near chance"),
        (LABELS, np.ones(30, int), "takes 30 of 30 sketches for 'sun'"),
        (LABELS[:2], [1, 2], None),  # too few to tell
        (np.ones(30, int), np.ones(30, int), None),  # a file of one class
        (LABELS, np.where(np.arange(30) < 18, LABELS, (LABELS + 1) % 3), None),  # weak, but well above chance
    ],
)
def test_a_model_that_does_not_work_is_called_out(labels, answers, symptom, caplog):
    data, model = labelled(labels), Scripted(answers)
    warning = sx.evaluate(data, model).warning
    sx.predict(data, model)
    told = [record.message for record in caplog.records if record.message.startswith("Warning")]
    if symptom:
        assert symptom in warning and "preprocessing" in warning and told == [f"Warning: {warning}"] * 2
    else:
        assert warning is None and not told


def test_without_labels_one_answer_is_suspect_only_if_varied_sketches_get_it_too():
    for answers, is_suspect in ((np.ones(99, int), True), (np.arange(99) % 3, False)):
        tally = sx.AnswerTally(Scripted(answers))
        tally.add(None, "sun", 20)
        assert bool(tally.warning()) == is_suspect


def test_scores_that_are_not_numbers_give_no_figure():
    model = Scripted(ANSWERS)
    model.logits = lambda sketches: torch.full((len(sketches), 3), torch.nan)
    for run in (sx.evaluate, sx.predict):
        with pytest.raises(sx.SketchExplainError, match=r"NaN or infinite scores for data\.ndjson:1"):
            run(labelled(LABELS), model)


def test_the_gallery_explains_the_surest_mistake_of_the_commonest_confusion(monkeypatch):
    explained = []

    def noting(sketches, explainer, model, target, seed):
        explained.append((sketches[0].source, CLASSES[target]))
        return sx.explain_batch(sketches, explainer, model, target, seed)

    monkeypatch.setattr(gallery, "explain_batch", noting)
    model = Scripted([0, 1, 2, 1, 1, 0, 1, 1, 2])
    result = sx.evaluate(labelled(LABELS[:9]), model)
    one_row = sx.mistake_gallery(result, model, rows=1)
    expected = [(7, "ring"), (7, "sun"), (1, "ring"), (8, "sun")]
    assert explained == [(f"data.ndjson:{number}", name) for number, name in expected]
    assert sx.mistake_gallery(result, model).height > 1.5 * one_row.height
    assert sx.mistake_gallery(sx.evaluate("data.ndjson", Scripted(LABELS)), model) is None


def test_the_gallerys_method_follows_what_the_model_can_do_and_not_its_name():
    cnn, bagnet = sx.build_model("cnn-small", CLASSES), sx.build_model("bagnet9", CLASSES, {"width": 2, "depth": 1})
    cnn.architecture, bagnet.architecture = "bagnet-like", "mine"
    names = [sx.gallery_explainer(model).name for model in (cnn, bagnet, small_model("small"))]
    assert names == ["grad-cam", "patch-heatmap", "stroke-shapley"]
