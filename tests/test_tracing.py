from dataclasses import replace

import numpy as np
import pytest
from helpers import random_sketches
from ink import ink_distance
from simulated_photos import clean_picture

import sketchexplain as sx

TURN = np.linspace(0, 2 * np.pi, 60)
RING = np.column_stack([np.cos(TURN), np.sin(TURN)])


def picture(sketch, width=4):
    return sx.sketch_from_image(clean_picture(sketch, 300, width), sketch.label, sketch.source)


def traced_again(*strokes):
    return sx.traced(picture(sx.Sketch.from_strokes(strokes)))


@pytest.mark.parametrize("degrees", [90, 60, 35, 20])
def test_lines_carry_on_through_a_crossing(degrees):
    slope = np.tan(np.radians(degrees / 2))
    sketch = traced_again([(-1, -slope), (1, slope)], [(-1, slope), (1, -slope)])
    assert sketch.stroke_count == 2
    for stroke in sketch.strokes:
        np.testing.assert_allclose(stroke[0], -stroke[-1], atol=0.03)


def test_a_line_that_ends_on_another_is_a_stroke_of_its_own():
    bar, stem = traced_again([(0, 7), (0, 0)], [(5, 0), (-5, 0)]).strokes
    np.testing.assert_allclose(bar[[0, -1]], [(-0.74, -0.52), (0.74, -0.52)], atol=0.03)  # the longer, rightwards
    np.testing.assert_allclose(stem[[0, -1]], [(0, -0.52), (0, 0.52)], atol=0.03)  # downwards


def test_rings_that_overlap_stay_rings_and_run_anticlockwise_from_the_top():
    rings = traced_again(RING, RING + np.array([1.2, 0])).strokes
    assert len(rings) == 2
    for ring in rings:
        assert np.ptp(np.linalg.norm(ring - (ring.min(0) + ring.max(0)) / 2, axis=1)) < 0.05
        assert np.array_equal(ring[0], ring[-1]) and ring[0, 1] < -0.4 and ring[1, 0] < ring[0, 0]


def test_dots_are_strokes():
    assert traced_again(RING, [(-0.3, 0)], [(0.3, 0)]).stroke_count == 3


def test_the_strokes_cover_the_ink_and_nothing_else():
    for sketch in (*sx.examples(), *random_sketches([1, 2, 3, 4, 5, 6])):
        pixels = picture(sketch)
        strokes = sx.traced(pixels)
        assert (
            strokes.traced
            and not strokes.from_image
            and (strokes.label, strokes.source) == (sketch.label, sketch.source)
        )
        assert ink_distance(strokes, pixels) < 0.08


def test_rounded_points_trace_alike():
    pixels = picture(sx.examples()[1])
    assert sx.traced(replace(pixels, points=pixels.points.round(3))).stroke_count == sx.traced(pixels).stroke_count


def test_stroke_models_take_pictures_and_raster_models_see_their_own_ink():
    pictures = [picture(sketch) for sketch in sx.examples()]
    assert sx.traced(sx.examples()[0]).traced is False
    assert [result.prediction for result in sx.predict(pictures, "quickdraw30")] == [each.label for each in pictures]
    (heatmap,) = sx.explain(pictures[0], "grad-cam")
    assert heatmap.sketch.from_image and np.array_equal(heatmap.sketch.points, pictures[0].points)


def test_sli_on_a_photo_says_that_the_strokes_were_traced(cli):
    clean_picture(sx.examples()[2]).save("face.jpg")
    (result,) = cli.json("explain", "face.jpg", "--method", "sli", "--steps", 2)
    assert result["traced"] and result["model"] == "quickdraw30-cnn"


def test_too_many_traced_strokes_are_refused_with_the_way_out():
    dots = picture(sx.Sketch.from_strokes([[(x, y)] for x in range(15) for y in range(15)]))
    with pytest.raises(sx.BadSketch, match=r"traced into 225 strokes, .* at most 196; use a raster model"):
        sx.predict(dots, "quickdraw30")


def test_a_small_bitmap_is_traced_without_its_stairs(real_data):
    """With them, the default model takes most eyes for clouds."""
    (eyes,) = real_data.glob("formats/numpy-bitmap/*eye*.npy")
    assert np.mean([result.prediction == "eye" for result in sx.predict(eyes, "quickdraw30", limit=60)]) > 0.6
