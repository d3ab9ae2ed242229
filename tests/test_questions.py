"""Which sketches are explained, for which class, against which, and by which models."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from helpers import HOUSE, write_ndjson

import sketchexplain as sx


@pytest.fixture
def mixed():
    """Records 2 and 5 bear the wrong label, and the model does not know the label of record 4."""
    sun, bicycle, _, car = (sketch.to_drawing() for sketch in sx.examples()[:4])
    records = [("sun", sun), ("sun", bicycle), ("car", car), ("unicorn", sun), ("Car", sun), ("bicycle", bicycle)]
    return write_ndjson("in.ndjson", [{"word": word, "drawing": drawing} for word, drawing in records])


def numbers(rows):
    return [int(row["source"].rpartition(":")[2]) for row in rows]


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"only": "wrong"}, [2, 5]),
        ({"only": "right"}, [1, 3, 6]),
        ({"only": "right", "limit": 2}, [1, 3]),
        ({"classes": "car"}, [3, 5]),
        ({"classes": "car", "only": "wrong"}, [5]),
        ({"sample": 99}, [1, 2, 3, 4, 5, 6]),
    ],
)
def test_python_and_the_command_line_choose_the_same_sketches(choice, expected, mixed, cli):
    words = [word for name, value in choice.items() for word in (f"--{name}", value)]
    assert numbers(cli.json("explain", mixed, "--method", "attention", *words)) == expected
    assert numbers(result.summary() for result in sx.explain(mixed, "attention", **choice)) == expected


def test_a_sample_is_seeded_even_and_in_order():
    sketches = [sx.Sketch.from_drawing(HOUSE, source=str(number)) for number in range(10)]

    def drawn(seed):
        return [int(sketch.source) for sketch in sx.select_sketches(sketches, [], sample=3, seed=seed)]

    samples = [drawn(seed) for seed in range(400)]
    assert drawn(0) == samples[0] and all(sample == sorted(set(sample)) for sample in samples)
    np.testing.assert_allclose(np.bincount(np.ravel(samples)) / 400, 0.3, atol=0.07)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--classes sum", "nearest names are: sun"),
        ("--classes bicycle --only wrong", "gets none of 1 sketches wrong"),
        ("--classes unicorn --only wrong", "needs labels"),
        ("--target sun --against Sun", "must differ"),
        ("--method sli --against sun", "sli does not"),
        ("--target sun --target car", "--target is given 2 times"),
        ("--sample 99999999999999999999999", "not in the range"),
    ],
)
def test_a_question_without_an_answer_says_why(words, message, mixed, cli):
    assert message in cli.error("explain", mixed, "--method", "ink", *words.split())


def test_repeated_classes_add_up(mixed, cli):
    assert numbers(cli.json("explain", mixed, "--method", "ink", "--classes", "car", "--classes", "bicycle")) == [
        3,
        5,
        6,
    ]


def test_the_models_own_answer_is_recovered_not_transferred(mixed):
    (result,) = sx.explain(mixed, "sli", only="wrong", limit=1, target="predicted", steps=2)
    assert (result.sketch.label, result.target, result.right) == ("sun", "bicycle", False)
    assert result.options["task"] == "recovery"


@dataclass(frozen=True)
class Alone(sx.Explainer):
    """It knows nothing of `against`, like any plugin written for 0.3.0."""

    name = summary = "alone"
    fails_on: str = sx.option("", "The label on which it raises, or all.")

    def explain(self, batch):
        for sketch, target in zip(batch.sketches, batch.targets, strict=True):
            if self.fails_on in (sketch.label, "all"):
                raise RuntimeError("no luck")
            singles = [sketch.keeping(one) for one in np.eye(sketch.stroke_count, dtype=bool)]
            yield sx.StrokeScores(sx.all_probabilities(batch.model, singles)[:, target])


@pytest.mark.parametrize("method", [Alone, "stroke-shapley", "stroke-gradients"])
def test_against_gives_the_difference_of_the_two_classes_scores(method):
    def scores(**question):
        (result,) = sx.explain(sx.examples()[3], method, **question)
        return result.part(sx.StrokeScores).values

    np.testing.assert_allclose(
        scores(target="car", against="bicycle"), scores(target="car") - scores(target="bicycle"), atol=1e-4
    )


def test_why_the_prediction_and_not_the_label(mixed, cli):
    words = (
        "--method",
        "stroke-shapley",
        "--exact-up-to",
        0,
        "--samples",
        2,
        "--target",
        "predicted",
        "--against",
        "label",
    )
    rows = cli.json("explain", mixed, *words, "--only", "wrong")
    assert [(row["target"], row["against"]) for row in rows] == [("bicycle", "sun"), ("sun", "car")]
    (row,) = cli.json("explain", mixed, *words, "--limit", 1)
    assert "sun is set against itself" in row["notes"][-1] and not any(row["stroke_scores"])


def test_a_method_without_a_target_says_so():
    (result,) = sx.explain(None, "attention", limit=1, target="spider")
    assert "has no target" in result.notes[-1] and "spider" not in result.title


def test_models_are_compared_on_the_same_sketches(cli):
    models = ["quickdraw30", "quickdraw30-cnn"]
    words = ("--model", models[0], "--model", models[1], "--method", "ink", "--method", "grad-cam", "--limit", 2)
    rows = cli.json("explain", *words, "--out", "out")
    pairs = [("ink", models[0]), ("ink", models[1]), ("grad-cam", models[1])]
    assert [(row["label"], row["method"], row["model"]) for row in rows] == [
        (label, *pair) for label in ("sun", "bicycle") for pair in pairs
    ]
    assert [sx.load_explanation(Path("out", row["files"][-1])).model for row in rows] == [row["model"] for row in rows]
    assert [result.model for result in sx.explain(None, "ink", models, limit=1)] == models


@pytest.mark.parametrize(("fails_on", "kept", "failure_count"), [("car", 5, 1), ("all", 0, 3)])
def test_a_failing_method_costs_only_its_own_results(fails_on, kept, failure_count):
    model, failures = sx.load_model(), []
    pairs = [(Alone(fails_on), model), (sx.find_explainer("ink"), model)]
    groups = sx.explain_together(sx.examples(), pairs, on_failure=failures.append)
    methods = [result.method for group in groups for result in group]
    assert (methods.count("alone"), methods.count("ink"), len(failures)) == (kept, 6, failure_count)
    assert "alone failed on quickdraw30: RuntimeError: no luck" in str(failures[0])
    with pytest.raises(RuntimeError, match="no luck"):
        list(sx.explain_together(sx.examples(), pairs))


def test_a_long_run_is_saved_whole_and_in_order(cli):
    write_ndjson("many.ndjson", [{"word": "house", "drawing": HOUSE[: 1 + number % 3]} for number in range(30)])
    rows = cli.json("explain", "many.ndjson", "--method", "ink", "--out", "out")
    assert numbers(rows) == list(range(1, 31))
    assert [sx.load_explanation(Path("out", row["files"][-1])).sketch.source for row in rows] == [
        row["source"] for row in rows
    ]


def test_results_become_a_data_frame(mixed):
    frame = sx.to_frame(sx.explain(mixed, "ink"))
    assert frame["right"].tolist() == [True, False, True, None, False, True]
    assert frame["stroke_scores"].map(len).tolist() == [sketch.stroke_count for sketch in sx.read(mixed)]


def test_a_model_that_does_not_work_is_called_out(caplog, cli):
    script = "import sketchexplain as sx\nmodel = sx.wrap_function(lambda some: [[9.0, 0, 0]] * len(some), CLASSES)"
    Path("stuck.py").write_text(script.replace("CLASSES", "['sun', 'car', 'table']"))
    for choice in ([], ["--only", "wrong"]):
        result = cli.attempt("explain", "--model", "stuck.py", "--method", "ink", "--json", *choice)
        assert result.stderr.count("gives one class to everything") == 1
    sx.explain(None, "ink", "stuck.py")
    assert "gives one class to everything" in caplog.text
