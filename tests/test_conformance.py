"""One table: every method on every kind of model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ARCHITECTURES, CLASSES, HOUSE, MODELS, binary_record, plain_cnn, small_model

import sketchexplain as sx
from sketchexplain import testing
from sketchexplain.registry import installed
from sketchexplain.testing import check_explainer
from sketchexplain.testing.rules import practice_sketches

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


@pytest.mark.parametrize("name", installed().entries("metrics"))
def test_a_built_in_metric_conforms(name):
    if name == "readability":
        testing.check_metric(name, sx.find_explainer("sli", QUICK["sli"]))
    else:
        testing.check_metric(name, "grad-cam", small_model("cnn"))


@pytest.mark.parametrize(("name", "options"), [("order", {}), ("transfer-map", {"steps": 1, "per_class": 1})])
def test_a_built_in_analysis_conforms(name, options):
    testing.check_analysis(name, classes=["sun", "car"], **options)


@pytest.mark.parametrize("name", installed().entries("audit_checks"))
def test_a_built_in_audit_check_conforms(name):
    testing.check_audit_check(name, ["quickdraw30-cnn", "quickdraw30"], practice_sketches(3))


@pytest.mark.parametrize("name", ["small", "cnn", "bagnet"])
def test_a_built_in_architecture_conforms(name):
    architecture, settings = ARCHITECTURES[name]
    testing.check_architecture(architecture, **settings)


@pytest.mark.parametrize(
    ("name", "file", "content"),
    [
        ("quickdraw-binary", "a.bin", binary_record(HOUSE) + binary_record(HOUSE[:2])),
        ("ndjson", "a.ndjson", f'{{"drawing": {HOUSE}}}\n{{"drawing": {HOUSE[:2]}}}'.encode()),
        ("json", "a.json", str([HOUSE, HOUSE[:2]]).encode()),
        ("csv", "a.csv", f'drawing,word\n"{HOUSE}",house\n"{HOUSE[:2]}",hut'.encode()),
        (
            "svg",
            "a.svg",
            b'<svg xmlns="http://www.w3.org/2000/svg"><path d="M9 9H90V90" stroke="red" fill="none"/></svg>',
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_built_in_reader_conforms(name, file, content):
    Path(file).write_bytes(content)
    testing.check_reader(name, file)


def test_the_authors_checkpoint_format_conforms(real_data):
    (name,) = installed().entries("checkpoint_formats")
    testing.check_checkpoint_format(name, real_data / "sketchxai-format/checkpoint")


@dataclass(frozen=True)
class CountsItsBatch(sx.Metric):
    name = summary = "counts-its-batch"
    higher_is_better = True

    def terms(self, trial):
        return {"value": np.full(len(trial.sketches), len(trial.sketches))}


@dataclass(frozen=True)
class Unseeded(sx.Analysis):
    name = summary = "unseeded"

    def run(self, job):
        return sx.AnalysisResult([{"value": np.random.default_rng().random()}])


def test_the_checks_catch_a_faulty_metric_and_a_faulty_analysis():
    with pytest.raises(AssertionError, match="must not depend on the other sketches"):
        testing.check_metric(CountsItsBatch, "ink")
    with pytest.raises(AssertionError, match="a seed must give one result"):
        testing.check_analysis(Unseeded)
