"""Many drawings as a few flat arrays."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar, overload

import numpy as np

from sketchexplain.common import ragged
from sketchexplain.common.labels import class_numbers
from sketchexplain.sketches.sketch import Sketch

T = TypeVar("T")

# `label`, `source` and `parts` are places in the set's tables. `number` counts from 1 within a source, or is 0.
RECORD = np.dtype(
    [("label", "i4"), ("source", "i4"), ("number", "i4"), ("from_image", "?"), ("traced", "?"), ("parts", "i4")]
)
_NUMBERED_SOURCE = re.compile(r"(.*):([1-9][0-9]{0,8})")
_CANVAS_EDGES = np.array([-1, 1], np.float32)[:, None, None]


@dataclass
class NameTables:
    """The labels, sources and lists of parts that records refer to, each with its place in order of arrival."""

    labels: dict[str | None, int] = field(default_factory=dict)
    sources: dict[str, int] = field(default_factory=dict)
    part_lists: dict[tuple[str, ...] | None, int] = field(default_factory=lambda: {None: 0})

    def record_of(self, sketch: Sketch) -> tuple[int, int, int, bool, bool, int]:
        """A row of `RECORD`. A file's name is kept once, however many of its records there are."""
        numbered = _NUMBERED_SOURCE.fullmatch(sketch.source)
        source, number = (numbered[1], int(numbered[2])) if numbered else (sketch.source, 0)
        return (
            _place(self.labels, sketch.label),
            _place(self.sources, source),
            number,
            sketch.from_image,
            sketch.traced,
            _place(self.part_lists, sketch.parts),
        )

    def records_of(self, sketches: SketchSet) -> np.ndarray:
        """A set's records, referring to these tables in place of its own."""
        records = sketches.records.copy()
        records["label"] = _places(self.labels, sketches.label_names, records["label"])
        records["source"] = _places(self.sources, sketches.source_names, records["source"])
        records["parts"] = _places(self.part_lists, sketches.part_lists, records["parts"])
        return records

    def set_of(self, points: np.ndarray, pen_up: np.ndarray, offsets: np.ndarray, records: np.ndarray) -> SketchSet:
        return SketchSet(points, pen_up, offsets, records, list(self.labels), list(self.sources), list(self.part_lists))


def _place(table: dict[T, int], name: T) -> int:
    return table.setdefault(name, len(table))


def _places(table: dict[T, int], names: Sequence[T], old_places: np.ndarray) -> np.ndarray:
    if len(names) == 1 and len(old_places):
        return np.full(len(old_places), _place(table, names[0]))
    used, inverse = np.unique(old_places, return_inverse=True)
    return np.array([_place(table, names[place]) for place in used], int)[inverse]


