"""One table: every offered method on every form of model."""

import numpy as np
import pytest
import torch
from helpers import CLASSES, HOUSE
from model_forms import BLACK_BOXES, FORMS, OTHER_CNNS, SAME_CNN, SAME_GRU, SIZE, VITS, cnn, linear, wrapped

import sketchexplain as sx

CAMS = {"grad-cam", "grad-cam++", "xgrad-cam", "ablation-cam", "eigengrad-cam", "layer-cam"}
WITHOUT_MODULES = {"scripted", "traced", "exported", "exported for one batch", "squeezed"}
# On the other forms the two searches stop early: their steps are all alike, and cost more than all the other methods.
SEARCHED_IN_FULL = {"modules", "scripted", "own renderer", "packed", "ONNX"}
SKETCHES = [sx.Sketch.from_drawing(HOUSE), sx.examples()[0], sx.Sketch.from_drawing([[[3], [4]]])]


def expected_methods(form):
    methods = {"sli", "counterfactual", "stroke-shapley", "segment-shapley"}
    if form in SAME_CNN or form in OTHER_CNNS:
        methods |= CAMS | {"patch-heatmap", "hi", "stroke-gradients"}
        methods |= set() if form in WITHOUT_MODULES else {"fullgrad"}
    return methods | CAMS | {"attention"} if form in VITS else methods


@pytest.mark.parametrize("form", FORMS)
def test_every_offered_method_runs(form):
    model = wrapped(form)
    offered = sx.methods_for(model)
    assert isinstance(model, sx.LayoutModel) == (form not in BLACK_BOXES)
    assert expected_methods(form) <= set(offered)
    for method in offered:
        options = {"steps": 2} if method in ("sli", "counterfactual") and form not in SEARCHED_IN_FULL else {}
        (result,) = sx.explain(sx.Sketch.from_drawing(HOUSE[:2]), method, model, **options)
        assert result.parts, method


@pytest.mark.parametrize("form", FORMS)
def test_no_sketchs_scores_depend_on_its_batch(form):
    model = wrapped(form)
    alone = np.concatenate([sx.all_probabilities(model, [sketch]) for sketch in SKETCHES])
    np.testing.assert_allclose(sx.all_probabilities(model, SKETCHES), alone, atol=2e-2 if "16" in form else 2e-3)


def maps(model, method):
    return np.stack([each.part(sx.Heatmap).values for each in sx.explain(SKETCHES, method, model, target="sun")])


@pytest.mark.parametrize("form", SAME_CNN)
def test_each_form_of_one_cnn_gives_the_probabilities_and_the_maps_of_its_bare_logits(form):
    with torch.no_grad():
        expected = cnn()(sx.render(SKETCHES, SIZE)).softmax(1)
    np.testing.assert_allclose(sx.all_probabilities(wrapped(form), SKETCHES), expected, atol=1e-4)
    for method in {"grad-cam", "layer-cam", "ablation-cam", "fullgrad"} & set(sx.methods_for(wrapped(form))):
        np.testing.assert_allclose(maps(wrapped(form), method), maps(wrapped("modules"), method), atol=2e-3)


def test_the_cam_layer_is_the_last_convolution_after_its_activation_and_the_result_names_it():
    from captum.attr import LayerGradCam

    network = cnn()
    cells = LayerGradCam(network, network.relu2).attribute(sx.render(SKETCHES, SIZE), target=1, relu_attributions=True)
    expected = sx.spread_cells(cells[:, 0].detach(), SIZE)
    assert expected[:2].amax((1, 2)).all()
    expected = expected / expected.amax((1, 2), keepdim=True).clamp(min=1e-12)
    np.testing.assert_allclose(maps(wrapped("modules"), "grad-cam"), expected, atol=1e-4)
    names = {"modules": "relu2", "functions": "conv2+relu", "one ReLU used thrice": "conv2+relu"}
    for form, name in (names | {"scripted": "0.conv2+relu", "timm ViT": "blocks.1.norm1"}).items():
        assert sx.explain(SKETCHES[0], "grad-cam", wrapped(form))[0].summary()["layer"] == name


def test_a_named_layer_of_a_scripted_network_is_read_before_its_in_place_relu():
    results = [
        sx.explain(SKETCHES[1], "grad-cam", wrapped(form), layer=layer)[0]
        for form, layer in (("scripted", "0.conv2"), ("modules", "conv2"), ("modules", "relu2"))
    ]
    scripted, before, after = (result.part(sx.Heatmap).values for result in results)
    np.testing.assert_allclose(scripted, before, atol=1e-4)
    assert np.abs(before - after).max() > 0.1


@pytest.mark.parametrize("form", SAME_GRU)
def test_each_way_to_call_one_gru_gives_the_same_scores(form):
    expected = sx.all_logits(wrapped("batch first"), SKETCHES)
    assert np.ptp(expected, axis=0).min() > 1e-3
    np.testing.assert_allclose(sx.all_logits(wrapped(form), SKETCHES), expected, atol=1e-5)


@pytest.mark.parametrize("form", ["ONNX", "ONNX for one picture", "flat MLP"])
def test_onnx_gives_the_probabilities_of_the_torch_module(form):
    expected = linear()(sx.render(SKETCHES, SIZE).flatten(1)).softmax(1).detach()
    np.testing.assert_allclose(sx.all_probabilities(wrapped(form), SKETCHES), expected, atol=1e-5)


def test_one_logit_gives_its_sigmoid_and_a_map_for_each_class():
    model = wrapped("one logit")
    expected = cnn(outputs=1)(sx.render(SKETCHES, SIZE))[:, 0].sigmoid().detach()
    np.testing.assert_allclose(sx.all_probabilities(model, SKETCHES)[:, 1], expected, atol=1e-5)
    for name in model.classes:
        assert sx.explain(SKETCHES[1], "layer-cam", model, target=name)[0].part(sx.Heatmap).values.any()


def test_an_estimators_own_order_of_classes_is_followed():
    from model_forms import estimator
    from sklearn.svm import LinearSVC

    shuffled = ["sun", "zigzag", "ring"]
    model = sx.wrap_raster(estimator(LinearSVC), shuffled, SIZE)
    assert [each.prediction for each in sx.predict(sx.examples(), model)] == CLASSES[::-1] * 2


def test_the_attention_of_a_transformers_vit_is_what_that_library_reports():
    from model_forms import transformers_vit

    network, ink = transformers_vit(), sx.render(SKETCHES, 16)
    network.set_attn_implementation("eager")
    expected = torch.stack(network(ink, output_attentions=True).attentions, dim=1).detach()
    weights, leading = wrapped("transformers ViT").patch_attention(ink)
    assert leading == 1
    np.testing.assert_allclose(weights, expected, atol=1e-4)
