"""One file of sketches: opening it, naming what goes wrong, and giving its records their labels."""

import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common.errors import BadSketch, SketchExplainError
from sketchexplain.common.labels import label_key
from sketchexplain.common.safe_text import encodable
from sketchexplain.readers.reader import PendingSketch, Reader, attempt
from sketchexplain.readers.unpacking import unpacked
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

STANDARD_INPUT = Path("-")
# Standard input has no name, so its first bytes choose the reader.
_BEGINNINGS = {
    rb"\x89PNG|\xff\xd8\xff": ".png",
    rb"\x93NUMPY": ".npy",
    rb"PK\x03\x04": ".npz",
    rb"(?s).{0,16}\0": ".bin",
    rb"<": ".svg",
    rb"[\[{]|$": ".json",
}
_RECORDS_PROBED = 20

FileItem = PendingSketch | SketchSet | BadSketch


@dataclass(frozen=True)
class SketchFile:
    """A file and its place in a data set.

    `label` is what its path implies. `record` picks one record, as `3` or `train:3`.
    """

    path: Path
    reader: Reader
    label: str | None = None
    split: str | None = None
    record: str | None = None
    may_be_empty: bool = False

    @property
    def name(self) -> str:
        return "stdin" if self.path == STANDARD_INPUT else encodable(str(self.path))

    def items(self, look_ahead: int | None = None) -> Iterator[FileItem]:
        """The file's records. Those without a label take the path's, unless the file holds another class too.

        `look_ahead` limits how many records are searched for such a class.
        """
        path_label = cache(lambda: None if self._holds_other_class(look_ahead) else self.label)
        for item in self._one_record() if self.record else self._items_as_read():
            if isinstance(item, PendingSketch) and not item.label:
                is_whole_file = item.source == self.name
                yield PendingSketch(item.source, self.label if is_whole_file else path_label(), item.build)
            elif isinstance(item, SketchSet):
                yield replace(item, label_names=[label or path_label() for label in item.label_names])
            else:
                yield item

    def holds_drawings(self) -> bool:
        """Whether any of the first records is a drawing, as none is in a table of class names."""
        for item in islice(self._items_as_read(), _RECORDS_PROBED):
            if not isinstance(built(item) if isinstance(item, PendingSketch) else item, BadSketch):
                return True
        return False

    def _items_as_read(self) -> Iterator[FileItem]:
        """What the reader yields. Whatever stops it is one more bad record, so the records before it are kept."""
        empty = True
        try:
            with _standard_input(sys.stdin.buffer) if self.path == STANDARD_INPUT else self.path.open("rb") as packed:
                stream = unpacked(packed, self.name)
                for item in self.reader.read(stream, self.name) if stream.peek(1) else ():
                    empty = False
                    yield _as_pending(item) if isinstance(item, Sketch) else item
        except SketchExplainError as error:
            yield BadSketch(str(error))
        except UnicodeDecodeError:
            yield BadSketch(f"{self.name}: not UTF-8 text; save it as UTF-8")
        except (EOFError, zlib.error):
            yield BadSketch(f"{self.name}: the compressed data is truncated or damaged; the rest is not read")
        except OSError as error:
            yield BadSketch(f"{self.name}: cannot be read ({error.strerror or error})")
        else:
            if empty and not self.may_be_empty:
                yield BadSketch(f"{self.name}: the file is empty; it holds no drawings")

    def _one_record(self) -> Iterator[FileItem]:
        wanted = f"{self.name}:{self.record}"
        last = None
        for item in self._items_as_read():
            if isinstance(item, SketchSet):
                matches = _named(item, wanted)
                if matches.any():
                    yield item[matches]
                    return
                last = item[-1].source if len(item) else last
            elif isinstance(item, BadSketch):
                if str(item).startswith((f"{wanted}: ", f"{wanted.rpartition(':')[0]}: ", f"{self.name}: ")):
                    yield item
                    return
            elif item.source == wanted or (item.source == self.name and self.record == "1"):
                yield item
                return
            else:
                last = item.source
        yield BadSketch(f"{wanted}: there is no such record" + (f"; the last is {last}" if last else ""))

    def _holds_other_class(self, look_ahead: int | None) -> bool:
        if self.label is None or not self.reader.has_labels or not self.path.is_file():
            return False
        for item in islice(self._items_as_read(), look_ahead):
            if isinstance(item, BadSketch):
                continue
            labels = item.label_names if isinstance(item, SketchSet) else [item.label]
            if any(label and label_key(label) != label_key(self.label) for label in labels):
                return True
        return False


def built(pending: PendingSketch) -> Sketch | BadSketch:
    """The record's sketch with its label, or why there is none."""
    sketch = attempt(pending.build)
    if isinstance(sketch, Sketch) and not sketch.label:
        return replace(sketch, label=pending.label)
    return sketch


def suffix_of_standard_input() -> str:
    head = b""
    with suppress(EOFError, zlib.error, OSError):  # reading it will report the damage
        head = _standard_input(sys.stdin.buffer).peek(64).removeprefix(b"\xef\xbb\xbf").lstrip()
    return next((suffix for pattern, suffix in _BEGINNINGS.items() if re.match(pattern, head)), ".csv")


@cache
def _standard_input(raw: Any) -> io.BufferedReader:
    return unpacked(io.BufferedReader(raw), "stdin")


def _as_pending(sketch: Sketch) -> PendingSketch:
    return PendingSketch(sketch.source, sketch.label, lambda: sketch)


def _named(sketches: SketchSet, source: str) -> np.ndarray:
    """A mask of the sketches that have this source, which ends in a number."""
    name, _, number = source.rpartition(":")
    of_that_name = np.array([each == name for each in sketches.source_names], bool)
    return of_that_name[sketches.records["source"]] & (sketches.records["number"] == int(number))
