"""Sharing work between the processes of a `torchrun`. Alone, a process does it all."""

import atexit
import os
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if size() > 1 else 0


def size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1)) if "MASTER_ADDR" in os.environ else 1


def is_main() -> bool:
    """Whether this process prints and writes: the only one, or the first of a `torchrun`."""
    return rank() == 0


def connect() -> None:
    import torch.distributed

    from sketchexplain.common.device import best_device

    if size() > 1 and not torch.distributed.is_initialized():
        if best_device().type == "cuda":
            torch.cuda.set_device(best_device())
        torch.distributed.init_process_group("nccl" if best_device().type == "cuda" else "gloo")
        atexit.register(torch.distributed.destroy_process_group)


def gathered(value: T) -> list[T]:
    """Every process's value, in order of rank."""
    if size() == 1:
        return [value]
    import torch.distributed

    connect()
    values: list[Any] = [None] * size()
    torch.distributed.all_gather_object(values, value)
    return values


def own_share(rows: np.ndarray) -> np.ndarray:
    """This process's part of the rows. Nothing is padded, so nothing counts twice."""
    return rows[len(rows) * rank() // size() : len(rows) * (rank() + 1) // size()]


def joined_shares(share: np.ndarray) -> np.ndarray:
    """Every process's results for its `own_share`, in the rows' order."""
    return np.concatenate(gathered(share)) if size() > 1 else share
