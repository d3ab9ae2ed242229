"""Looking inside a network without leaving anything behind."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode


@contextmanager
def watching(modules: Iterable[nn.Module], hook: Callable[[nn.Module, Any, Any], Any]) -> Iterator[None]:
    """Calls `hook(module, inputs, output)` after each module runs, until the block ends, however it ends."""
    with ExitStack() as stack:
        for module in modules:
            stack.enter_context(module.register_forward_hook(hook))
        yield


def hookable_layers(network: nn.Module) -> dict[str, nn.Module]:
    """The layers by name, without those of TorchScript, which refuses hooks."""
    return {
        name: layer for name, layer in network.named_modules() if name and not isinstance(layer, torch.jit.ScriptModule)
    }


@dataclass(frozen=True)
class Operation:
    """One of torch's own operations, such as `convolution` or `relu`, that has just run."""

    name: str
    inputs: tuple[Any, ...]
    output: Tensor
    in_place: bool


@contextmanager
def watching_operations(hook: Callable[[Operation], None]) -> Iterator[None]:
    """Calls `hook` after each operation that computes a tensor, until the block ends.

    Unlike `watching`, this sees functions such as `torch.relu`, and the inside of scripted and exported networks.
    """
    fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)  # that path runs a whole transformer layer as one operation
    try:
        with torch.jit.optimized_execution(False), _OperationWatcher(hook):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fused)


class _OperationWatcher(TorchDispatchMode):
    def __init__(self, hook: Callable[[Operation], None]) -> None:
        super().__init__()
        self.hook = hook

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # otherwise torch imports its compiler, which takes over a second

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        output = result[0] if isinstance(result, tuple) else result
        name = func.overloadpacket.__name__
        only_reshapes = func.is_view or name == "_unsafe_view"
        if isinstance(output, Tensor) and not only_reshapes:
            self.hook(Operation(name.removeprefix("native_").strip("_"), args, output, name.endswith("_")))
        return result
