import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from helpers import small_model, write_ndjson

import sketchexplain as sx
from sketchexplain.analysis import transfer_map
from sketchexplain.analysis.sampling import sampled_rows

THREE = ["sun", "car", "table"]


@pytest.fixture
def examples_file():
    return write_ndjson("examples.ndjson", [{"word": s.label, "drawing": s.to_drawing()} for s in sx.examples()])


def test_a_transfer_map_equals_single_transfers_and_mends_its_files(cli, examples_file, monkeypatch):
    quick = ("--steps", 3, "--restarts", 1)
    arguments = ("analyze", "transfer-map", examples_file, "--classes", ",".join(THREE), "--out", "out")
    (result,) = cli.json(*arguments, *quick)
    row, column = result["classes"].index("sun"), result["classes"].index("car")
    alone = sx.explain(None, limit=1, target="car", steps=3, restarts=1)[0].part(sx.Trajectory).confidence[0, -1]
    assert result["confidence"][row][column] == pytest.approx(alone, abs=1e-3)
    assert (result["steps"], result["ink_kept"], result["left_out"]) == (3, 1, 0)
    from_others = [cells[column] for place, cells in enumerate(result["confidence"]) if place != column]
    assert result["targets"]["car"] == pytest.approx(np.mean(from_others), abs=1e-3)

    missing, cut, _ = sorted(Path("out/sources").iterdir())
    missing.unlink()
    cut.write_bytes(cut.read_bytes()[:100])
    calls, explain = [], transfer_map.explain_batch
    monkeypatch.setattr(transfer_map, "explain_batch", lambda *given: calls.append(1) or explain(*given))
    assert cli.json(*arguments, *quick, "--resume") == [result] and len(calls) == 2
    np.savez(cut, confidence=[1], ink_kept=[1], layouts=[1], steps=3)
    assert cli.json(*arguments, *quick, "--resume") == [result] and len(calls) == 3
    assert "began with other steps" in cli.error(*arguments, "--resume", "--steps", 6, "--restarts", 1)


@pytest.mark.parametrize(
    "flag", ["transfer-map --per-class", "primitives --k", "primitives --seed", "parts --per-class"]
)
def test_a_huge_number_is_refused(cli, shapes, flag):
    analysis, option = flag.split()
    assert option in cli.error("analyze", analysis, shapes, option, 10**30)


def test_primitives_keep_a_models_answers_and_drive_shape_inversion(shapes, cli):
    sx.save_model(small_model("small"), "m")
    (result,) = cli.json("analyze", "primitives", shapes, "--model", "m", "--k", 5, "--strokes", 100, "--out", "out")
    assert [row["strokes"] for row in result["accuracy"]][:4] == ["as drawn", "7 fixed, fitted", "5 medoids", "5 means"]
    assert result["unseen_classes"] == ["zigzag"] and result["count"] == 62  # half of 123: the rest are clustered
    primitives = sx.load_primitives("out/primitives-5.json")
    # Rings and suns are made of loops and straight rays, and so are their primitives.
    gaps = [np.linalg.norm(shape.points[-1] - shape.points[0]) / shape.ink_lengths[0] for shape in primitives]
    assert min(gaps) < 0.1 and max(gaps) > 0.95
    (explanation,) = sx.explain(None, "shape-inversion", "m", limit=1, primitives="out/primitives-5.json", steps=2)
    final = explanation.part(sx.Trajectory).sketch_at(explanation.sketch)
    np.testing.assert_allclose(final.locations, explanation.sketch.locations, atol=1e-6)
    for stroke in final.strokes:
        assert any(
            p.points.shape == stroke.shape and np.allclose(p.points, stroke - stroke[0], atol=1e-5) for p in primitives
        )


