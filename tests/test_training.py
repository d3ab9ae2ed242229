import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ARCHITECTURES, CLASSES, random_sketches, same_drawing, small_model
from PIL import Image

import sketchexplain as sx
from sketchexplain.training import memory
from sketchexplain.training.augment import distorted, redrawn
from sketchexplain.training.optimizers import Muon
from sketchexplain.training.plan import TrainingPlan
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
    (figures,) = cli.json("evaluate", shapes, "--model", "m", "--out", "e")
    assert figures["accuracy"] == sx.load_model("m").info.training["test_accuracy"] > 0.9
    assert (figures["count"], figures["left_out"]) == (12, 111)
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
def test_a_run_stopped_by_ctrl_c_resumes_to_the_same_weights(architecture, settings, shapes, monkeypatch, caplog):
    def train(out, **more):
        return sx.train(shapes, architecture, out, epochs=2, **settings, **more)

    whole, step = train("whole"), Stepper.__call__

    def interrupted(self, number, *arguments):
        assert number >= first
        if number == 8:
            signal.raise_signal(signal.SIGINT)
        return step(self, number, *arguments)

    monkeypatch.setattr(Stepper, "__call__", interrupted)
    first = 0
    with pytest.raises(KeyboardInterrupt):
        train("killed")
    first = 9
    with pytest.raises(sx.SketchExplainError, match=r"did not finish.*best-so-far"):
        sx.load_model("killed")
    sx.load_model("killed/best-so-far")
    assert "run that did not finish" in caplog.text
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

    def disagreement(teacher):
        with sx.seeded(0):
            pupil = sx.build_model("sketchxainet-small", CLASSES, {"width": 32, "depth": 1, "heads": 2})
        stepper = Stepper(pupil, TrainingPlan(learning_rate=0.02, augment=False), 90, teacher)
        rng = np.random.default_rng(0)
        for step in range(90):
            batch = sketches[rng.choice(len(sketches), 24)]
            stepper(step, batch, batch.class_numbers(CLASSES))
        return np.abs(sx.all_probabilities(pupil, parts) - seen).sum(1).mean()

    assert disagreement(teacher) < 0.9 * disagreement(None)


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


def test_a_very_short_run_predicts_with_batch_norms_that_suit_its_weights(shapes):
    options = {"width": 8, "image_size": 16, "batch_size": 48, "epochs": 4, "learning_rate": 0.03, "augment": False}
    model, sketches = sx.train(shapes, "cnn-small", "m", quiet=True, **options), sx.read_set(shapes)
    predicted = model.logits(sketches)
    with_own_statistics = model.network.train()(model.render(sketches))
    assert (predicted - with_own_statistics).abs().mean() < 0.15 * with_own_statistics.abs().mean()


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


def test_resuming_refuses_other_labels_another_test_set_and_a_strangers_folder(shapes):
    lines = {file.name: file.read_text().splitlines(keepends=True) for file in shapes.iterdir()}

    def write(split, part, names=None):
        Path("d", split).mkdir(parents=True, exist_ok=True)
        for name, other in zip(sorted(lines), names or sorted(lines), strict=True):
            Path("d", split, name).write_text("".join(lines[other][part]))

    def train(out):
        return sx.train("d", "sketchxainet-small", out, max_steps=1, resume=True, **TINY)

    for split, part in {"train": slice(20), "valid": slice(20, 25), "test": slice(25, 30)}.items():
        write(split, part)
    train("m")
    written = Path("m/config.json").stat().st_mtime_ns
    train("m")
    assert Path("m/config.json").stat().st_mtime_ns == written
    write("test", slice(25, 31))
    with pytest.raises(sx.SketchExplainError, match="other test sketches"):
        train("m")
    write("train", slice(20), sorted(lines, reverse=True))
    with pytest.raises(sx.SketchExplainError, match="other training sketches or labels"):
        train("m")

    Path("theirs").mkdir()
    for name in ("run.json", "config.json"):
        Path("theirs", name).write_text("{}")
    with pytest.raises(sx.SketchExplainError, match="from another command"):
        train("theirs")
    assert Path("theirs/config.json").read_text() == "{}"


