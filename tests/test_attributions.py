"""Segments, Shapley values and integrated gradients."""

from itertools import permutations

import numpy as np
import pytest
import torch
from helpers import CLASSES, Recurrent, random_sketches, same_drawing, small_model

import sketchexplain as sx
from sketchexplain_plugins.shapley.subsets import Subsets

SQUARE = sx.Sketch.from_drawing([[[0, 10, 10, 0, 0], [0, 0, 8, 8, 0]]])


def kept_one_by_one(segments, kept):
    """The slow, plain way: each run of kept neighbours is one stroke."""
    strokes = []
    for index in np.flatnonzero(kept):
        line = segments.lines[index]
        if index and kept[index - 1] and segments.strokes[index] == segments.strokes[index - 1]:
            is_own_point = segments.spans[index, 0].is_integer()
            strokes[-1] = np.concatenate([strokes[-1] if is_own_point else strokes[-1][:-1], line[1:]])
        else:
            strokes.append(line)
    return strokes


@pytest.mark.parametrize("seed", range(5))
def test_segments_cover_the_ink_and_join_again(seed):
    rng = np.random.default_rng(seed)
    for sketch in random_sketches([1, 2, 7, 30], seed):
        segments = sx.Segments.cut(sketch, int(rng.integers(1, 40)))
        assert segments.are_valid()
        lengths = np.bincount(segments.strokes, segments.as_sketch().ink_lengths)
        np.testing.assert_allclose(lengths, sketch.ink_lengths, atol=1e-4)
        kept = np.vstack([np.ones(len(segments), bool), rng.random((3, len(segments))) < 0.6])
        subsets = segments.keeping(kept)
        assert same_drawing(subsets[0], sketch, 0)
        for subset, row in zip(subsets, kept, strict=True):
            assert [s.tolist() for s in subset.strokes] == [s.tolist() for s in kept_one_by_one(segments, row)]


def test_cuts_go_to_nearby_corners():
    assert sx.Segments.cut(SQUARE, 4).spans.tolist() == [[0, 1], [1, 2], [2, 3], [3, 4]]
    straight = sx.Segments.cut(sx.Sketch.from_drawing([[[0, 9], [0, 0]]]), 4)
    np.testing.assert_allclose(straight.ink, 1.48 / 4, atol=1e-6)


def test_subsets_stay_within_a_models_limit_on_points():
    model = sx.wrap_vector(Recurrent(), CLASSES, pad_to=8)
    (result,) = sx.explain(SQUARE, "segment-shapley", model)
    assert len(result.part(sx.SegmentScores).values) == 4


def test_values_of_points_colour_the_line_around_them():
    part = sx.SegmentScores.of_points(SQUARE, [0, 2, 4, 6, 8])
    assert part.fits(SQUARE) and not part.fits(sx.examples()[0].keeping(np.zeros(9)))
    np.testing.assert_allclose(part.per_segment(sx.Segments.cut(SQUARE, 4)), [1, 3, 5, 7])
    np.testing.assert_allclose(part.per_stroke(SQUARE), [(1 * 10 + 3 * 8 + 5 * 10 + 7 * 8) / 36], rtol=1e-5)


def test_additive_scores_are_compared_per_unit_of_ink():
    sketch = sx.Sketch.from_drawing([[[0, 8], [0, 0]], [[0, 2], [1, 1]]])
    strokes = sx.Segments.cut(sketch, 1)
    for part in (sx.StrokeScores([2, 1], additive=True), sx.SegmentScores([2, 1], strokes.spans, additive=True)):
        np.testing.assert_allclose(part.per_stroke(sketch), [2, 1])
        np.testing.assert_allclose(part.per_segment(strokes) * 1.48, [2, 4], rtol=1e-5)


def mean_over_all_orders(worth_of, count):
    values = np.zeros(count)
    orders = np.array(list(permutations(range(count))))
    for order in orders:
        values[order] += np.diff(worth_of(order.argsort() < np.arange(count + 1)[:, None])) / len(orders)
    return values


@pytest.mark.parametrize("count", range(1, 7))
def test_the_fit_to_all_subsets_is_the_mean_over_all_orders(count):
    table = np.random.default_rng(count).random(2**count)

    def worth_of(kept):
        return table[kept @ 2 ** np.arange(count)]

    subsets = Subsets.every(count)
    assert len(np.unique(subsets.kept, axis=0)) == len(subsets.kept) == 2**count
    np.testing.assert_allclose(subsets.shapley_values(worth_of(subsets.kept)), mean_over_all_orders(worth_of, count))