def test_primitives_are_measured_on_sketches_that_the_model_has_not_seen(shapes):
    model = sx.train(shapes, "sketchxainet-small", "m", width=16, depth=1, loss="plain", max_steps=12, quiet=True)
    options = {"k": 4, "strokes": 60}
    (result,) = sx.analyze(shapes, "primitives", model, **options).records
    unseen = sx.held_out(shapes, [model]).sketches
    assert (result["count"], result["left_out"]) == (12, 111)
    right = sx.all_logits(model, unseen).argmax(1) == unseen.class_numbers(model.classes)
    is_zigzag = np.array([sketch.label == "zigzag" for sketch in unseen])
    expected = {"strokes": "as drawn", "seen": right[~is_zigzag].mean(), "unseen": right[is_zigzag].mean()}
    assert result["accuracy"][0] == expected
    assert sx.analyze(shapes, "primitives", model, include_seen=True, **options).records[0]["left_out"] == 0


def test_order_counts_the_strokes_and_compares_the_embeddings(shapes, cli):
    model = small_model("small")
    sx.save_model(model, "m")
    (result,) = cli.json("analyze", "order", shapes, "--model", "m", "--device", "cpu", "--out", "out")
    assert result["stroke_histogram"] == [0, 41, 41, 0, 0, 41] and result["mean_strokes"] == pytest.approx(8 / 3)
    first, second = model.order_embeddings()[:2]
    assert result["similarity"][0][1] == pytest.approx(float(first @ second / first.norm() / second.norm()), abs=1e-4)
    assert json.loads(Path("out/order.json").read_text()) == result and Path("out/order.png").exists()
    assert "does not suit" in cli.error("analyze", "order", shapes, "--model", "quickdraw30-cnn")


def _shapley(model, sketch, target):
    """The slow, obvious way: every order of drawing."""
    count, values = sketch.stroke_count, np.zeros(sketch.stroke_count)
    orders = list(permutations(range(count)))
    for order in orders:
        growing = [sketch.keeping(np.isin(range(count), order[:drawn])) for drawn in range(count + 1)]
        values[list(order)] += np.diff(sx.all_probabilities(model, growing)[:, target])
    return values / len(orders)


@pytest.fixture
def named_file():
    box, stem, leaf = [[0, 4, 4, 0, 0], [2, 2, 6, 6, 2]], [[2, 2], [2, 0]], [[2, 4], [0, 0]]
    records = [
        {"word": "ring", "drawing": [box, stem, leaf], "parts": ["body", "top", "top"]},
        {"word": "ring", "drawing": [box], "parts": ["body"]},
        {"word": "ring", "drawing": [stem, leaf]},
    ]
    return write_ndjson("named.ndjson", records)


def test_a_part_is_worth_the_mean_sum_of_its_strokes(named_file, caplog):
    model = small_model("small")
    caplog.set_level("INFO", "sketchexplain")
    result = sx.analyze(named_file, "parts", model)
    whole, plain, _ = (_shapley(model, sketch, 0) for sketch in sx.read(named_file))
    found = {record["part"]: record for record in result.records}
    assert found["body"]["value"] == pytest.approx((whole[0] + plain[0]) / 2, abs=1e-5)
    assert found["top"]["value"] == pytest.approx(whole[1:].sum() / 2, abs=1e-5)
    assert [found["top"][key] for key in ("class", "ink_share", "present")] == ["ring", pytest.approx(0.1), 0.5]
    assert "1 sketches were left out, because they do not name their parts." in caplog.messages
    assert (result.folder / "parts.png").exists()


def test_parts_takes_other_methods_and_refuses_what_it_cannot_use(named_file, shapes, cli):
    sx.save_model(small_model("cnn"), "m")
    records = cli.json("analyze", "parts", named_file, "--model", "m", "--method", "segment-shapley")
    explained = sx.explain(named_file, "segment-shapley", "m", limit=2)
    total = np.mean([explanation.part(sx.SegmentScores).values.sum() for explanation in explained])
    assert sum(record["value"] for record in records) == pytest.approx(total, abs=1e-5)
    assert "no sketch names its parts" in cli.error("analyze", "parts", shapes, "--model", "m")
    assert "does not score strokes" in cli.error("analyze", "parts", named_file, "--model", "m", "--method", "sli")


def test_a_sample_takes_the_same_number_of_each_class():
    labels = np.random.default_rng(0).integers(4, size=100)
    rows = sampled_rows(labels, 5, seed=1)
    shuffled = np.random.default_rng(1).permutation(100)
    assert rows.tolist() == [row for label in range(4) for row in shuffled[labels[shuffled] == label][:5]]
