"""Choosing hardware and precision."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from sketchexplain.common.errors import SketchExplainError

# One choice for the whole process, so that a web server's threads obey it too.
_chosen: torch.device | None = None


@contextmanager
def using_device(name: str | torch.device | None) -> Iterator[None]:
    """Models that are loaded or trained in the block go to the device `name`.

    It is `cpu`, `cuda`, `cuda:N` or `mps` (Apple's GPU). `auto` and None leave the choice as it is.

        with sx.using_device("cpu"):
            sx.evaluate("doodles")
    """
    global _chosen
    before = _chosen
    if name not in (None, "auto"):
        _chosen = _named_device(str(name))
    try:
        yield
    finally:
        _chosen = before


def _named_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if name in ("mps", "mps:0"):
        if not torch.backends.mps.is_available():
            raise SketchExplainError("device 'mps': torch finds no Apple GPU here; use --device cpu")
        return torch.device("mps")
    if cuda := re.fullmatch(r"cuda(?::(\d{1,4}))?", name):
        number = int(cuda[1] or os.environ.get("LOCAL_RANK", 0))
        if number >= torch.cuda.device_count():
            raise SketchExplainError(f"device {name!r}: torch finds {torch.cuda.device_count()} CUDA GPUs here")
        return torch.device("cuda", number)
    raise SketchExplainError(f"unknown device {name!r}; choose auto, cpu, cuda, cuda:N or mps")


def best_device() -> torch.device:
    """The device that `using_device` chose, else a CUDA GPU if there is one, else the CPU."""
    if _chosen is not None:
        return _chosen
    return _named_device("cuda" if torch.cuda.is_available() else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Evaluation mode for the block; each layer then gets its own mode back."""
    training = [module for module in network.modules() if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seeds torch for the block, on the CPU and on `device`, and leaves the caller's random state alone.

    Without `device`, a CUDA GPU is seeded only if it is in use already, so work on the CPU never starts one.
    """
    if device is None:
        device = torch.device("cuda" if torch.cuda.is_initialized() else "cpu")
    gpus = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(gpus, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        elif device.type == "mps":
            torch.mps.manual_seed(seed)
        yield
