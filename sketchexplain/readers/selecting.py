"""Reading files into one set: all of their sketches, or some of each class."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sketchexplain.common.errors import BadSketch, OnBad
from sketchexplain.common.labels import label_key
from sketchexplain.readers.cache import Omissions, cached_set
from sketchexplain.readers.sketch_file import FileItem, SketchFile, built
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

_SKETCHES_PER_CHUNK = 256


@dataclass(frozen=True)
class Selection:
    """The `classes` to keep and the most of each, where None means all."""

    classes: Sequence[str] | None = None
    per_class: int | None = None


def read_selection(
    files: Sequence[SketchFile], selection: Selection, on_bad: OnBad
) -> tuple[SketchSet, list[str | None]]:
    """The selected sketches, and the labels that were met but not asked for."""
    other_classes: dict[str | None, None] = {}
    wanted_files = []
    quota = _Quota(selection)
    for file in files:
        if file.reader.has_labels or quota.wants(file.label):
            wanted_files.append(file)
        else:
            other_classes[file.label] = None

    def chunks(omissions: Omissions) -> Iterator[SketchSet]:
        quota = _Quota(selection)
        return _in_chunks(item for file in wanted_files for item in _selected_in(file, quota, omissions))

    classes = None if selection.classes is None else list(selection.classes)
    sketches, omissions = cached_set(wanted_files, [classes, selection.per_class], chunks, on_bad)
    return sketches, list(other_classes | omissions.other_classes)


class _Quota:
    """How many more sketches of each class are wanted."""

    def __init__(self, selection: Selection) -> None:
        self.classes = None if selection.classes is None else set(map(label_key, selection.classes))
        self.per_class = selection.per_class or sys.maxsize
        self.taken: Counter[str] = Counter()

    def wants(self, label: str | None) -> bool:
        return self.classes is None or label_key(label or "") in self.classes

    def room_for(self, label: str | None) -> int:
        return self.per_class - self.taken[label_key(label or "")] if self.wants(label) else 0

    def take(self, label: str | None, count: int) -> None:
        self.taken[label_key(label or "")] += count

    def is_done_with(self, file: SketchFile) -> bool:
        """A file whose records carry labels may hold any class, whatever it is called."""
        if not file.reader.has_labels:
            return not self.room_for(file.label)
        return self.classes is not None and all(self.taken[key] >= self.per_class for key in self.classes)


def _selected_in(file: SketchFile, quota: _Quota, omissions: Omissions) -> Iterator[Sketch | SketchSet]:
    if quota.is_done_with(file):
        return
    for item in file.items():
        selected = _selected(item, quota, omissions)
        if isinstance(selected, BadSketch):
            omissions.report(selected)
        elif selected is not None:
            yield selected
            if quota.is_done_with(file):
                return


def _selected(item: FileItem, quota: _Quota, omissions: Omissions) -> Sketch | SketchSet | BadSketch | None:
    if isinstance(item, BadSketch):
        return item
    if isinstance(item, SketchSet):
        return _wanted_part(item, quota, omissions)
    if not quota.room_for(item.label):
        if not quota.wants(item.label):
            omissions.other_classes[item.label] = None
        return None
    sketch = built(item)
    if isinstance(sketch, Sketch):
        quota.take(item.label, 1)
    return sketch


def _wanted_part(sketches: SketchSet, quota: _Quota, omissions: Omissions) -> SketchSet:
    keep = np.zeros(len(sketches), bool)
    for place, label in enumerate(sketches.label_names):
        if not quota.wants(label):
            omissions.other_classes[label] = None
        members = np.flatnonzero(sketches.records["label"] == place)[: quota.room_for(label)]
        keep[members] = True
        quota.take(label, len(members))
    return sketches if keep.all() else sketches[keep]


def _in_chunks(selected: Iterable[Sketch | SketchSet]) -> Iterator[SketchSet]:
    """Single sketches gathered into sets, which take far less memory."""
    waiting: list[Sketch] = []
    for item in selected:
        if isinstance(item, Sketch):
            waiting.append(item)
        if waiting and (isinstance(item, SketchSet) or len(waiting) == _SKETCHES_PER_CHUNK):
            yield SketchSet.of(waiting)
            waiting = []
        if isinstance(item, SketchSet):
            yield item
    yield SketchSet.of(waiting)
