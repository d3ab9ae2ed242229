"""Letting a caller end long work early, such as a server whose visitor has left."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_check: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)


@contextmanager
def stoppable(check: Callable[[], None]) -> Iterator[None]:
    """Calls `check()` often while this thread uses a model inside the block. To stop the work, `check` raises.

    It is called before each torch module runs, and at each `stop_point`.
    """
    from torch.nn.modules.module import register_module_forward_pre_hook

    token = _check.set(check)
    try:
        with register_module_forward_pre_hook(lambda module, inputs: stop_point()):
            yield
    finally:
        _check.reset(token)


def stop_point() -> None:
    """Call it in each turn of a long loop that may run no torch module, so that `stoppable` can end the loop."""
    check = _check.get()
    if check is not None:
        check()