def test_a_last_step_that_diverges_leaves_no_model(shapes, monkeypatch):
    def ruinous(self, *_):
        self.weights[-1].data.fill_(float("nan"))
        return 1.0

    monkeypatch.setattr(Stepper, "__call__", ruinous)
    with pytest.raises(sx.SketchExplainError, match="diverged"):
        sx.train(shapes, "sketchxainet-small", "m", max_steps=1, **TINY)
    assert not list(Path("m").rglob("*.safetensors"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--learning-rate", "1e9", "--epochs", 2], "diverged"),
        (["--rotations", 10**30], "at most"),
        (["--folds", 10**9], "folds need"),
        (["--set", "resume=true"], "not a setting"),
        (["--set", "width=8"], "given twice"),
        (["--classes", "ring,sun,Ring"], "repeat: 'ring', 'Ring'"),
        (["--loss", "layout"], "--loss plain only"),
    ],
)
def test_unworkable_options_are_refused(flags, cause, shapes, cli):
    small = ["--arch", "cnn-small", "--width", 4, "--image-size", 16, "--batch-size", 16]
    assert cause in cli.error("train", shapes, *small, "--out", "m", *flags)
    assert not Path("m/config.json").exists()


def test_a_run_too_large_for_the_memory_is_refused_before_anything_is_written(shapes, monkeypatch):
    monkeypatch.setattr(memory, "memory_of", lambda device: 20e6)
    with pytest.raises(sx.SketchExplainError, match="lower --batch-size"):
        sx.train(shapes, "cnn-small", "m", width=8, batch_size=96)
    assert not Path("m").exists()
    sx.train(shapes, "cnn-small", "m", width=8, batch_size=4, max_steps=1, quiet=True)


def test_more_processes_than_a_batch_can_feed_are_refused(shapes, monkeypatch):
    from sketchexplain.common import distributed

    monkeypatch.setattr(distributed, "size", lambda: 9)
    monkeypatch.setattr(distributed, "connect", lambda: None)
    monkeypatch.setattr(distributed, "gathered", lambda value: [value])
    with pytest.raises(sx.SketchExplainError, match="16 sketches is too small for 9 processes"):
        sx.train(shapes, "sketchxainet-small", "m", **TINY)


@pytest.mark.parametrize("name", ["small", "cnn"])
def test_pictures_train_any_model_and_are_known_again(name, shapes):
    sketches = sx.read_set(shapes, per_class=6)
    for number, (sketch, ink) in enumerate(zip(sketches, sx.render(sketches, 64)[:, 0].numpy(), strict=True)):
        Path("d", sketch.label).mkdir(parents=True, exist_ok=True)
        Image.fromarray((255 - 255 * ink).astype(np.uint8)).save(f"d/{sketch.label}/{number}.png")
    architecture, settings = ARCHITECTURES[name]
    model = sx.train("d", architecture, "m", max_steps=1, quiet=True, **settings)
    result = sx.evaluate("d", model)
    assert (result.count, result.left_out) == (model.info.training["test_count"], 15)


def test_held_out_folders_are_never_trained_on(shapes):
    Path("d").mkdir()
    shutil.copytree(shapes, "d/test")
    with pytest.raises(sx.SketchExplainError, match="no train split"):
        sx.train("d", "sketchxainet-small", "m", **TINY)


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
        ["evaluate", shapes, "--model", "m", "--include-seen"],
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
    alone = [row for job in jobs for row in cli.json(*job)]
    for rows in (shared, alone):  # a probability's last digit depends on the batch
        rows[0]["mistakes"] = {mistake["source"] for mistake in rows[0]["mistakes"]}
    assert shared == alone
    assert shared[0]["count"] == 123 and shared[0]["accuracy"] > 0.9
