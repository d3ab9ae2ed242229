"""What a wrapped model is given, and what is said when it cannot be used."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import CLASSES, HOUSE, Recurrent, plain_cnn, random_sketches
from model_forms import SIZE, Sequences, Through, cnn, pillow_picture, seeded
from torch import nn

import sketchexplain as sx
from sketchexplain.models.wrapping.black_box import quickdraw_drawing

WIDE_BOX = sx.Sketch.from_drawing([[[0, 255, 255, 0, 0], [0, 0, 100, 100, 0]]])


class Spy(nn.Module):
    def forward(self, *inputs):
        self.inputs = inputs
        return torch.zeros(len(inputs[0]), 3)


def picture_seen(sketch, *arguments, **settings):
    sx.wrap_raster(spy := Spy(), CLASSES, *arguments, **settings).logits([sketch])
    return spy.inputs[0][0].numpy()


def rows_seen(drawing, *arguments, **settings):
    sx.wrap_vector(spy := Spy(), CLASSES, *arguments, **settings).logits([sx.Sketch.from_drawing(drawing)])
    return spy.inputs[0][0].numpy()


def test_a_raster_module_gets_the_pixels_that_it_was_promised():
    seen = picture_seen(WIDE_BOX, 28, channels=3, ink="black", pixel_max=255, mean=127.5, std=(25.5, 51, 51))
    assert seen.shape == (3, 28, 28)
    np.testing.assert_allclose([seen[:, 0, 0], seen.min((1, 2))], [[5, 2.5, 2.5], [-5, -2.5, -2.5]], atol=1e-5)


@pytest.mark.parametrize(
    ("size", "settings", "box"),
    [
        (100, {}, (13, 87, 35.5, 64.5)),
        (100, {"fill": 0.9}, (5, 95, 32.4, 67.6)),
        (100, {"fill": 0.5}, (25, 75, 40.2, 59.8)),
        (100, {"fill": 0.9, "align": "top-left"}, (5, 95, 5, 40.3)),
        ((50, 100), {"fill": 0.8}, (30, 70, 17.2, 32.8)),
        ((50, 100), {"fill": 0.8, "stretch": True}, (10, 90, 17.2, 32.8)),
    ],
)
def test_a_drawing_lies_where_the_settings_put_it(size, settings, box):
    rows, columns = np.nonzero(picture_seen(WIDE_BOX, size, line_width=1, **settings)[0] > 0.2)
    np.testing.assert_allclose(np.array([columns.min(), columns.max(), rows.min(), rows.max()]) + 0.5, box, atol=1.3)


@pytest.mark.parametrize(
    "settings",
    [
        {"image_size": 40, "fill": 1, "align": "top-left"},
        {"image_size": 40, "fill": 0.5},
        {"image_size": (30, 50), "fill": 0.9, "stretch": True},
        {"image_size": (50, 30), "fill": 0.9},
        {"renderer": pillow_picture},
    ],
)
def test_the_map_of_a_network_that_counts_ink_lies_on_the_ink(settings):
    network = nn.Sequential(nn.Conv2d(1, 3, 1), nn.ReLU(), nn.AdaptiveAvgPool2d(1))
    black_ink = "renderer" in settings
    nn.init.constant_(network[0].weight, -1 if black_ink else 1)
    nn.init.constant_(network[0].bias, 1 if black_ink else 0)
    model = sx.wrap_raster(network, CLASSES, **settings)
    for result in sx.explain(sx.examples(), "grad-cam", model):
        heat = result.part(sx.Heatmap).values
        ink = sx.render([result.sketch], len(heat), 2)[0, 0]
        assert np.corrcoef(heat.ravel(), ink.ravel())[0, 1] > 0.6


def test_the_google_preset_draws_as_googles_own_bitmaps_are_drawn(real_data):
    (path, *_) = sorted((real_data / "formats/numpy-bitmap").glob("*.npy"))
    theirs = np.load(path).reshape(-1, 28, 28) / 255
    model = sx.wrap_raster(spy := Spy(), CLASSES, preset="google-bitmaps")
    model.logits(sx.read_set(real_data / "quickdraw/valid" / f"{path.stem.split('_')[-1]}.bin"))
    ours = spy.inputs[0][:, 0].numpy()
    assert abs(ours.mean() / theirs.mean() - 1) < 0.12
    assert np.corrcoef(ours.mean(0).ravel(), theirs.mean(0).ravel())[0, 1] > 0.95


def test_a_model_with_its_own_renderer_sees_just_what_that_draws():
    model = sx.wrap_raster(network := cnn(), CLASSES, renderer=pillow_picture)
    sketches = sx.SketchSet.of(sx.examples())
    pictures = np.stack([pillow_picture(quickdraw_drawing(sketch)) for sketch in sketches])
    expected = network(torch.tensor(pictures).float()[:, None]).detach()
    np.testing.assert_allclose(model.logits(sketches), expected, atol=1e-4)
    locations = torch.tensor(sketches.locations, requires_grad=True)
    logits = model.layout_function(sketches)(locations)
    np.testing.assert_allclose(logits.detach(), expected, atol=1e-4)
    assert torch.autograd.grad(logits.sum(), locations)[0].any()


def test_a_renderer_that_colours_strokes_by_their_order_makes_a_black_box():
    def coloured(drawing):
        return np.stack([pillow_picture(drawing[:1]), pillow_picture(drawing[1:]), pillow_picture(drawing)], axis=2)

    network = seeded(nn.Sequential, nn.Flatten(), nn.Linear(3 * SIZE * SIZE, 3))
    model = sx.wrap_raster(network, CLASSES, renderer=coloured)
    image = torch.tensor(coloured(quickdraw_drawing(sx.examples()[0]))).float().permute(2, 0, 1)
    assert not isinstance(model, sx.PixelModel)
    np.testing.assert_allclose(model.logits(sx.examples()[:1]), network(image[None]).detach(), atol=1e-5)


@pytest.mark.parametrize("encoding", ["stroke-3", "stroke-5"])
def test_a_vector_modules_rows_read_back_as_the_drawing(encoding):
    rows = rows_seen(HOUSE, encoding, scale=50, pad_to=99, pass_lengths=True)
    assert len(rows) == 99
    np.testing.assert_allclose(sx.Sketch.from_offsets(rows).points, sx.Sketch.from_drawing(HOUSE).points, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ({}, [[0, 0, 0], [255, 0, 1], [-155, 51, 1]]),
        ({"first_row": "dropped", "pen": "down"}, [[255, 0, 0], [-155, 51, 0]]),
        ({"first_row": "position", "pen": "none"}, [[-127.5, -25.5], [255, 0], [-155, 51]]),
        ({"encoding": "points", "origin": "top-left", "pen": "first-2"}, [[0, 0, 2], [255, 0, 1], [100, 51, 2]]),
        ({"stretch": True, "pen": "down-up"}, [[0, 0, 1, 0], [255, 0, 0, 1], [-155, 255, 0, 1]]),
        ({"pad_to": 4, "pad_side": "before", "pen": "first"}, [[0, 0, 0], [0, 0, 1], [255, 0, 0], [-155, 51, 1]]),
        ({"pad_to": 2, "truncate": True}, [[0, 0, 0], [255, 0, 1]]),
    ],
)
def test_each_row_format(settings, rows):
    seen = rows_seen([[[0, 255], [0, 0]], [[100], [51]]], scale=255 / 1.48, **settings)
    np.testing.assert_allclose(seen, rows, atol=1e-3)


def test_a_sketch_longer_than_the_padding_is_refused_unless_it_may_be_cut():
    with pytest.raises(sx.BadSketch, match="11 points, but Spy takes at most 8"):
        rows_seen(HOUSE, pad_to=8)


@pytest.mark.parametrize(
    "model",
    [
        lambda: sx.wrap_raster(cnn(), CLASSES, SIZE, fill=1, align="top-left"),
        lambda: sx.wrap_vector(seeded(Sequences), CLASSES, "points", origin="top-left", stretch=True),
    ],
)
def test_the_scores_of_a_layout_do_not_depend_on_where_the_strokes_were_drawn(model):
    model, sketches = model(), sx.SketchSet.of(random_sketches([2, 5]))
    locations = 0.5 * sketches.locations[::-1]
    moved = model.layout_function(sketches)(torch.tensor(locations)).detach()
    np.testing.assert_allclose(moved, model.logits(sketches.moved_to(locations)), atol=1e-3)


def test_a_hand_written_softmax_or_sigmoid_is_undone():
    plain = sx.all_probabilities(sx.wrap_raster(cnn(), CLASSES, SIZE), sx.examples())
    for ending in (lambda x: x.exp() / x.exp().sum(1, keepdim=True), lambda x: 1 / (1 + (-x).exp())):
        model = sx.wrap_raster(Through(cnn(), after=ending), CLASSES, SIZE)
        np.testing.assert_allclose(sx.all_probabilities(model, sx.examples()), plain, atol=1e-3)


def test_logits_that_happen_to_lie_between_0_and_1_are_left_alone():
    network = seeded(nn.Sequential, nn.Flatten(), nn.Linear(SIZE * SIZE, 3))
    network[1].weight.data /= 100
    network[1].bias.data[:] = torch.tensor([0.2, 0.5, 0.8])
    logits = sx.wrap_raster(network, CLASSES, SIZE).logits(sx.examples())
    np.testing.assert_allclose(logits.mean(0), [0.2, 0.5, 0.8], atol=0.02)


def test_a_function_may_take_quickdraw_drawings_and_return_a_dict_for_each():
    def by_width(drawings):
        widths = [max(max(xs) for xs, _ in drawing) / 255 for drawing in drawings]
        return [{"zigzag": 0.0, "sun": 1 - width / 2, "ring": width / 2} for width in widths]

    model = sx.wrap_function(by_width, CLASSES, drawings=True)
    np.testing.assert_allclose(
        sx.all_probabilities(model, [sx.Sketch.from_drawing(HOUSE)]), [[0.384, 0.616, 0]], atol=1e-3
    )


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda: sx.wrap_vector(Recurrent(), CLASSES, "stroke-5"), "Recurrent fails on the input"),
        (lambda: sx.wrap_raster(plain_cnn(), ["a", "b"], 32), r"must return \[batch, 2\].* gave \[1, 3\]"),
        (lambda: sx.wrap_raster(plain_cnn(), ["a", "b", "a"], 32), "class names must differ"),
        (lambda: sx.wrap_function(len, ["a", "b", "a"]), "class names must differ"),
        (lambda: sx.wrap_raster(plain_cnn(), CLASSES), "image_size must be"),
        (lambda: sx.wrap_raster(plain_cnn(), CLASSES, 32, ink="red"), "^ink must be one of white, black"),
        (lambda: sx.wrap_raster(plain_cnn(), CLASSES, 32, mean=(1, 2)), "one for each channel"),
        (lambda: sx.wrap_raster(plain_cnn(), CLASSES, 32, line_with=2), "line_width"),
        (lambda: sx.wrap_raster(plain_cnn(), CLASSES, 32, layer="8"), "gives no feature maps"),
        (lambda: sx.wrap_raster(plain_cnn(), CLASSES, preset="google"), "google-bitmaps"),
        (lambda: sx.wrap_raster(plain_cnn().state_dict(), CLASSES, 32), "a state dict holds only weights"),
        (lambda: sx.wrap_raster("scripted.pt", CLASSES, 32), "torch's files can run code"),
        (lambda: sx.wrap_raster(Through(cnn(), nn.functional.dropout), CLASSES, SIZE), "Is dropout still on"),
        (lambda: sx.wrap_raster(Through(cnn(), after=lambda x: x * torch.nan), CLASSES, SIZE), "returns NaN"),
    ],
)
def test_a_mistake_shows_at_once(wrap, message):
    with pytest.raises(sx.SketchExplainError, match=message):
        wrap()


def test_wrapping_leaves_a_module_as_it_was():
    network = plain_cnn().train()
    before = {name: value.clone() for name, value in network.state_dict().items()}
    sx.wrap_raster(network, CLASSES, 32)
    assert all(layer.training and not layer._forward_hooks for layer in network.modules())
    assert all(weight.grad is None for weight in network.parameters())
    torch.testing.assert_close(network.state_dict(), before)


def test_a_script_is_a_model_on_the_command_line(cli):
    script = "import sketchexplain as sx\nfrom helpers import *\nmodel = sx.wrap_raster(plain_cnn(), CLASSES, 32)\n"
    Path("mine.py").write_text(script)
    (row,) = cli.json("explain", "--method", "grad-cam", "--model", "mine.py", "--limit", 1)
    assert np.shape(row["heatmap"]) == (32, 32)
    Path("mine.py").write_text(script + "1 / 0")
    assert "mine.py:4: ZeroDivisionError" in cli.error("predict", "--model", "mine.py")


def test_classes_may_be_numbered_in_a_dict_and_a_set_has_no_order():
    by_name, by_number = {"car": 1, "tree": 2, "sun": 0}, {"2": "tree", "0": "sun", "1": "car"}
    for classes in (by_name, by_number, ["sun\n", "car\n", "tree"]):
        assert sx.wrap_raster(Spy(), classes, 8).classes == ("sun", "car", "tree")
    assert sx.wrap_vector(Spy(), range(3)).classes == ("0", "1", "2")
    for classes in (set(by_name), "abc", 3, {"sun": 1, "car": 2, "tree": 3}):
        with pytest.raises(sx.SketchExplainError, match="classes must"):
            sx.wrap_raster(Spy(), classes, 8)


def test_the_main_head_is_read_and_a_layer_may_be_given_as_a_module():
    class TwoHeads(nn.Sequential):
        def forward(self, pictures):
            scores = super().forward(pictures)
            return {"aux": -scores, "out": scores}

    layers = [nn.Conv2d(1, 2, 3), nn.ReLU(), nn.Flatten(), nn.Linear(72, 3)]
    plain, model = (sx.wrap_raster(kind(*layers), CLASSES, 8, layer=layers[0]) for kind in (nn.Sequential, TwoHeads))
    assert torch.equal(model.logits([WIDE_BOX]), plain.logits([WIDE_BOX])) and model.feature_layer == "0"


def test_one_wrong_answer_has_a_wrapped_model_tried_on_the_examples(caplog):
    sun = sx.examples()[0]
    sx.predict(sun, sx.wrap_function(lambda sketches: [[2.0, 0, 0] for _ in sketches], ["sun", "car", "bed"]))
    assert not caplog.text
    sx.predict(sun, sx.wrap_function(lambda sketches: [[0, 0, 2.0] for _ in sketches], ["sun", "car", "bed"]))
    assert "example sketches, and gives one class to everything" in caplog.text
