import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ARCHITECTURES, CLASSES, random_sketches, same_drawing, small_model

import sketchexplain as sx
from sketchexplain.common.errors import refuse
from sketchexplain.training import fit
from sketchexplain.training.augment import distorted, redrawn
from sketchexplain.training.optimizers import Muon
from sketchexplain.training.plan import TrainingPlan
from sketchexplain.training.splits import folds, read_splits, with_held_out
from sketchexplain.training.step import Stepper

TINY = {"width": 16, "depth": 1, "heads": 2, "batch_size": 16, "quiet": True}


def weights_equal(one, other, prefix=""):
    theirs = other.network.state_dict()
    return all(torch.equal(v, theirs[k]) for k, v in one.network.state_dict().items() if k.startswith(prefix))


@pytest.mark.parametrize("name", ["small", "cnn"])
def test_a_trained_model_tells_the_classes_apart(name, shapes, cli):
    architecture, settings = ARCHITECTURES[name]
    flags = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    cli("train", shapes, "--arch", architecture, "--out", "m", "--epochs", 6, "--batch-size", 8, *flags)
    result = cli.attempt("evaluate", shapes, "--model", "m", "--json", "--out", "e")
    figures = json.loads(result.stdout)
    assert figures["accuracy"] > 0.9 and figures["count"] == 123 and "was trained on" in result.stderr
    assert Path("m/learning-curve.png").exists() and Path("e/confusion.png").exists()


@pytest.mark.parametrize("name", ["padded", "sketch-a-net", "bagnet", "resnet", "vit"])
def test_every_architecture_trains_saves_and_loads(name, shapes):
    architecture, settings = ARCHITECTURES[name]
    model = sx.train(shapes, architecture, "m", max_steps=2, batch_size=4, rotations=12, quiet=True, **settings)
    assert torch.equal(model.logits(sx.examples()), sx.load_model("m").logits(sx.examples()))


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [("sketchxainet-small", TINY | {"dropout": 0.1}), ("cnn-small", {"width": 8, "image_size": 16, "batch_size": 16})],
)
def test_a_killed_run_resumes_to_the_same_weights(architecture, settings, shapes, monkeypatch):
    def train(out, **more):
        return sx.train(shapes, architecture, out, epochs=2, **settings, **more)

    whole, step = train("whole"), Stepper.__call__

    def dying(self, number, *arguments):
        if number == 9:
            raise KeyboardInterrupt
        return step(self, number, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fit, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Stepper, "__call__", dying)
        train("killed")
    with pytest.raises(sx.SketchExplainError, match="add --resume"):
        train("killed")
    with pytest.raises(sx.SketchExplainError, match="began with other seed"):
        train("killed", resume=True, seed=1)
    assert weights_equal(train("killed", resume=True), whole)
    assert Path("killed/checkpoint.safetensors").read_bytes() == Path("whole/checkpoint.safetensors").read_bytes()


def test_layout_training_makes_the_class_score_slope_towards_the_drawing(shapes):
    suns = sx.read_set(shapes, ["sun"])
    moves = torch.tensor(np.random.default_rng(0).normal(0, 0.3, suns.locations.shape)).float()

    def homeward(loss):
        options = TINY | {"width": 32, "epochs": 20, "learning_rate": 0.02, "augment": False}
        model = sx.train(shapes, "sketchxainet-small", loss, loss=loss, **options)
        locations = (torch.tensor(suns.locations) + moves).requires_grad_()
        model.layout_function(suns)(locations).log_softmax(1)[:, 1].sum().backward()
        return torch.cosine_similarity(locations.grad, -moves).mean()

    assert homeward("layout") > homeward("plain") + 0.2