def test_the_fit_is_nearer_the_truth_than_random_orders_that_cost_far_more():
    count, rng = 14, np.random.default_rng(0)
    weights = rng.normal(0.6, 1, count)

    def worth_of(kept):
        return 1 / (1 + np.exp(4 - kept @ weights))

    def error(subsets):
        return np.square(subsets.shapley_values(worth_of(subsets.kept)) - truth).sum()

    truth = Subsets.every(count).shapley_values(worth_of(Subsets.every(count).kept))
    ranks = [rng.permutation(count) for _ in range(500)]
    gains = np.array([np.diff(worth_of(each < np.arange(count + 1)[:, None]))[each] for each in ranks])
    error_of_24_orders = gains.var(axis=0).sum() / 24
    assert np.mean([error(Subsets.sampled(count, 15, rng)) for _ in range(20)]) < error_of_24_orders


@pytest.mark.parametrize("name", ["small", "cnn"])
def test_stroke_and_segment_values_equal_the_mean_over_all_orders(name):
    model, (sketch,) = small_model(name), random_sketches([4])
    expected = mean_over_all_orders(lambda rows: sx.all_probabilities(model, list(map(sketch.keeping, rows)))[:, 1], 4)
    by_stroke = sx.explain(sketch, "stroke-shapley", model, target="sun")[0].part(sx.StrokeScores)
    by_segment = sx.explain(sketch, "segment-shapley", model, target="sun", segments=1)[0].part(sx.SegmentScores)
    np.testing.assert_allclose(by_stroke.values, expected, atol=1e-5)
    np.testing.assert_allclose(by_segment.values, expected, atol=1e-5)


@pytest.mark.parametrize("method", ["stroke-shapley", "segment-shapley"])
def test_sampled_values_sum_to_the_change_in_output(method):
    model = sx.load_model()
    for result in sx.explain(random_sketches([1, 5, 11]), method, model, samples=2):
        empty = result.sketch.keeping(np.zeros(result.sketch.stroke_count))
        ends = sx.all_probabilities(model, [empty, result.sketch])[:, model.classes.index(result.target)]
        assert [result.details["empty_output"], result.details["full_output"]] == pytest.approx(ends, abs=1e-4)
        assert result.parts[0].values.sum() == pytest.approx(ends[1] - ends[0], abs=1e-4)


@pytest.mark.parametrize("method", ["stroke-shapley", "segment-shapley", "stroke-gradients"])
def test_against_gives_the_difference_between_two_classes(method):
    model, sketches = small_model("cnn"), random_sketches([3, 10])

    def values(**question):
        return np.concatenate([each.parts[0].values for each in sx.explain(sketches, method, model, **question)])

    difference = values(target="sun") - values(target="ring")
    assert np.abs(difference).max() > 1e-3
    np.testing.assert_allclose(values(target="sun", against="ring"), difference, atol=1e-5)


def test_segment_shapley_prints_a_drawing_and_its_scores(cli):
    (row,) = cli.json("explain", "example:smiley face", "--method", "segment-shapley", "--model", "quickdraw30-cnn")
    assert 14 <= len(row["segments"]) == len(row["segment_scores"]) <= 18
    best = np.array(row["segments"][np.argmax(row["segment_scores"])])
    assert np.abs(best).max() < 0.5, "an eye or the mouth says more than the outline"


@pytest.mark.parametrize("name", ["small", "cnn"])
def test_stroke_gradients_equal_captums(name):
    from captum.attr import IntegratedGradients

    model, sketches = small_model(name), random_sketches([4, 2])
    for result in sx.explain(sketches, "stroke-gradients", model, target="sun", steps=6):
        logits_at = model.presence_function([result.sketch])
        method = IntegratedGradients(lambda presence, logits_at=logits_at: logits_at(presence[0]).softmax(1))
        drawn = torch.ones(1, result.sketch.stroke_count)
        expected = method.attribute(drawn, target=1, n_steps=6, internal_batch_size=1)[0]
        np.testing.assert_allclose(result.part(sx.StrokeScores).values, expected, atol=1e-5)


@pytest.mark.parametrize("name", ["quickdraw30", "quickdraw30-cnn"])
def test_stroke_gradients_sum_to_the_change_in_output(name):
    model = sx.load_model(name)
    for result in sx.explain(None, "stroke-gradients", model, limit=2, steps=128):
        empty = result.sketch.keeping(np.zeros(result.sketch.stroke_count))
        ends = sx.all_probabilities(model, [empty, result.sketch])[:, model.classes.index(result.target)]
        assert result.part(sx.StrokeScores).values.sum() == pytest.approx(ends[1] - ends[0], abs=0.05)
