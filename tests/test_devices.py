"""Choosing a device, with simulated GPUs; and every method on a real one, where there is one."""

import copy
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import ARCHITECTURES, CLASSES, MODELS, small_model

import sketchexplain as sx
from sketchexplain.common.device import best_device
from sketchexplain.training.initial import initial_model
from sketchexplain.training.step import Stepper

GPUS = [name for name, there in (("cuda", torch.cuda.is_available()), ("mps", torch.mps.is_available())) if there]
on_each_gpu = pytest.mark.parametrize("gpu", GPUS or [pytest.param(None, marks=pytest.mark.skip("there is no GPU"))])


def test_choosing_the_cpu_never_starts_cuda(monkeypatch, cli):
    def started(*_):
        raise AssertionError("CUDA was started")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    for name in ("_lazy_init", "get_rng_state", "manual_seed", "manual_seed_all"):
        monkeypatch.setattr(torch.cuda, name, started)
    assert best_device().type == "cuda"
    assert sx.explain(sx.examples()[:1], "stroke-gradients", sx.load_model(device="cpu"))
    assert cli.json("predict", "--device", "cpu") and best_device().type == "cuda"


def test_apples_gpu_is_chosen_for_large_networks_only(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    large = torch.nn.Linear(3000, 3000, device="meta")
    assert (best_device(large).type, sx.load_model().device.type) == ("mps", "cpu")
    with sx.using_device("cpu"):
        assert best_device(large).type == "cpu"
    with sx.using_device("mps"):
        assert best_device().type == "mps"


@pytest.mark.parametrize(("name", "cause"), [("gpu", "unknown device"), ("cuda:99", "CUDA GPUs here")])
def test_a_device_that_is_not_there_is_refused(name, cause, cli):
    assert cause in cli.error("predict", "--device", name)


SCRIPT = """
import torch, sketchexplain as sx
network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, 2))
model = sx.wrap_raster(network, ["sun", "car"], 8)
box = sx.wrap_function(lambda sketches: [[each.stroke_count, 3.0] for each in sketches], ["sun", "car"])
"""


def test_a_scripts_model_goes_to_the_device_that_is_named_or_is_refused(monkeypatch, cli):
    Path("mine.py").write_text(SCRIPT)
    moves = []
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.nn.Sequential, "to", lambda _, device: moves.append(device.type))
    assert cli.json("predict", "--model", "mine.py") and not moves
    assert cli.json("predict", "--model", "mine.py", "--device", "mps") and moves == ["mps"]
    assert cli.json("predict", "--model", "mine.py:box", "--device", "cpu")
    assert "can be moved to mps" in cli.error("predict", "--model", "mine.py:box", "--device", "mps")
    assert "can be moved to mps" in cli.error("wrap", "mine.onnx", ".", "--device", "mps")


def test_a_frozen_lstm_stays_in_training_mode_for_cudnn():
    plan = sx.TrainingPlan(unfreeze="shape.ahead.0")
    model = initial_model(*ARCHITECTURES["small"][:1], CLASSES, ARCHITECTURES["small"][1], plan)
    Stepper(model, plan, 1).begin_epoch()
    frozen = [layer for layer in model.network.modules() if isinstance(layer, torch.nn.LSTM)][1:]
    assert frozen and all(layer.training and not layer.weight_ih_l0.requires_grad for layer in frozen)


@on_each_gpu
@pytest.mark.parametrize("name", MODELS)
def test_every_method_runs_on_a_gpu(name, gpu):
    model, sketches = copy.deepcopy(small_model(name)), sx.examples()[:2]
    expected = sx.all_probabilities(model, sketches)
    model.move_to(torch.device(gpu))
    np.testing.assert_allclose(sx.all_probabilities(model, sketches), expected, atol=1e-2)
    for method in sx.methods_for(model):
        assert all(result.parts for result in sx.explain(sketches, method, model)), method


@on_each_gpu
@pytest.mark.parametrize(("name", "unfreeze"), [*((name, None) for name in ARCHITECTURES), ("small", "shape.ahead.0")])
def test_every_architecture_trains_on_a_gpu(name, unfreeze, gpu, shapes):
    architecture, settings = ARCHITECTURES[name]
    with sx.using_device(gpu):
        model = sx.train(shapes, architecture, "m", max_steps=2, batch_size=4, unfreeze=unfreeze, **settings)
    assert model.device.type == gpu and sx.evaluate(shapes, model).count == 12
