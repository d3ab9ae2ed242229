"""Sketch-R2CNN, SketchFormer, SketchMate and SketchAA, and the renderer's values on points."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from helpers import CLASSES, random_sketches
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import sketchexplain as sx
from sketchexplain.models.architecture import _weight_bytes, find_architecture
from sketchexplain.models.randomising import randomised
from sketchexplain.testing import check_architecture, check_explainer
from sketchexplain.training.step import Stepper
from sketchexplain_plugins.networks.recurrent import Bidirectional
from sketchexplain_plugins.networks.sequences import Padded

CNN = {"cnn": "small", "cnn_width": 4, "image_size": 24, "width": 8}
TINY = {
    "sketch-r2cnn": CNN | {"point_values": 2},
    "sketchformer": {"width": 16, "dropout": 0, "depth": 1, "decoder_depth": 1, "heads": 2},
    "sketchmate": CNN | {"depth": 1, "bits": 8},
    "sketchaa": CNN,
}
CAMS = {"grad-cam", "grad-cam++", "xgrad-cam", "ablation-cam", "eigengrad-cam", "layer-cam"}
STROKE_METHODS = {"sli", "counterfactual", "stroke-shapley", "segment-shapley", "stroke-gradients"}
QUICK = {"sli": {"steps": 2, "restarts": 2}, "stroke-gradients": {"steps": 2}}
each_network = pytest.mark.parametrize("name", TINY)


@cache
def tiny(name):
    with sx.seeded(0):
        return randomised(sx.build_model(name, CLASSES, TINY[name]), 0)


def test_a_line_takes_the_linear_blend_of_its_ends():
    # From the middle of the pixel in column 4 to that in column 28, along row 10.
    line = sx.Sketch((np.array([[4, 10], [28, 10]]) + 0.5) / 16 - 1, [False, True])
    pictures = sx.Renderer([line], 32, 1.0).blend(torch.tensor([[0.2, 1.0], [0.8, 0.0]]))
    expected = torch.zeros(1, 2, 32, 32)
    expected[0, :, 10, 4:29] = torch.stack([torch.linspace(0.2, 0.8, 25), torch.linspace(1, 0, 25)])
    torch.testing.assert_close(pictures, expected, atol=1e-4, rtol=0)


def test_values_of_one_give_the_plain_picture():
    sketches = sx.SketchSet.of([*random_sketches([3, 1, 5]), sx.Sketch.from_drawing([[[3], [4]]])])
    renderer = sx.Renderer(sketches, 32, 1.5)
    shifts, opacity = torch.linspace(-0.3, 0.3, 20).view(10, 2), torch.linspace(0, 1, 10)
    torch.testing.assert_close(
        renderer.blend(torch.ones(len(sketches.points), 1), shifts, opacity), renderer(shifts, opacity)
    )


def test_the_gradients_to_values_and_locations_are_the_finite_differences():
    sketches, rng = sx.SketchSet.of(random_sketches([2, 3], seed=1)), np.random.default_rng(0)
    renderer, weights = sx.Renderer(sketches, 16, 1.5), torch.tensor(rng.normal(size=(2, 2, 16, 16)))
    renderer.starts, renderer.steps = renderer.starts.double(), renderer.steps.double()
    values = torch.tensor(rng.uniform(0.1, 1, (len(sketches.points), 2)), requires_grad=True)
    shifts = torch.tensor(rng.normal(0, 0.05, (5, 2)), requires_grad=True)

    def total(values, shifts):
        return (renderer.blend(values, shifts) * weights).sum()

    assert torch.autograd.gradcheck(total, (values, shifts), eps=1e-8, atol=1e-4)
    assert all(gradient.abs().mean() > 0.1 for gradient in torch.autograd.grad(total(values, shifts), (values, shifts)))


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_the_recurrent_layers_equal_torchs_on_packed_sequences(kind):
    with sx.seeded(0):
        ours, theirs = Bidirectional(kind, 3, 5, 2), kind(3, 5, 2, batch_first=True, bidirectional=True)
        group = Padded(torch.randn(3, 8, 3), torch.tensor([7, 4, 1]), None)
    for layers, suffix in ((ours.onwards, ""), (ours.backwards, "_reverse")):
        for depth, layer in enumerate(layers):
            for name, weight in layer.named_parameters():
                weight.data = getattr(theirs, name.replace("l0", f"l{depth}{suffix}")).data
    packed, finals = theirs(pack_padded_sequence(group.rows, group.lengths, batch_first=True))
    states = pad_packed_sequence(packed, batch_first=True, total_length=8)[0]
    for each in (group, replace(group, presence=group.is_point.float())):
        torch.testing.assert_close(ours(each)[group.is_point], states[group.is_point])
    finals = finals[0] if kind is nn.LSTM else finals
    torch.testing.assert_close(ours.final_states(group), torch.cat(list(finals[-2:]), dim=1))


@pytest.mark.parametrize(("name", "millions"), [("sketch-r2cnn", 32.7), ("sketchmate", 64.7), ("sketchaa", 26.7)])
def test_the_default_size_is_that_of_table_1(name, millions):
    architecture = find_architecture(name)
    size = _weight_bytes(architecture, [f"class {number}" for number in range(345)], architecture.settings)
    assert size / 4e6 == pytest.approx(millions, rel=0.02)


@each_network
def test_a_network_conforms(name):
    check_architecture(name, **TINY[name])


@each_network
def test_a_network_takes_the_methods_that_apply(name):
    expected = STROKE_METHODS | (set() if name == "sketchformer" else CAMS)
    expected |= {"attention"} if name in ("sketch-r2cnn", "sketchformer") else set()
    assert expected <= set(sx.methods_for(tiny(name)))
    for method in sorted(expected & {"sli", "stroke-gradients", "ablation-cam", "attention"}):
        check_explainer(method, tiny(name), **QUICK.get(method, {}))


@each_network
def test_moving_or_fading_strokes_gives_the_logits_of_the_changed_sketch(name):
    model, rng = tiny(name), np.random.default_rng(0)
    sketches = sx.SketchSet.of(random_sketches([4, 2, 14, 1]))  # the long one is in a group of its own
    moved = sketches.locations + rng.normal(0, 0.1, sketches.locations.shape).astype(np.float32)
    at_moved = model.layout_function(sketches)(torch.tensor(moved))
    torch.testing.assert_close(at_moved, model.logits(sketches.moved_to(moved)), atol=1e-4, rtol=0)
    kept = np.array([0, 1, 1, 0, 0, 0, *rng.integers(2, size=14), 1], bool)  # the second sketch is left empty
    faded = model.presence_function(sketches)(torch.tensor(kept, dtype=torch.float32))
    torch.testing.assert_close(faded, model.logits(sketches.keeping(kept)), atol=1e-4, rtol=0)
    assert (faded - model.logits(sketches))[:3].abs().amax(1).min() > 1e-3


@pytest.mark.parametrize("name", ["sketch-r2cnn", "sketchmate", "sketchaa"])
def test_the_maps_for_cam_are_the_cnns_last_and_lead_to_the_logits(name):
    found = tiny(name).maps_of(sx.examples())
    assert found.layer == "cnn" and found.maps.shape == (6, 32, 3, 3)
    twice = found.logits_from(found.maps.repeat(2, 1, 1, 1))
    torch.testing.assert_close(twice, tiny(name).logits(sx.examples()).repeat(2, 1), atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", ["sketch-r2cnn", "sketchformer"])
def test_attention_gives_each_point_its_own_weight_and_can_be_scored(name):
    model, sketches = tiny(name), [replace(each, label="sun") for each in random_sketches([14, 2, 5])]
    for sketch, result in zip(sketches, sx.explain(sketches, "attention", model), strict=True):
        weights = result.part(sx.SegmentScores).values
        np.testing.assert_allclose(weights, model.point_attention([sketch]), atol=1e-5)
        assert len(weights) == len(sketch.points) and 0 < weights.min() < weights.max() < 1
    assert sx.score(sketches, [model], ["attention"], ["deletion"]).scores[0].count == 3


@each_network
def test_a_network_can_be_audited(name, shapes):
    audit = sx.audit(shapes, [tiny(name)], limit=12, checks=["change"])
    assert {"order", "direction"} <= {finding.summary().get("change") for finding in audit.findings}


def test_sketchformers_decoder_sees_the_vector_and_no_later_row():
    model = tiny("sketchformer")
    (group,) = model.inputs(random_sketches([3])).groups()
    rows, vector = group.rows.requires_grad_(), torch.ones(1, 16, requires_grad=True)
    to_rows, to_vector = torch.autograd.grad(model.network.decoder(group, vector)[0, 4].sum(), (rows, vector))
    assert to_rows[0, :4].all() and not to_rows[0, 4:].any() and to_vector.any()


def test_sketchmates_loss_adds_the_centre_and_the_quantisation_term():
    with sx.seeded(0):
        model = sx.build_model("sketchmate", CLASSES, TINY["sketchmate"] | {"quantisation_weight": 1})
    nn.init.zeros_(model.network.hash.weight)
    nn.init.constant_(model.network.hash.bias, np.log(4))  # each of the 8 bits is 0.8, and the centres start at 0.5
    batch = (sx.SketchSet.of(sx.examples()), torch.arange(6) % 3)
    whole, plain = (model.training_loss(*batch, loss, None).item() for loss in ("hashing", "plain"))
    assert whole - plain == pytest.approx(8 * (0.01 * 0.3**2 + 0.2**2), rel=1e-4)


@each_network
def test_a_network_learns_and_resumes_to_the_same_weights(name, shapes, monkeypatch):
    options = TINY[name] | {
        "epochs": 2,
        "batch_size": 8,
        "learning_rate": 0.01,
        "augment": False,
        "quiet": True,
        "precision": "fp32",
    }
    whole = sx.train(shapes, name, "whole", **options)
    assert whole.info.training["test_accuracy"] > 0.9
    step = Stepper.__call__

    def interrupted(stepper, number, *arguments):
        if number == 15:
            raise KeyboardInterrupt
        return step(stepper, number, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Stepper, "__call__", interrupted)
        sx.train(shapes, name, "resumed", **options)
    resumed = sx.train(shapes, name, "resumed", resume=True, **options)
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("sketchformer", {"width": 20}, "a multiple of the 8 heads"),
        ("sketchmate", {"image_size": 32}, "alexnet needs an --image-size of at least 63"),
        ("sketchaa", {"cnn": "hf-hub:somebody/network"}, "must be one of"),
    ],
)
def test_settings_that_cannot_work_are_refused(name, settings, message):
    with pytest.raises(sx.SketchExplainError, match=message):
        sx.build_model(name, CLASSES, settings)
