import numpy as np
import pytest
import pytorch_grad_cam as reference
import timm
import torch
from helpers import CLASSES, random_sketches, small_model
from PIL import Image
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


def picture_of(sketch, size=300, width=4):
    return Image.fromarray(np.uint8(255 - 255 * sx.render([sketch], size, width)[0, 0].numpy()))


def transparent(image, colour):
    layer = Image.new("RGBA", image.size, colour)
    layer.putalpha(image.point(lambda value: 255 - value))
    return layer


def off_centre(image):
    page = Image.new("L", (900, 400), 255)
    page.paste(image, (550, 60))
    return page


SAVED_AS = {
    "grey.png": lambda image: image,
    "photo.jpg": lambda image: image.point(lambda value: 40 + value * 0.7).convert("RGB"),
    "dark.png": lambda image: image.point(lambda value: 255 - value),
    "clear-black.png": lambda image: transparent(image, "black"),
    "clear-white.png": lambda image: transparent(image, "white"),
    "red.png": lambda image: Image.merge("RGB", [Image.new("L", image.size, 255), image, image]),
    "wide.png": off_centre,
    "huge.png": lambda image: image.resize((2400, 2400)),
    "sixteen-bit.png": lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 257),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_an_image_is_read_alike_however_it_was_saved(name):
    sketch = sx.examples()[1]
    SAVED_AS[name](picture_of(sketch)).save(name)
    (result,) = sx.predict(name)
    drawn, read = sx.render([sketch, result.sketch], 64, 1.5).flatten(1)
    assert result.prediction == "bicycle" and np.corrcoef(drawn, read)[0, 1] > 0.9


def test_images_are_refused_where_strokes_are_needed(cli):
    picture_of(sx.examples()[0]).save("sun.png")
    Image.new("L", (50, 50), 255).save("blank.png")
    assert "sun.png: an image has pixels only" in cli.error("explain", "sun.png", "--method", "sli")
    assert "sun.png: an image has pixels only" in cli.error("predict", "sun.png", "--model", "quickdraw30")
    assert "blank.png" in cli.error("predict", "blank.png")
