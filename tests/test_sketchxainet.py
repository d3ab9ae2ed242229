import json
from copy import deepcopy

import numpy as np
import pytest
import torch
from helpers import CLASSES, random_sketch, random_sketches, small_model
from plain import AuthorsNet, authors_inputs, authors_sli
from torch.nn.utils import rnn

import sketchexplain as sx
from sketchexplain.models.sketchxainet.linear import linear
from sketchexplain.models.sketchxainet.transformer import dropout


@pytest.fixture(scope="module")
def published(real_data):
    lines = (real_data / "sketchxai-format/expected.ndjson").read_text().splitlines()
    return sx.load_model(real_data / "sketchxai-format/checkpoint"), [json.loads(line) for line in lines]


def test_logits_match_the_authors_code(published):
    model, records = published
    sketches = [sx.Sketch.from_drawing(record["drawing"]) for record in records]
    for sketch, record in zip(sketches, records, strict=True):
        np.testing.assert_allclose(sketch.locations, record["locations"], atol=1e-5)
    np.testing.assert_allclose(sx.all_logits(model, sketches), [record["logits"] for record in records], atol=1e-3)


def test_sli_steps_match_the_authors_code(published):
    model, records = published
    transfers = [record for record in records if "transfer" in record]
    assert len(transfers) == 6
    for record in transfers:
        expected = record["transfer"]
        sketch = sx.Sketch.from_drawing(record["drawing"])
        run = sx.explain(sketch, "sli", model, target=expected["target"], optimizer="paper")[0].part(sx.Trajectory)
        np.testing.assert_allclose(run.locations[0, 1:4], [*expected["locations_after_step"].values()], atol=1e-3)
        np.testing.assert_allclose(run.confidence[0, :4], expected["target_probability"], atol=1e-3)


def test_the_benchmarks_baseline_computes_what_a_padded_model_does():
    with sx.seeded(0):
        model = sx.build_model("sketchxainet-tiny", CLASSES, {"width": 12, "depth": 2, "padded": True})
    baseline, (sketch,) = AuthorsNet.copy_of(model.network), random_sketches([5])
    with torch.no_grad():
        np.testing.assert_allclose(baseline(*authors_inputs([sketch])), model.logits([sketch]), atol=1e-5)
    ours = sx.explain(sketch, "sli", model, target="sun", optimizer="paper", steps=4)[0].part(sx.Trajectory)
    np.testing.assert_allclose(authors_sli(baseline, sketch, 1, steps=4), ours.locations[0, -1], atol=1e-4)


@pytest.mark.parametrize("name", ["small", "padded", "cnn", "bagnet", "vit", "wrapped-lstm"])
def test_logits_do_not_depend_on_the_batch(name):
    model, sketches = small_model(name), random_sketches([*range(1, 30), 3, 3, 1])
    alone = torch.cat([model.logits([sketch]) for sketch in sketches])
    np.testing.assert_allclose(model.logits(sketches), alone, atol=2e-4)


@pytest.mark.parametrize("ablate", ["shape", "location", "order"])
def test_an_ablation_ignores_its_input_and_no_other(ablate):
    with sx.seeded(0):
        model = sx.build_model("sketchxainet-small", CLASSES, {"width": 16, "depth": 1, "ablate": ablate})
    sketch = random_sketch(np.random.default_rng(1), 4)
    backwards = sketch.strokes[::-1]
    changed = {
        "shape": sx.Sketch(sketch.points / 2, sketch.pen_up).moved_to(sketch.locations),
        "location": sketch.moved_to(sketch.locations[::-1]),
        "order": sx.Sketch(
            np.concatenate(backwards), np.concatenate([np.arange(len(s))[::-1] == 0 for s in backwards])
        ),
    }
    ignored = {name for name, other in changed.items() if torch.allclose(*model.logits([sketch, other]), atol=1e-5)}
    assert ignored == {ablate}


def test_subsets_equal_sketches_with_strokes_removed():
    model, sketches = small_model("small"), sx.SketchSet.of(random_sketches([4, 6]))
    owners, kept = np.array([0, 1, 1, 0]), np.random.default_rng(0).random((4, 6)) < 0.6
    slow = [sketches[int(i)].keeping(row[: sketches.stroke_counts[i]]) for i, row in zip(owners, kept, strict=True)]
    np.testing.assert_allclose(
        sx.subset_probabilities(model, sketches, owners, kept), sx.all_probabilities(model, slow), atol=1e-5
    )