@dataclass(frozen=True, eq=False, repr=False)
class SketchSet(Sequence[Sketch]):
    """A sequence of sketches, stored end to end. Make one with `SketchSet.of(sketches)` or `read_set(path)`.

    Sketch `i` owns `points[offsets[i]:offsets[i + 1]]`. `points` is [all points, 2], `pen_up` [all points] and
    `offsets` [sketches + 1]. `records` [sketches] has the columns `label` (a place in `label_names`), `source`,
    `number`, `from_image`, `traced` and `parts` (a place in `part_lists`, where 0 means none).
    """

    points: np.ndarray
    pen_up: np.ndarray
    offsets: np.ndarray
    records: np.ndarray
    label_names: Sequence[str | None]
    source_names: Sequence[str]
    part_lists: Sequence[tuple[str, ...] | None] = (None,)

    @classmethod
    def of(cls, sketches: Iterable[Sketch]) -> SketchSet:
        """The sketches as one set. A set is returned as it is."""
        if isinstance(sketches, SketchSet):
            return sketches
        sketches, tables = list(sketches), NameTables()
        return tables.set_of(
            np.concatenate([np.zeros((0, 2), np.float32), *(sketch.points for sketch in sketches)]),
            np.concatenate([np.zeros(0, bool), *(sketch.pen_up for sketch in sketches)]),
            ragged.offsets_of(np.array([len(sketch.points) for sketch in sketches], int)),
            np.array([tables.record_of(sketch) for sketch in sketches], RECORD),
        )

    @classmethod
    def joined(cls, sets: Iterable[SketchSet]) -> SketchSet:
        """Several sets, one after another."""
        sets, tables = [cls.of([]), *sets], NameTables()
        return tables.set_of(
            np.concatenate([each.points for each in sets]),
            np.concatenate([each.pen_up for each in sets]),
            ragged.offsets_of(np.concatenate([each.point_counts for each in sets])),
            np.concatenate([tables.records_of(each) for each in sets]),
        )

    def label_counts(self) -> dict[str | None, int]:
        """How many sketches have each label, as it is spelt."""
        counts: Counter[str | None] = Counter()
        for label, count in zip(self.label_names, np.bincount(self.records["label"]).tolist(), strict=False):
            counts[label] += count
        return dict(+counts)

    def __len__(self) -> int:
        return len(self.records)

    def __repr__(self) -> str:
        return f"<SketchSet of {len(self):,} sketches>"

    def __iter__(self) -> Iterator[Sketch]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Sketch: ...
    @overload
    def __getitem__(self, index: slice | np.ndarray) -> SketchSet: ...
    def __getitem__(self, index: int | slice | np.ndarray) -> Sketch | SketchSet:
        """One sketch by number, or a new set by slice, mask or array of numbers."""
        if isinstance(index, int | np.integer):
            label, source, number, from_image, traced, parts = self.records[index].item()
            span = slice(self.offsets[:-1][index], self.offsets[1:][index])
            name = f"{self.source_names[source]}:{number}" if number else self.source_names[source]
            points, pen_up = self.points[span], self.pen_up[span]
            return Sketch(points, pen_up, self.label_names[label], name, from_image, traced, self.part_lists[parts])
        starts = self.offsets[:-1][index]
        counts = self.offsets[1:][index] - starts
        taken = ragged.ranges(starts, counts)
        return replace(
            self,
            points=np.asarray(self.points.take(taken, axis=0)),
            pen_up=np.asarray(self.pen_up[taken]),
            offsets=ragged.offsets_of(counts),
            records=np.asarray(self.records[index]),
        )

    def batches(self, size: int) -> Iterator[SketchSet]:
        """The sketches in order, `size` at a time."""
        return (self[start : start + size] for start in range(0, len(self), size))

    @property
    def point_counts(self) -> np.ndarray:
        """The number of points in each sketch: [sketches]."""
        return np.diff(self.offsets)

    @cached_property
    def stroke_ends(self) -> np.ndarray:
        """The index of each stroke's last point: [strokes]. Here each pixel of an image counts as a stroke."""
        return np.flatnonzero(self.pen_up)

    @cached_property
    def stroke_lengths(self) -> np.ndarray:
        """The number of points in every stroke of every sketch: [strokes]."""
        return np.diff(self.stroke_ends, prepend=-1)

    @cached_property
    def stroke_firsts(self) -> np.ndarray:
        """The index of each stroke's first point: [strokes]."""
        return self.stroke_ends - self.stroke_lengths + 1

    @cached_property
    def stroke_counts(self) -> np.ndarray:
        """The number of strokes in each sketch: [sketches]."""
        return np.diff(np.searchsorted(self.stroke_ends, self.offsets))

    @property
    def locations(self) -> np.ndarray:
        """The first point of every stroke of every sketch: [strokes, 2]."""
        return self.points[self.stroke_firsts]

    @property
    def shapes(self) -> np.ndarray:
        """Every point, relative to the first of its stroke: [points, 2]."""
        return self.points - np.repeat(self.locations, self.stroke_lengths, axis=0)

    @cached_property
    def shape_boxes(self) -> np.ndarray:
        """The least and the greatest corner of each stroke's shape: [2, strokes, 2]."""
        shapes, firsts = self.shapes, self.stroke_firsts
        return np.stack([np.minimum.reduceat(shapes, firsts), np.maximum.reduceat(shapes, firsts)])

    @property
    def on_canvas_bounds(self) -> np.ndarray:
        """The least and the greatest location at which all of each stroke is on the canvas: [2, strokes, 2]."""
        return _CANVAS_EDGES - self.shape_boxes

    @property
    def in_sight_bounds(self) -> np.ndarray:
        """The same, for some of the stroke's box."""
        return _CANVAS_EDGES - self.shape_boxes[::-1]

    def moved_to(self, locations: np.ndarray) -> SketchSet:
        """The same shapes at other `locations` [strokes, 2]."""
        return replace(self, points=self.shapes + np.repeat(locations.astype(np.float32), self.stroke_lengths, axis=0))

    def keeping(self, strokes: np.ndarray) -> SketchSet:
        """Only the strokes where the mask [strokes] is true, where they are. A sketch that loses any has no `parts`."""
        kept = np.repeat(strokes, self.stroke_lengths)
        offsets = ragged.offsets_of(kept.astype(int))[self.offsets]
        return replace(self, points=self.points[kept], pen_up=self.pen_up[kept], offsets=offsets)

    def class_numbers(self, classes: Sequence[str]) -> np.ndarray:
        """Each sketch's place in `classes`, or -1 where its label is not among them: [sketches]."""
        return np.array(class_numbers(self.label_names, classes), np.int64)[self.records["label"]]

    def fingerprints(self) -> np.ndarray:
        """A 64-bit hash of each sketch's points, [sketches]. Only exact copies share one."""
        hashes = [np.zeros(0, np.uint64)]
        for batch in self.batches(20_000):
            places = ragged.ranges(1, batch.point_counts).astype(np.uint64)
            mixed = (batch.points.view(np.uint64)[:, 0] + places) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            hashes.append(np.add.reduceat(mixed, batch.offsets[:-1]))
        return np.concatenate(hashes)
