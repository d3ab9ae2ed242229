"""Errors that a user can put right. The command line prints them without a traceback."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches


class SketchExplainError(ValueError):
    """A mistake in a file, a name or an option."""


class BadSketch(SketchExplainError):
    """One drawing cannot be used; those around it may be fine."""


class BadOption(SketchExplainError):
    """A wrong value of the option `name`. `problem` is the message without the flag, for a form to show."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(name, problem)
        self.name, self.problem = name, problem

    def __str__(self) -> str:
        return f"--{self.name.replace('_', '-')} {self.problem}"


OnBad = Callable[[BadSketch], None]


def refuse(error: BadSketch) -> None:
    """The default `on_bad`: stop at the first bad drawing."""
    raise error


def unknown_name(kind: str, name: str, known: Iterable[str]) -> SketchExplainError:
    """The error for a name that is not among `known`, with the three that are most like it."""
    nearest = get_close_matches(name.lower(), list(known), n=3, cutoff=0)
    return SketchExplainError(f"unknown {kind} {name!r}; the nearest names are: {', '.join(nearest)}")
