"""Talking to the terminal: results on standard output, all else on standard error."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

import click
from tqdm import tqdm

import sketchexplain as sx

_MOST_REPORTED = 100


def printable(text: object) -> str:
    """Users' text with control characters escaped, so that it cannot move the cursor or break a table."""
    text = str(text)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _write(text: str, stream: TextIO) -> None:
    if stream.isatty():
        tqdm.write(printable(text), stream)  # above any progress bar
    else:
        stream.write(printable(text) + "\n")


def say(text: str) -> None:
    _write(text, sys.stdout)


def tell(text: str) -> None:
    _write(text, sys.stderr)


def say_json(value: Any) -> None:
    sys.stdout.write(json.dumps(value) + "\n")


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def with_interval(value: float | None, low: float | None, high: float | None, form: str) -> str:
    """A cell such as `0.25 [0.20, 0.31]`, in the format `form`. It is empty if there is no value."""
    if value is None:
        return ""
    return f"{value:{form}}" if low is None or high is None else f"{value:{form}} [{low:{form}}, {high:{form}}]"


def progress(description: str, total: int | None = None, unit: str = " sketches") -> tqdm:
    pace = 0.2 if sys.stderr.isatty() else 30
    return tqdm(desc=description, total=total, unit=unit, delay=max(1, pace), mininterval=pace, leave=False)


class _Remarks(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.told: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if text not in self.told and sx.is_main():
            self.told.add(text)
            for line in text.split("\n"):
                tell(line)


@contextmanager
def telling_remarks() -> Iterator[None]:
    """Prints, once each, what the core logs: such things as a data set's layout and the files that were skipped."""
    logger, handler = logging.getLogger("sketchexplain"), _Remarks()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class BadRecords:
    """An `on_bad` that names each drawing that cannot be used, and counts them."""

    def __init__(self, prefix: str) -> None:
        self.prefix, self.seen = prefix, set[str]()

    def __call__(self, error: sx.SketchExplainError) -> None:
        if str(error) not in self.seen and len(self.seen) < _MOST_REPORTED:
            tell(f"{self.prefix}: {error}")
        self.seen.add(str(error))

    @property
    def count(self) -> int:
        return len(self.seen)

    def tell_count(self) -> None:
        if self.count:
            tell(f"{self.count:,} bad record{'s were' if self.count > 1 else ' was'} left out.")

    def fail_if_any(self) -> None:
        if self.count > 1:
            self.tell_count()
        if self.count:
            sys.exit(1)
