import numpy as np
import pytest
import torch
from helpers import random_sketches, small_model

import sketchexplain as sx


def trajectory(*arguments, **options):
    return sx.explain(*arguments, **options)[0].part(sx.Trajectory)


@pytest.mark.parametrize("init", ["random", "centre"])
@pytest.mark.parametrize("name", ["small", "cnn"])
def test_recovery_never_sees_the_drawn_locations(name, init):
    sketch = sx.examples()[0]
    moved = sketch.moved_to(sketch.locations[::-1] / 2)
    one, other = (trajectory(each, "sli", small_model(name), steps=1, init=init) for each in (sketch, moved))
    np.testing.assert_allclose(one.locations[:, 0], other.locations[:, 0])
    np.testing.assert_allclose(one.confidence, other.confidence, atol=1e-2)


def test_every_restart_of_a_transfer_starts_from_the_drawing_and_goes_its_own_way():
    sketch = sx.examples()[0]
    run = trajectory(sketch, target="apple", steps=2)
    assert (run.locations[:, 0] == sketch.locations).all() and np.ptp(run.confidence[:, 0]) < 1e-6
    assert np.ptp(run.locations[:, -1], axis=0).max() > 0.1


@pytest.mark.parametrize("name", ["small", "padded", "cnn", "wrapped-lstm"])
def test_every_frame_of_a_transfer_has_the_models_own_confidence(name):
    model, (sketch,) = small_model(name), random_sketches([6])
    run = trajectory(sketch, "sli", model, target="sun", steps=30)
    frames = [run.sketch_at(sketch, step, restart) for restart in range(3) for step in range(31)]
    np.testing.assert_allclose(run.confidence.ravel(), sx.all_probabilities(model, frames)[:, 1], atol=1e-3)


@pytest.mark.parametrize("method", ["sli", "counterfactual"])
def test_a_transfer_keeps_all_its_ink_in_sight(method):
    for result in sx.explain(None, method, target="eyeglasses", limit=2, steps=12):
        assert result.summary()["ink_kept"] == 1 and not result.summary()["off_canvas"]
        assert np.abs(result.part(sx.Trajectory).sketch_at(result.sketch).points).max() <= 1.001


def test_the_seed_decides_the_run():
    first, again, other = (trajectory(None, limit=1, steps=3, seed=seed).locations for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.allclose(first, other)


@pytest.mark.parametrize("optimizer", ["adam", "paper", "lookahead"])
def test_every_optimizer_recovers_the_bicycle(optimizer):
    run = trajectory(sx.examples()[1], optimizer=optimizer, restarts=2)
    assert run.confidence[0, 0] < 0.5 < run.confidence[0, -1]


@pytest.mark.parametrize("method", ["sli", "counterfactual", "shape-inversion"])
@pytest.mark.parametrize("name", ["quickdraw30", "quickdraw30-cnn"])
def test_the_confidence_reported_is_the_models_own(name, method):
    model = sx.load_model(name)
    if method not in sx.methods_for(model):
        return
    (result,) = sx.explain(sx.examples()[3], method, model, target="bicycle", steps=5)
    run = result.part(sx.Trajectory)
    own = sx.all_probabilities(model, [run.sketch_at(result.sketch)])[0, model.classes.index("bicycle")]
    assert run.confidence[0, -1] == pytest.approx(own, abs=1e-3)


def test_a_run_that_shows_nothing_says_so():
    (missed,) = sx.explain(None, limit=1, target="bicycle", steps=1, rate=0)
    (idle,) = sx.explain(None, limit=1, target="sun", steps=1)
    assert "not reached" in missed.notes[0] and "already confident" in idle.notes[0]


def test_a_counterfactual_changes_the_decision_with_less_movement_than_a_transfer():
    sketch = sx.examples()[0]
    (result,) = sx.explain(sketch, "counterfactual")
    final = result.part(sx.Trajectory).sketch_at(sketch)
    assert sx.predict(final)[0].prediction == result.target != result.prediction
    transfer = trajectory(sketch, target=result.target, restarts=1).locations[0, -1]
    assert result.details["distance"] < np.linalg.norm(transfer - sketch.locations, axis=1).sum()


def test_attention_weights_are_those_of_torchs_own_layer():
    model, sketches = small_model("small"), random_sketches([5, 2])
    block, seen = model.network.blocks[0], []
    with sx.watching([block.norm1], lambda _, __, output: seen.append(output)):
        model.logits(sketches[:1])
    layer = torch.nn.MultiheadAttention(16, 2)
    layer.in_proj_weight, layer.in_proj_bias = block.qkv.weight, block.qkv.bias
    expected = layer(seen[0], seen[0], seen[0], average_attn_weights=False)[1].detach()
    weights = sx.explain(sketches, "attention", model)[0].part(sx.Attention).weights
    np.testing.assert_allclose(weights[0], expected, atol=1e-5)


def test_a_vits_attention_is_that_of_its_unfused_layers():
    model = small_model("vit")
    ink, seen = model.render(sx.examples()[:1]), []
    fused = model.patch_attention(ink)[0]
    layer = model.network.blocks[-1].attn
    with pytest.MonkeyPatch.context() as patch, sx.watching([layer.attn_drop], lambda _, __, out: seen.append(out)):
        patch.setattr(layer, "fused_attn", False)
        model.logits(sx.examples()[:1])
    np.testing.assert_allclose(fused[:, -1], seen[0], atol=1e-5)
