"""The page gives what the command line gives."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import binary_record, write_ndjson
from PIL import Image, ImageDraw
from playwright.sync_api import expect
from visiting import as_shown

import sketchexplain as sx

# A bicycle that is labelled as a car, so that the label and the prediction differ.
STROKES = [np.rint((stroke + 1) * 127).astype(int) for stroke in sx.examples()[1].strokes]
DRAWING = [stroke.T.tolist() for stroke in STROKES]


def picture(side):
    image = Image.new("L", (256, 256), 255)
    for stroke in STROKES:
        ImageDraw.Draw(image).line(stroke.ravel().tolist(), 0, 5)
    return image.resize((side, side), Image.Resampling.BOX)


def write_raw(path):
    """Densely sampled, with times."""
    dense = [np.linspace(stroke[:-1], stroke[1:], 7, axis=1).reshape(-1, 2) * 1.7 for stroke in STROKES]
    write_ndjson(path, [{"word": "car", "drawing": [[*s.T.tolist(), list(range(len(s)))] for s in dense]}])


def write_stroke3(path):
    offsets = np.diff(np.concatenate(STROKES), axis=0, prepend=0)
    pen_up = np.concatenate([np.arange(len(stroke)) == len(stroke) - 1 for stroke in STROKES])
    np.savez(path, test=np.column_stack([offsets, pen_up])[None])


def write_svg(path):
    lines = "".join(f'<polyline points="{" ".join(map(str, stroke.ravel()))}"/>' for stroke in STROKES)
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 256 256" fill="none" stroke="black">{lines}</svg>'
    )


FILES = {
    "car.bin": lambda path: path.write_bytes(binary_record(DRAWING)),
    "raw.ndjson": write_raw,
    "packed.ndjson.gz": lambda path: path.write_bytes(gzip.compress(json.dumps({"drawing": DRAWING}).encode())),
    "one.json": lambda path: path.write_text(json.dumps({"word": "car", "drawing": DRAWING})),
    "table.csv": lambda path: path.write_text(f'word,drawing\ncar,"{DRAWING}"\n'),
    "car.npz": write_stroke3,
    "car.npy": lambda path: np.save(path, 255 - np.asarray(picture(28)).reshape(1, 784)),
    "car.svg": write_svg,
    "6161.png": lambda path: picture(150).save(path),
    "car.jpg": lambda path: picture(256).save(path),
}


def assert_same(explanation, printed):
    summary = json.loads(json.dumps(explanation.summary()))
    # A browser does not tell a file's folder, which the command line takes for a label where it finds no other.
    ignored = {"label", "source"} if printed["right"] is None else {"source"}
    assert {k: v for k, v in summary.items() if k not in ignored} == {
        k: v for k, v in printed.items() if k not in ignored
    }


def test_every_format_one_after_another(visitor, cli):
    """Pictures and strokes alternate, so an automatic model that stuck would show."""
    suffixes = {Path(name).suffix for name in FILES}
    assert all(suffixes & set(reader.suffixes) for reader in sx.installed().all("readers"))
    visitor.choose(method="stroke-gradients")
    for name in sorted(FILES):
        FILES[name](Path(name))
        visitor.open(name)
        assert visitor.guesses() == as_shown(*cli.json("predict", name)), name
        visitor.explain()
        assert_same(visitor.result(), cli.json("explain", name, "--method", "stroke-gradients")[0])


@pytest.mark.parametrize(
    ("choices", "options"),
    [
        ({"method": "sli", "target": "sun"}, {"steps": 3, "seed": 5}),
        ({"method": "grad-cam", "target": "predicted", "against": "label"}, {}),
        ({"method": "segment-shapley", "model": "quickdraw345", "against": "sun"}, {}),
    ],
    ids=lambda value: value.get("method", ""),
)
def test_every_choice_means_what_its_flag_does(visitor, cli, choices, options):
    write_raw("raw.ndjson")
    visitor.open("raw.ndjson")
    visitor.choose(**choices)
    visitor.set_options(**options)
    expect(visitor.explain().locator("figure path").first).to_be_attached()
    flags = [word for name, value in (choices | options).items() for word in (f"--{name}", value)]
    assert_same(visitor.result(), cli.json("explain", "raw.ndjson", *flags)[0])


def test_a_picture_stands_beside_what_was_read_and_traced(visitor, page):
    picture(256).save("photo.png")
    visitor.open("photo.png")
    traced = sx.traced(next(sx.read("photo.png")))
    photo, read, tracing = page.locator("#picture figure").all()
    expect(photo.locator("img")).to_have_js_property("naturalWidth", 480)
    expect(read.locator("path")).to_have_count(1)
    expect(tracing.locator("path")).to_have_count(traced.stroke_count)
    as_picture = visitor.guesses()

    visitor.trace([[-0.9, -0.9], [-0.7, -0.9]])
    expect(visitor.strokes).to_have_count(traced.stroke_count + 1)
    expect(page.locator("#picture")).to_contain_text("The pad now holds the traced strokes")
    visitor.press("Undo")
    assert visitor.guesses() == as_picture


def test_a_real_picture(visitor, cli, real_data):
    path = real_data / "tuberlin/png150/eyeglasses/6161.png"
    visitor.open(path)
    assert visitor.guesses() == as_shown(*cli.json("predict", path))
    assert visitor.guesses()[0][0] == "eyeglasses"
