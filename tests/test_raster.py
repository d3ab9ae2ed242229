import numpy as np
import pytest
import pytorch_grad_cam as reference
import timm
import torch
from helpers import CLASSES, random_sketches, small_model
from plain import patch_by_patch
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from scipy.ndimage import distance_transform_edt

import sketchexplain as sx
from sketchexplain.models.randomising import randomised


def test_the_renderer_equals_the_distance_to_every_segment():
    size, width = 40, 2.5
    pixels = np.stack(np.meshgrid(np.arange(size), np.arange(size)), -1).reshape(-1, 1, 2)
    for sketch in random_sketches([1, 3, 7]):
        strokes = [(np.concatenate([stroke, stroke[-1:]]) + 1) * size / 2 - 0.5 for stroke in sketch.strokes]
        starts, spans = np.concatenate([s[:-1] for s in strokes]), np.concatenate([np.diff(s, axis=0) for s in strokes])
        along = (((pixels - starts) * spans).sum(2) / np.maximum((spans**2).sum(1), 1e-9)).clip(0, 1)
        distance = np.linalg.norm(pixels - starts - along[..., None] * spans, axis=2).min(1)
        expected = (width / 2 + 0.5 - distance).clip(0, 1).reshape(size, size)
        np.testing.assert_allclose(sx.render([sketch], size, width)[0, 0], expected, atol=1e-3)


def test_an_svg_renders_as_its_published_png(real_data):
    pairs = [
        (svg, png)
        for svg in (real_data / "tuberlin/svg").rglob("*.svg")
        for png in (real_data / "tuberlin/png150").rglob(f"{svg.stem}.png")
    ]
    assert pairs
    for pair in pairs:
        ours, theirs = sx.render(list(sx.read(pair)), 100)[:, 0].numpy() > 0.5
        assert distance_transform_edt(~theirs)[ours].mean() < 0.5 and distance_transform_edt(~ours)[theirs].mean() < 0.5


@pytest.mark.parametrize(("own", "patch"), [(9, 9), (17, 17), (33, 33), (17, 33), (9, 20)])
def test_bagnets_dense_heatmap_equals_patch_by_patch(own, patch):
    model = randomised(sx.build_model(f"bagnet{own}", CLASSES, {"width": 2, "depth": 2, "image_size": 36}), 0)
    sketch = sx.examples()[0]
    dense = sx.explain(sketch, "patch-heatmap", model, target="sun", patch=patch)[0].part(sx.Heatmap).values
    slow = patch_by_patch(model, model.render([sketch]), 1, patch).view(36, 36).numpy()
    assert np.ptp(slow) > 1e-2
    np.testing.assert_allclose(dense, slow, atol=1e-3 * np.abs(slow).max())


def test_any_cnns_patch_heatmap_equals_patch_by_patch():
    model, sketch = small_model("cnn"), sx.examples()[4]
    heat = sx.explain(sketch, "patch-heatmap", model, target="sun", patch=9)[0].part(sx.Heatmap).values
    np.testing.assert_allclose(heat.ravel(), patch_by_patch(model, model.render([sketch]), 1, 9), atol=1e-4)


@pytest.mark.parametrize(("patch", "kernels"), [(9, [3, 3, 1, 1]), (17, [3, 3, 3, 1]), (33, [3, 3, 3, 3])])
def test_a_full_width_bagnet_is_resnet50_with_a_new_stem_and_smaller_kernels(patch, kernels):
    with torch.device("meta"):
        ours, resnet = (
            sx.build_model(f"bagnet{patch}", list(map(str, range(1000)))).network,
            timm.create_model("resnet50"),
        )
    expected = {name: value.shape[:2] for name, value in resnet.state_dict().items()} | {"conv2.weight": (64, 64)}
    assert {name: value.shape[:2] for name, value in ours.state_dict().items()} == expected
    assert [ours.get_submodule(f"layer{stage}.0.conv2").kernel_size[0] for stage in (1, 2, 3, 4)] == kernels


REFERENCES = {
    "grad-cam": reference.GradCAM,
    "grad-cam++": reference.GradCAMPlusPlus,
    "xgrad-cam": reference.XGradCAM,
    "ablation-cam": reference.AblationCAM,
    "eigengrad-cam": reference.EigenGradCAM,
    "layer-cam": reference.LayerCAM,
    "fullgrad": reference.FullGrad,
}


@pytest.mark.parametrize("method", REFERENCES)
def test_cam_equals_the_grad_cam_package(method):
    model, sketches = sx.load_model("quickdraw30-cnn", "cpu"), sx.examples()[:3]
    results = sx.explain(sketches, method, model)
    targets = [ClassifierOutputTarget(model.classes.index(result.target)) for result in results]
    layers = [] if method == "fullgrad" else [model.network.features]
    with REFERENCES[method](model.network.requires_grad_(), layers) as package:
        expected = package(model.colours(model.render(sketches)).requires_grad_(), targets)
    agreeing = 0
    for result, theirs in zip(results, expected, strict=True):
        ours = result.part(sx.Heatmap).values
        agreeing += np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.99
    assert agreeing == len(results)


def heat_of(method, model, **question):
    return sx.explain(sx.examples()[3], method, model, **question)[0].part(sx.Heatmap).values


@pytest.mark.parametrize("method", REFERENCES)
def test_a_map_against_a_class_is_that_of_a_head_that_subtracts_the_class(method):
    model = sx.load_model("quickdraw30-cnn", "cpu")
    plain, against = heat_of(method, model, target="car"), heat_of(method, model, target="car", against="bed")
    model.network.head.weight[model.classes.index("car")] -= model.network.head.weight[model.classes.index("bed")]
    np.testing.assert_allclose(against, heat_of(method, model, target="car"), atol=1e-3)
    assert np.abs(against - plain).max() > 0.02


@pytest.mark.parametrize("name", ["cnn", "bagnet"])
def test_a_patch_heatmap_against_a_class_is_the_difference_of_the_two(name):
    sun, ring = (heat_of("patch-heatmap", small_model(name), target=each, patch=17) for each in ("sun", "ring"))
    against = heat_of("patch-heatmap", small_model(name), target="sun", against="ring", patch=17)
    np.testing.assert_allclose(against, sun - ring, atol=1e-5)


def test_attention_says_that_it_has_no_target():
    (result,) = sx.explain(sx.examples()[0], "attention", small_model("vit"), target="sun")
    assert not result.has_target and any("has no target" in note for note in result.notes)


def test_a_timm_network_with_two_heads_starts_from_imagenet(shapes, monkeypatch):
    create, sources = timm.create_model, []

    def small_and_offline(name, pretrained=False, **arguments):
        network = create(name, depth=1, **arguments)
        if pretrained:
            sources.append(network)
        return network

    monkeypatch.setattr(timm, "create_model", small_and_offline)
    options = {"image_size": 32, "max_steps": 1, "learning_rate": 1e-7, "quiet": True}
    model = sx.train(shapes, "timm:deit_tiny_distilled_patch16_224", "mine", pretrained=True, **options)
    assert model.heads() == ["head", "head_dist"] and len(model.network.head_dist.weight) == len(CLASSES)
    torch.testing.assert_close(model.network.dist_token, sources[0].dist_token, atol=1e-4, rtol=0)
    assert sx.explain(sx.examples()[0], "attention", model)[0].part(sx.Heatmap).values.shape == (32, 32)
