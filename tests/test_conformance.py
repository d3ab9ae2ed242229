"""One table: every method on every kind of model."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from helpers import CLASSES, MODELS, plain_cnn, small_model

import sketchexplain as sx
from sketchexplain.registry import installed
from sketchexplain.testing import check_explainer

METHODS = [method.name for method in installed().all("explainers")]
CAMS = ["grad-cam", "grad-cam++", "xgrad-cam", "ablation-cam", "eigengrad-cam", "layer-cam"]
QUICK = {
    "sli": {"steps": 2, "restarts": 2},
    "counterfactual": {"steps": 1},
    "shape-inversion": {"steps": 2},
    "stroke-gradients": {"steps": 2},
    "patch-heatmap": {"stride": 16},
    "hi": {"stride": 16},
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", MODELS)
def test_a_method_conforms_or_names_those_that_suit(name, method):
    model = small_model(name)
    if method in sx.methods_for(model):
        check_explainer(method, model, **QUICK.get(method, {}))
    else:
        with pytest.raises(sx.SketchExplainError, match=r"cannot explain .* suit this model: .*stroke-shapley"):
            sx.explain(None, method, model)


def test_each_kind_of_model_opens_the_methods_that_apply():
    for name in MODELS:
        assert {"sli", "counterfactual", "stroke-shapley"} <= set(sx.methods_for(small_model(name)))
    for name in ("cnn", "sketch-a-net", "bagnet", "resnet", "wrapped-cnn"):
        assert {*CAMS, "fullgrad", "patch-heatmap", "hi", "stroke-gradients"} <= set(sx.methods_for(small_model(name)))
    assert {*CAMS, "attention"} <= set(sx.methods_for(small_model("vit")))
    assert {"attention", "shape-inversion", "stroke-gradients"} <= set(sx.methods_for(small_model("padded")))


@pytest.mark.parametrize(
    "variant", ["resnet18", "vgg11", "densenet121", "vit_tiny_patch16_224", "swin_tiny_patch4_window7_224"]
)
def test_timm_families_give_maps_that_show_something(variant):
    with sx.seeded(0):
        model = sx.build_model(
            f"timm:{variant}", CLASSES, {"image_size": 64} | ({"mlp_ratio": 0.05} if "vgg" in variant else {})
        )
    sketch = sx.examples()[1]
    maps = model.feature_maps(model.render([sketch])).maps
    assert maps.shape[1] >= 192 and maps.shape[2] == maps.shape[3] <= 4
    heat = sx.explain(sketch, "layer-cam", model)[0].part(sx.Heatmap).values
    assert heat.shape == (64, 64) and np.ptp(heat) > 0


@pytest.mark.parametrize("method", [*CAMS, "fullgrad"])
def test_a_flat_map_is_called_flat(method):
    network = plain_cnn()
    torch.nn.init.zeros_(network[-1].weight)
    (result,) = sx.explain(None, method, sx.wrap_raster(network, CLASSES, 32), limit=1)
    assert not result.part(sx.Heatmap).values.any() and "flat" in result.notes[0]


@pytest.mark.parametrize("method", [*CAMS, "fullgrad"])
def test_an_in_place_relu_changes_no_map(method):
    with sx.seeded(1):
        network = plain_cnn()
    options = {} if method == "fullgrad" else {"layer": "3"}

    def heat():
        results = sx.explain(None, method, sx.wrap_raster(network, CLASSES, 32), **options)
        return np.stack([result.part(sx.Heatmap).values for result in results])

    in_place = heat()
    network[2].inplace = network[4].inplace = False
    assert in_place.any()
    np.testing.assert_allclose(in_place, heat(), atol=1e-5)


@dataclass(frozen=True)
class LeavesAHook(sx.Explainer):
    name = summary = "leaves-a-hook"

    def explain(self, batch):
        batch.model.network.register_forward_hook(lambda *_: None)
        return [sx.StrokeScores(sketch.ink_lengths) for sketch in batch.sketches]


@dataclass(frozen=True)
class DependsOnItsBatch(sx.Explainer):
    name = summary = "depends-on-its-batch"

    def explain(self, batch):
        return [sx.StrokeScores(sketch.ink_lengths / len(batch.sketches)) for sketch in batch.sketches]


@pytest.mark.parametrize(("method", "rule"), [(LeavesAHook, "left as it was"), (DependsOnItsBatch, "its batch")])
def test_the_checks_catch_a_faulty_method(method, rule):
    with pytest.raises(AssertionError, match=rule):
        check_explainer(method, sx.wrap_raster(plain_cnn(), CLASSES, 32))
