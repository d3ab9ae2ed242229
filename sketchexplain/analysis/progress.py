"""How a long run of several steps reports on itself."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

OnStep = Callable[[str, int, int], object]  # called with what is being done, how much is done, and out of how much


def reporting(items: Sequence[T], doing: str, on_step: OnStep) -> Iterator[T]:
    """The items, with a call to `on_step` before the first and after each."""
    on_step(doing, 0, len(items))
    for done, item in enumerate(items, 1):
        yield item
        on_step(doing, done, len(items))
