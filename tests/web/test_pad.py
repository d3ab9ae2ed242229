"""Drawing, and never losing a drawing."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import HOUSE, same_drawing, write_ndjson
from playwright.sync_api import expect
from visiting import as_shown

import sketchexplain as sx

TURN = np.linspace(0, 2 * np.pi, 9)
RING = np.column_stack([np.cos(TURN), np.sin(TURN)])
SUN = [0.3 * RING, *(np.outer([0.4, 0.7], ray) for ray in RING[:-1])]


@pytest.mark.parametrize("pointer", ["mouse", "pen", "touch"])
def test_a_pointer_draws_switches_and_drags_but_not_out_of_sight(visitor, page, pointer):
    page.evaluate("addEventListener('pointerdown', event => window.pointerUsed = event.pointerType)")
    visitor.trace(*SUN, pointer=pointer)
    expect(visitor.strokes).to_have_count(9)
    assert page.evaluate("pointerUsed") == pointer
    drawn = visitor.guesses()
    assert drawn[0][0] == "sun"

    visitor.press("Move")
    visitor.trace([[0.45, 0], [0.8, 0], [1.3, 0]], pointer=pointer)
    left, width = visitor.strokes.nth(1).evaluate("path => [path.getBBox().x, path.getBBox().width]")
    assert left + width == 1000 and width == pytest.approx(300, abs=10)
    moved = visitor.guesses()
    assert moved != drawn

    visitor.press("On/off")
    visitor.trace([[0.3, 0]], pointer=pointer)
    expect(page.locator("#pad .off")).to_have_count(1)
    assert visitor.guesses() != moved


def test_undo_redo_and_reload_keep_the_work(visitor, page):
    visitor.press("car")
    car = visitor.outlines()
    visitor.trace([[-0.5, -0.8], [0.5, -0.8]])
    edited = visitor.outlines()
    visitor.press("Clear")
    visitor.press("Undo")
    page.keyboard.press("Control+z")
    assert visitor.outlines() == car
    page.keyboard.press("Control+Shift+z")
    assert visitor.outlines() == edited != car

    visitor.choose(model="quickdraw30-plain", method="stroke-gradients", target="bed")
    visitor.set_options(seed=7)
    visitor.explain()
    guesses = visitor.guesses()
    page.reload()
    assert visitor.guesses() == guesses and visitor.outlines() == edited
    expect(visitor.cards).to_have_count(1)
    visitor.explain()
    assert visitor.cards.first.inner_text() == visitor.cards.last.inner_text()
    expect(visitor.cards.first).to_contain_text("car → bed")


def test_a_saved_svg_opens_with_the_same_strokes_and_those_that_were_off(visitor, page, cli):
    visitor.press("sun")
    visitor.trace([[0.9, 0.9]], [[-0.9, 0.9], [-0.6, 0.9]], [[-0.6, 0.9], [-0.6, 0.7]])  # a dot, and two that touch
    visitor.press("On/off")
    visitor.trace([[0.6, 0]])
    outlines, guesses = visitor.outlines(), visitor.guesses()
    saved = visitor.download("Save as SVG")
    assert next(sx.read(saved)).stroke_count == len(outlines) - 1
    assert as_shown(*cli.json("predict", saved)) == guesses

    visitor.press("Clear")
    visitor.open(saved)
    assert visitor.outlines() == outlines and visitor.guesses() == guesses
    expect(page.locator("#pad .off")).to_have_count(1)
    expect(page.locator("#label")).to_have_value("sun")

    saved.write_text(saved.read_text().replace("<path ", '<path transform="scale(2)" ', 1))  # as an editor might
    visitor.open(saved)
    assert visitor.guesses() == as_shown(*cli.json("predict", saved)) != guesses


def test_a_files_drawing_survives_saving_point_for_point(visitor):
    dots = [[[20], [70]], [[80, 80], [70, 70]]]  # QuickDraw writes a dot as two equal points
    path = write_ndjson("dots.ndjson", [{"drawing": HOUSE + dots}])
    visitor.open(path)
    assert same_drawing(next(sx.read(visitor.download("Save as SVG"))), next(sx.read(path)))


def test_a_raw_drawing_survives_saving(visitor, real_data):
    raw = real_data / "formats/quickdraw-raw/bed.ndjson"
    visitor.open(raw)
    visitor.press("bed.ndjson:8")
    assert same_drawing(next(sx.read(visitor.download("Save as SVG"))), next(sx.read(f"{raw}:8")))


def test_a_refused_file_leaves_the_drawing(visitor):
    visitor.press("sun")
    sun = visitor.outlines()
    Path("broken.svg").write_text("<svg")
    Path("crowded.json").write_text(json.dumps([[[x, x], [0, 9]] for x in range(500)]))
    Path("huge.ndjson").write_bytes(bytes(40 << 20))
    causes = {"broken.svg": "broken.svg: damaged", "crowded.json": "500 strokes, but", "huge.ndjson": "limit of 16 MB"}
    for name, cause in causes.items():
        visitor.open(name)
        expect(visitor.error).to_contain_text(cause)
        assert visitor.outlines() == sun


def test_every_drawing_of_a_file_is_reached_past_a_bad_line(visitor, page):
    path = write_ndjson("many.ndjson", [{"word": f"house {number}", "drawing": HOUSE} for number in range(1, 31)])
    path.write_text(path.read_text().replace('{"word": "house 2"', "{oops", 1))
    visitor.open(path)
    expect(page.locator("#opened")).to_contain_text("29 drawings")
    expect(page.locator("#opened .note")).to_contain_text("many.ndjson:2")
    visitor.press("Next")
    visitor.press("many.ndjson:14")
    expect(page.locator("#label")).to_have_value("house 14")
    page.locator("#first").fill("29")
    page.keyboard.press("Enter")
    visitor.press("many.ndjson:30")
    expect(page.locator("#label")).to_have_value("house 30")


def test_an_old_prediction_never_stands_beside_a_new_drawing(visitor, page):
    visitor.press("sun")
    assert visitor.guesses()[0][0] == "sun"
    held = []
    page.route("**/api/predict", lambda route: held.append(route))
    with page.expect_request("**/api/predict"):
        visitor.press("car")
    assert page.locator("#predictions").inner_text() == "Waiting for the model…"
    visitor.press("table")
    with page.expect_request("**/api/predict"):
        held[0].continue_()  # the car's answer comes too late
    assert page.locator("#predictions").inner_text() == "Waiting for the model…"
    held[1].continue_()
    assert visitor.guesses()[0][0] == "table"


def test_a_phone_shows_pad_prediction_and_errors_without_scrolling(visitor, page):
    visitor.press("sun")
    Path("empty.json").touch()
    visitor.open("empty.json")
    for width, height in [(360, 560), (390, 664), (667, 331), (844, 340)]:
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("scrollTo(0, 0)")
        for part in ("#pad", "#clear", ".guess", "#error"):
            box = page.locator(part).first.bounding_box()
            assert box["y"] >= 0 and box["y"] + box["height"] <= height, (width, part)
        assert page.locator("#pad").bounding_box()["width"] >= 220
        assert page.evaluate("document.documentElement.scrollWidth") <= width