@pytest.mark.parametrize("name", ["small", "padded"])
@pytest.mark.parametrize("counts", [[1], [6], [5, 2, 5]])
def test_the_written_out_gradient_is_autograds(name, counts):
    model, sketches = small_model(name), sx.SketchSet.of(random_sketches(counts))
    locations = torch.tensor(sketches.locations)
    locations[1:2] = 3
    results = []
    for weights_learn in (True, False):
        copy = deepcopy(model)
        copy.network.requires_grad_(weights_learn)
        calls = []
        with sx.watching([copy.network.blocks[0]], lambda *_, calls=calls: calls.append(1)):
            logits = copy.layout_function(sketches)(locations.requires_grad_())
        assert bool(calls) == (weights_learn or (name == "padded" and len(counts) == 3))
        results.append((logits, *torch.autograd.grad(logits.square().sum(), locations)))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_sketches_that_share_bins_get_the_logits_and_gradients_that_they_get_alone(seed):
    model = sx.build_model("sketchxainet-small", CLASSES, {"width": 16, "depth": 2, "heads": 2})
    model.network.requires_grad_(False)
    sketches = sx.SketchSet.of(random_sketches(np.random.default_rng(seed).geometric(0.2, 70), seed))
    packing = model.network.plan(sketches.stroke_counts).packing
    assert packing.binned > 35 and len(packing.rows) - packing.spare == (sketches.stroke_counts + 1).sum()

    def measured(some):
        locations = torch.tensor(some.locations, requires_grad=True)
        presence = torch.full((len(locations),), 0.7, requires_grad=True)
        logits = model.layout_function(some)(locations) + model.presence_function(some)(presence)
        return logits, *torch.autograd.grad(logits[:, 0].sum(), (locations, presence))

    alone = zip(*map(measured, sketches.batches(1)), strict=True)
    for together, apart in zip(measured(sketches), alone, strict=True):
        assert torch.allclose(together, torch.cat(apart), atol=1e-5)


def test_a_stroke_counts_until_it_is_wholly_off_the_canvas():
    model, (sketch,) = small_model("small"), random_sketches([5])

    def with_second_stroke_from(left):
        moves = np.outer(np.arange(5) == 1, [left - sketch.strokes[1][:, 0].min(), 0])
        return sketch.moved_to(sketch.locations + moves)

    without, off, edge = model.logits([sketch.keeping(np.arange(5) != 1), *map(with_second_stroke_from, (1.01, 0.99))])
    assert torch.allclose(off, without, atol=1e-5) and not torch.allclose(edge, without, atol=1e-3)


@pytest.mark.parametrize("count", [3, 400])
def test_the_shape_encoder_is_torchs_packed_lstm(count):
    with sx.seeded(0):
        model = sx.build_model("sketchxainet-tiny", CLASSES, {"width": 12, "depth": 1})
    rng = np.random.default_rng(0)
    sketches = [random_sketch(rng, 3, longest=60) for _ in range(count)]
    outputs = AuthorsNet.copy_of(model.network).lstm(rnn.pack_sequence(authors_inputs(sketches)[0], False))[0]
    torch.testing.assert_close(model.shape_embeddings(sketches), rnn.pad_packed_sequence(outputs)[0].sum(0))


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_dropout_drops_its_share_and_keeps_the_mean(share):
    with sx.seeded(0):
        dropped = dropout(torch.ones(333, 301), share)
    assert (dropped == 0).float().mean() == pytest.approx(share, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_copies_of_a_sketch_are_encoded_once_and_near_copies_are_not():
    model, (one, other) = small_model("small"), random_sketches([4, 3])
    cut = sx.Sketch(one.points, one.pen_up | (np.arange(len(one.points)) == one.pen_up.argmin()))
    sketches = sx.SketchSet.of([one, one, cut, cut.moved_to(cut.locations / 2), other, other, one])
    encoded = []
    with sx.watching([model.network.shape], lambda _, __, output: encoded.append(len(output))):
        logits = model.layout_function(sketches)(torch.tensor(sketches.locations))
    assert encoded == [4 + 5 + 5 + 3 + 4]
    np.testing.assert_allclose(logits.detach(), model.logits(sketches), atol=1e-5)


def test_without_onednn_a_linear_layer_is_the_plain_one(monkeypatch):
    x, weight = torch.rand(512, 8), torch.rand(4, 8)
    expected = linear(x, weight, None)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    monkeypatch.delattr(torch.nn.functional, "conv2d")
    torch.testing.assert_close(linear(x, weight, None), expected)


def test_a_presence_never_reaches_the_fused_attention_that_fails_on_it_under_cuda(monkeypatch):
    model, sketches = small_model("small"), random_sketches([3, 20])
    expected = model.logits(sketches)
    monkeypatch.delattr(torch.nn.functional, "scaled_dot_product_attention")
    torch.testing.assert_close(model.presence_function(sketches)(torch.ones(23)), expected, atol=1e-5, rtol=1e-4)
