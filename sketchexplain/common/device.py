"""Choosing hardware and precision."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import torch
from torch import nn

from sketchexplain.common.errors import SketchExplainError

# A small network's step is many tiny operations, and starting each on Apple's GPU costs more than it saves.
_FEWEST_WEIGHTS_FOR_MPS = 5_000_000
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))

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


def chosen_device() -> torch.device | None:
    """The device that `using_device` named, if any."""
    return _chosen


def best_device(network: nn.Module | None = None) -> torch.device:
    """The device that `using_device` chose, else a CUDA GPU, else Apple's GPU for a large `network`, else the CPU."""
    if _chosen is not None:
        return _chosen
    if torch.cuda.is_available():
        return _named_device("cuda")
    is_large = network is not None and sum(weight.numel() for weight in network.parameters()) >= _FEWEST_WEIGHTS_FOR_MPS
    # Several processes cannot share gradients on Apple's GPU.
    is_alone = os.environ.get("WORLD_SIZE", "1") == "1"
    return torch.device("mps" if is_large and is_alone and torch.backends.mps.is_available() else "cpu")


def memory_of(device: torch.device) -> float:
    """The most bytes that a process can hold on the device, or infinity where the system does not say."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    if device.type == "mps":
        return torch.mps.recommended_max_memory()
    limits = [math.inf]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(path.read_text()))
    return min(limits)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Evaluation mode for the block; each layer then gets its own mode back."""
    # A frozen TorchScript module has no mode.
    training = [module for module in network.modules() if getattr(module, "training", False)]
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
