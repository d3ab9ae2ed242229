"""SLI's search, on models whose best layout is known."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from helpers import CLASSES, random_sketches, small_model

import sketchexplain as sx
from sketchexplain.methods.layouts.objectives import lead_over_rivals, log_confidence
from sketchexplain.methods.layouts.slopes import Slopes
from sketchexplain.sketches.canvas import departures, ink_kept

DASHES = sx.Sketch.from_strokes([[[0, 0], [1, 0]], [[0, 5], [0, 6]], [[9, 9], [10, 10]]], label="sun")
HOME = np.array([[-0.5, 0.3], [0.4, -0.4], [0.1, 0.5]], np.float32)


class BlackBox:
    """Takes three strokes for a sun when they start at HOME, and is sure of it long before they are there."""

    classes, device = CLASSES, torch.device("cpu")
    info = sx.ModelInfo("home", reads_images=True)

    def at(self, locations):
        sun = 20 - 10 * (locations.view(-1, 3, 2) - torch.tensor(HOME)).square().sum((1, 2))
        return torch.stack([0 * sun, sun, 0 * sun], 1)

    def logits(self, sketches):
        return self.at(torch.tensor(sx.SketchSet.of(sketches).locations))


class Differentiable(BlackBox):
    def layout_function(self, sketches):
        return self.at


class NoGradInside(BlackBox):
    def layout_function(self, sketches):
        return torch.no_grad()(self.at)


class RoundsItsInput(BlackBox):
    def layout_function(self, sketches):
        return lambda locations: self.at((1000 * locations).round() / 1000)


KINDS = [Differentiable, BlackBox, NoGradInside, RoundsItsInput]


@pytest.mark.parametrize("kind", KINDS)
def test_the_search_goes_on_to_the_summit_after_the_model_is_sure(kind):
    (result,) = sx.explain(DASHES, "sli", kind(), steps=30)
    run = result.part(sx.Trajectory)
    assert run.confidence[0, 3] > 0.99 and not result.details["ignores_layout"]
    np.testing.assert_allclose(run.locations[0, -1], HOME, atol=0.04)


@pytest.mark.parametrize("kind", KINDS)
def test_a_counterfactual_is_close_to_the_shortest_move_there_is(kind):
    # The sun loses when the squared distances add up to 2: least movement takes the farthest stroke straight away.
    sketch = DASHES.moved_to(HOME + np.array([[1.1, 0], [0, 0], [0, 0]]) * 1.4)
    (result,) = sx.explain(sketch, "counterfactual", kind(), target="sun", steps=20)
    assert result.prediction != "sun" and result.details["reached"]
    assert result.details["distance"] == pytest.approx(1.54 - 2**0.5, abs=0.08)


def test_the_objective_is_its_formula_and_ignores_a_softmax():
    logits, targets = torch.tensor([[3.0, -2, 9, 2], [0.5, 0.1, 0, 0.2]]), torch.tensor([2, 0])
    temperature = np.std([3, -2, 2])
    first = 9 - temperature * np.log(np.exp(np.array([3, -2, 2]) / temperature).mean())
    expected = [first, 0.5 - np.log(np.exp([0.1, 0, 0.2]).mean())]
    for scores in (logits, logits.log_softmax(1)):
        np.testing.assert_allclose(lead_over_rivals(scores, targets), expected, atol=1e-5)


def test_a_varied_pen_draws_the_same_picture():
    model, sketches = small_model("cnn"), sx.SketchSet.of(random_sketches([4, 1, 6]))
    locations, targets = torch.tensor(sketches.locations) * 0.9, torch.tensor([0, 1, 2])
    as_drawn, varied = (
        Slopes(model, sketches, targets, log_confidence, vary, 0).logits_and_gradient(locations, 3)[1]
        for vary in (False, True)
    )
    assert torch.cosine_similarity(as_drawn.flatten(), varied.flatten(), 0) > 0.99


@pytest.mark.parametrize("target", [None, "ring"])
@pytest.mark.parametrize("name", ["small", "wrapped-lstm", "black box"])
def test_a_result_does_not_depend_on_its_batch(name, target):
    model = small_model("small" if name == "black box" else name)
    if name == "black box":
        model = sx.wrap_function(lambda some, inner=model: sx.all_logits(inner, some), CLASSES)
    sketches = random_sketches([6, 3, 1])
    together, alone = (sx.explain(some, "sli", model, target=target, steps=3) for some in (sketches, sketches[1:2]))
    np.testing.assert_allclose(*(each.part(sx.Trajectory).locations for each in (together[1], alone[0])), atol=2e-3)


@pytest.mark.parametrize("steps", [1, 2, 7])
@pytest.mark.parametrize("options", [{}, {"target": "ring"}, {"init": "centre"}, {"optimizer": "lookahead"}])
def test_steps_and_restarts_are_as_many_as_asked(options, steps):
    (result,) = sx.explain(DASHES, "sli", Differentiable(), steps=steps, restarts=2, **options)
    assert result.part(sx.Trajectory).locations.shape == (2, steps + 1, 3, 2) and result.details["steps"] == steps


def test_a_model_that_ignores_layout_gives_a_heap_and_says_so():
    with sx.seeded(0):
        model = sx.build_model("sketchxainet-small", CLASSES, {"width": 16, "depth": 1, "ablate": "location"})
    several, one = sx.explain(random_sketches([5, 1]), "sli", model, steps=3, pen="as-drawn")
    assert several.details["ignores_layout"] and "ignores this sketch's layout" in " ".join(several.notes)
    assert np.ptp(several.part(sx.Trajectory).locations[0], axis=0).max() < 1e-3
    assert not one.details["ignores_layout"] and "one stroke" in " ".join(one.notes)


def test_a_subclass_is_explained_through_its_own_layout_function():
    model = sx.build_model("sketchxainet-small", CLASSES, {"width": 16, "depth": 1})
    model.network.requires_grad_(False)
    model.__class__ = type("Mine", (type(model),), {"layout_function": lambda self, sketches: BlackBox().at})
    run = sx.explain(DASHES, "sli", model, steps=30, pen="as-drawn")[0].part(sx.Trajectory)
    np.testing.assert_allclose(run.locations[0, -1], HOME, atol=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_ink_kept_is_the_share_of_finely_spaced_points_on_the_canvas(seed):
    (sketch,) = random_sketches([6], seed)
    moved = sketch.moved_to(np.random.default_rng(seed).normal(0, 0.8, (6, 2)))
    lines = np.concatenate([np.stack([stroke[:-1], stroke[1:]], 1) for stroke in moved.strokes])
    inside = (np.abs(np.linspace(lines[:, 0], lines[:, 1], 2000)) <= 1).all(2).mean(0)
    expected = np.average(inside, weights=np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1))
    assert ink_kept(moved) == pytest.approx(expected, abs=0.005) and expected < 0.95
    assert list(departures(moved)) == [n for n, stroke in enumerate(moved.strokes) if np.abs(stroke).max() > 1]


def test_readability_counts_no_fragment():
    @dataclass(frozen=True)
    class ParksStrokes(sx.Explainer):
        name = summary = "parks-strokes"

        def explain(self, batch):
            for sketch in batch.sketches:
                parked = sketch.locations.copy()
                parked[-4:] = 5
                yield sx.Trajectory([[sketch.locations, parked]], [[1, 1]])

    whole, lenient = (
        sx.score(sx.examples()[:1], ["quickdraw30"], [ParksStrokes], [sx.find_metric("readability", options)]).scores[0]
        for options in ({"least_ink": 0.9}, {"least_ink": 0})
    )
    assert whole.figures["ink_kept"] < 0.9 and (whole.value, lenient.value) == (0, 1)


def test_another_restart_is_shown_with_its_own_verdict():
    (result,) = sx.explain(DASHES, "sli", Differentiable(), steps=1)
    runs = result.part(sx.Trajectory)
    runs = sx.Trajectory(runs.locations, [[0.1, 0.9], [0.1, 0.8], [0.1, 0.2]])
    result = replace(result, parts=(runs,), notes=("Another note.",))
    third = sx.with_restart(result, 2)
    np.testing.assert_array_equal(third.part(sx.Trajectory).locations, runs.locations[[2, 0, 1]])
    assert not third.details["reached"] and "not reached" in third.notes[0] and third.notes[1] == "Another note."
    with pytest.raises(sx.SketchExplainError, match="no restart 3"):
        sx.with_restart(result, 3)


@pytest.mark.parametrize("kind", [Differentiable, BlackBox])
def test_layout_scores_are_the_models_own(kind):
    model, layouts = kind(), np.stack([HOME, HOME[::-1], 0 * HOME])
    expected = torch.tensor(sx.all_logits(model, [DASHES.moved_to(layout) for layout in layouts])).log_softmax(1)
    scores = sx.layout_scores(model, [DASHES], layouts, np.array([[2, 1]]))
    np.testing.assert_allclose(scores[0], expected[:, [2, 1]], atol=1e-4)