def test_a_pupil_sees_parts_of_sketches_as_its_teacher_does(shapes):
    teacher = sx.train(shapes, "cnn-small", "teacher", classes=CLASSES[::-1], width=8, image_size=16, batch_size=16)
    sketches, rng = sx.read_set(shapes), np.random.default_rng(1)
    parts = [each.keeping(rng.permutation(each.stroke_count) <= each.stroke_count // 3) for each in sketches]
    parts = [each.moved_to(rng.normal(0, 0.3, each.locations.shape)) for each in parts]
    seen = sx.all_probabilities(teacher, parts)[:, [teacher.classes.index(name) for name in CLASSES]]

    def disagreement(**options):
        with sx.seeded(0):
            pupil = sx.build_model("sketchxainet-small", CLASSES, {"width": 32, "depth": 1, "heads": 2})
        stepper = Stepper(pupil, TrainingPlan(learning_rate=0.02, augment=False, **options), 150)
        rng = np.random.default_rng(0)
        for step in range(150):
            batch = sketches[rng.choice(len(sketches), 24)]
            stepper(step, batch, batch.class_numbers(CLASSES))
        return np.abs(sx.all_probabilities(pupil, parts) - seen).sum(1).mean()

    assert disagreement(teacher="teacher") < 0.9 * disagreement()


@pytest.mark.parametrize(
    ("architecture", "options", "cause"),
    [
        ("sketchxainet-small", {"teacher": "quickdraw30-cnn"}, "lacks 'ring'"),
        ("sketchxainet-small", {"teacher": "quickdraw30"}, "must be a raster model"),
        ("sketchxainet-small", {"teacher": "quickdraw30-cnn", "loss": "plain"}, "--loss layout"),
        ("cnn-small", {"teacher": "quickdraw30-cnn"}, "needs a SketchXAINet"),
    ],
)
def test_an_unfit_teacher_is_refused_before_anything_is_written(architecture, options, cause, shapes):
    with pytest.raises(sx.SketchExplainError, match=cause):
        sx.train(shapes, architecture, "out", **options)
    assert not Path("out").exists()


def test_a_set_moves_and_drops_strokes_as_its_sketches_do():
    rng, sketches = np.random.default_rng(0), random_sketches([1, 5, 3, 9])
    masks = [(rng.random(each.stroke_count) < 0.5) | (np.arange(each.stroke_count) == 0) for each in sketches]
    places = [rng.random((mask.sum(), 2)) for mask in masks]
    together = sx.SketchSet.of(sketches).keeping(np.concatenate(masks)).moved_to(np.concatenate(places))
    for ours, sketch, mask, place in zip(together, sketches, masks, places, strict=True):
        assert same_drawing(ours, sketch.keeping(mask).moved_to(place))


def test_muon_steps_as_torchs_own_does():
    with sx.seeded(0):
        start, gradients = torch.randn(24, 16), torch.randn(3, 24, 16)
    ours, theirs = torch.nn.Parameter(start.clone()), torch.nn.Parameter(start.clone())
    optimizers = Muon([ours], 0.1), torch.optim.Muon([theirs], 0.01, 0.1, adjust_lr_fn="match_rms_adamw")
    optimizers[0].param_groups[0]["lr"] = 0.01
    for gradient in gradients:
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()


def test_only_the_named_layers_and_the_head_learn(shapes):
    sx.save_model(start := small_model("cnn"), "start")
    tuned = sx.train(shapes, "cnn-small", "m", init="start", unfreeze="features.5", max_steps=3, batch_size=8)
    assert weights_equal(tuned, start, "features.4")
    assert not weights_equal(tuned, start, "features.5") and not weights_equal(tuned, start, "head")


def test_a_state_dict_with_other_classes_starts_a_bagnet(shapes):
    architecture, settings = ARCHITECTURES["bagnet"]
    source = sx.build_model(architecture, list("abcdefg"), settings)
    torch.save(source.network.state_dict(), "bagnet.pth.tar")
    model = sx.train(shapes, architecture, "m", init="bagnet.pth.tar", unfreeze="fc", max_steps=1, **settings)
    assert weights_equal(model, source, "layer")


def test_training_starts_from_the_authors_checkpoint(real_data, shapes):
    folder = real_data / "sketchxai-format/checkpoint"
    model = sx.train(shapes, "sketchxainet-tiny", "m", init=str(folder), max_steps=1, batch_size=2, learning_rate=0)
    sketches, source = sx.examples(), sx.load_model(folder)
    np.testing.assert_allclose(
        model.logits(sketches)[:, 1], source.logits(sketches)[:, source.classes.index("sun")], atol=1e-4
    )


def test_a_vits_encoder_starts_sketchxainet(monkeypatch):
    import timm

    from sketchexplain.training import initial
    from sketchexplain.training.plan import TrainingPlan

    vit = timm.create_model("vit_tiny_patch16_224", depth=2)
    monkeypatch.setattr(initial, "create_network", lambda *_, **__: vit)
    network = initial.initial_model("sketchxainet-tiny", CLASSES, {"depth": 2}, TrainingPlan(pretrained=True)).network
    tokens, plan = torch.randn(5, 192), network.plan(np.array([4]))
    from sketchexplain.models.sketchxainet.transformer import Probe

    assert torch.allclose(
        network.blocks[1](tokens, plan.packing, False, Probe()), vit.blocks[1](tokens[None])[0], atol=1e-4
    )


def test_cross_validation_and_early_stopping(shapes):
    model = sx.train(shapes, "sketchxainet-small", "m", folds=2, epochs=9, patience=2, learning_rate=0, **TINY)
    assert len(model.info.training["fold_test_accuracies"]) == 2 and len(model.info.training["history"]) == 3


def test_no_drawing_or_copy_of_it_is_in_two_splits(shapes):
    for file in shapes.iterdir():
        Path(file.name).write_text(file.read_text() * 2)
    splits = with_held_out(read_splits(Path(), None, None, refuse), "test", 0)
    for fold in [with_held_out(splits, "valid", 0), *folds(splits, 3, 0)]:
        parts = [set(part.fingerprints()) for part in (fold.pool[fold.rows], fold.valid, fold.test)]
        assert sum(map(len, parts)) == len(set.union(*parts)) == 123 and all(parts)


def test_redrawing_keeps_the_ink_and_distortion_keeps_the_canvas():
    batch, rng = sx.SketchSet.of(random_sketches([1, 2, 5, 9] * 20)), np.random.default_rng(0)
    other = redrawn(batch, rng, 9)
    assert not np.array_equal(other.points, batch.points) and other.stroke_counts.max() == 9
    np.testing.assert_allclose(sx.render(other, 32), sx.render(batch, 32), atol=1e-3)
    assert np.abs(distorted(batch, rng, 12).points).max() == pytest.approx(0.74)


JOB = """
import json, sys
from sketchexplain_cli.main import main
for arguments in json.loads(sys.argv[1]):
    main(arguments, standalone_mode=False)
"""


def test_two_processes_give_what_one_does(shapes, cli):
    train = ["train", shapes, "--arch", "sketchxainet-small", "--width", 16, "--depth", 1, "--batch-size", 16]
    jobs = [
        ["evaluate", shapes, "--model", "m"],
        ["score", shapes, "--model", "m", "--method", "attention", "--metric", "stroke-deletion", "--limit", 11],
        ["analyze", "transfer-map", shapes, "--model", "m", "--per-class", 2, "--steps", 2],
    ]
    Path("job.py").write_text(JOB)
    listed = [[*train, "--epochs", 8, "--out", "m"], *([*job, "--json"] for job in jobs)]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone"]
    arguments = ["--local-addr=127.0.0.1", "job.py", json.dumps([list(map(str, job)) for job in listed])]
    done = subprocess.run([*launcher, *arguments], capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    shared = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    assert shared == [row for job in jobs for row in cli.json(*job)]
    assert shared[0]["count"] == 123 and shared[0]["accuracy"] > 0.9
