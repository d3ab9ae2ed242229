import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from skimage.color import rgb2lab

import sketchexplain as sx
from sketchexplain.drawing.fonts import legible


@pytest.fixture(scope="module")
def results():
    return sx.explain(None, "sli", limit=2, steps=8) + sx.explain(None, "ink", limit=2)


@pytest.mark.parametrize(("width", "points"), [("column", 234), ("page", 495)])
def test_a_pdf_has_its_width_its_fonts_and_no_pixels(width, points, results, cli):
    files = [result.save(f"run/{number}", pictures=False)[0] for number, result in enumerate(results)]
    cli("figure", "run", "--out", "a.pdf", "--width", width)
    pdf = Path("a.pdf").read_bytes()
    assert re.search(rb"/MediaBox \[ 0 0 (\d+)", pdf)[1] == str(points).encode()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/Subtype /Image" not in pdf
    assert "exists already" in cli.error("figure", files[0], "--out", "a.pdf") and Path("a.pdf").read_bytes() == pdf


@pytest.mark.parametrize(("layout", "cells_per_sketch"), [("grid", 3), ("filmstrip", 8)])
def test_an_svg_holds_every_stroke_as_a_path(layout, cells_per_sketch, results):
    assert sx.figure(results, "a.svg", layout=layout) == (2, 2)
    lines = [group for group in ElementTree.parse("a.svg").iter() if group.get("id", "").startswith("line2d")]
    assert len(lines) == cells_per_sketch * sum(result.sketch.stroke_count for result in results[:2])


def test_an_axis_shows_what_the_picture_shows(results):
    result = results[0]
    axes = result.plot(Figure().subplots())
    final = result.part(sx.Trajectory).sketch_at(result.sketch)
    for line, stroke in zip(axes.lines, final.strokes, strict=True):
        np.testing.assert_allclose(line.get_xydata(), stroke)
    assert axes.get_ylim() == (1, -1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run --out a.jpg", "must end in"),
        ("run --out a.png --layout filmstrip", "such as sli"),
        (". --out a.png", "no result"),
    ],
)
def test_a_figure_that_cannot_be_made_says_why(words, message, results, cli):
    results[-1].save("run/one", pictures=False)
    assert message in cli.error("figure", *words.split())


@pytest.mark.filterwarnings("error")
def test_names_in_any_script_can_be_told_apart(results):
    """Missing letters would all be the same box. These need no particular font: without one, codes are written."""
    pictures = []
    for number, name in enumerate(["猫", "狗", "$x^$", "caf\udce9"]):
        result = replace(results[-1], target=name, source_class=name, has_target=True)
        sx.figure(result, f"{number}.png")
        pictures += [Image.open(f"{number}.png").tobytes(), sx.Panel().finish(name).tobytes()]
    assert len(set(pictures)) == len(pictures)
    assert legible("a\U0010fffd")[0] == "a\\U0010fffd"


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
_DEUTERANOPIA = [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]
_PROTANOPIA = [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]]


@pytest.mark.parametrize("eye", [_DEUTERANOPIA, _PROTANOPIA], ids=["deuteranopia", "protanopia"])
def test_colour_blind_readers_can_tell_the_colours_apart(eye):
    def least_difference(colours):
        seen = ((np.divide(colours, 255) ** 2.2) @ np.transpose(eye)).clip(0, 1) ** (1 / 2.2)
        return min(np.linalg.norm(one - other) for one, other in combinations(rgb2lab(seen), 2))

    assert least_difference(sx.STROKE_COLOURS) > 10
    assert least_difference(sx.signed_colours(np.array([-1, 0, 1]))) > 40
