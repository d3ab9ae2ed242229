"""Progress bars for a run of several steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

import sketchexplain as sx
from sketchexplain_cli import console


@contextmanager
def step_bars() -> Iterator[Callable[[str, int, int], None]]:
    """An `on_step` that shows one bar for each step in turn. Under torchrun, only the first process shows them."""
    bars: list[tqdm] = []

    def on_step(doing: str, done: int, total: int) -> None:
        if not sx.is_main():
            return
        if done == 0 or not bars:
            if bars:
                bars[-1].close()
            bars.append(console.progress(doing, total, " done"))
        bars[-1].update(done - bars[-1].n)

    try:
        yield on_step
    finally:
        if bars:
            bars[-1].close()
