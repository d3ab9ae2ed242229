"""Many drawings as a few flat arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, overload

import numpy as np

from sketchexplain.common import ragged
from sketchexplain.common.labels import class_numbers
from sketchexplain.sketches.sketch import Sketch

# `label` and `source` index the set's lists of names. `number` counts from 1 within a source, or is 0.
RECORD = np.dtype([("label", "i4"), ("source", "i4"), ("number", "i4"), ("from_image", "?")])
_CANVAS_EDGES = np.array([-1, 1], np.float32)[:, None, None]


@dataclass(frozen=True, eq=False, repr=False)
class SketchSet(Sequence[Sketch]):
    """A sequence of sketches. Sketch `i` owns `points[offsets[i]:offsets[i + 1]]`."""

    points: np.ndarray
    pen_up: np.ndarray
    offsets: np.ndarray
    records: np.ndarray
    label_names: Sequence[str | None]
    source_names: Sequence[str]

    @classmethod
    def of(cls, sketches: Iterable[Sketch]) -> SketchSet:
        if isinstance(sketches, SketchSet):
            return sketches
        sketches = list(sketches)
        labels = {label: place for place, label in enumerate(dict.fromkeys(s.label for s in sketches))}
        return cls(
            np.concatenate([np.zeros((0, 2), np.float32), *(s.points for s in sketches)]),
            np.concatenate([np.zeros(0, bool), *(s.pen_up for s in sketches)]),
            ragged.offsets_of(np.array([len(s.points) for s in sketches], int)),
            np.array([(labels[s.label], i, 0, s.from_image) for i, s in enumerate(sketches)], RECORD),
            list(labels),
            [s.source for s in sketches],
        )

    @classmethod
    def joined(cls, sets: Iterable[SketchSet]) -> SketchSet:
        sets = [cls.of([]), *sets]
        labels: dict[str | None, int] = {}
        sources: dict[str, int] = {}
        records = np.concatenate([part.renumbered(labels, sources) for part in sets])
        return cls(
            np.concatenate([part.points for part in sets]),
            np.concatenate([part.pen_up for part in sets]),
            ragged.offsets_of(np.concatenate([part.point_counts for part in sets])),
            records,
            list(labels),
            list(sources),
        )

    def renumbered(self, labels: dict[str | None, int], sources: dict[str, int]) -> np.ndarray:
        """The records, indexing two shared tables of names, which grow as needed."""
        records = self.records.copy()
        tables: list[tuple[str, Sequence[Any], dict[Any, int]]]
        tables = [("label", self.label_names, labels), ("source", self.source_names, sources)]
        for column, names, table in tables:
            used, inverse = np.unique(records[column], return_inverse=True)
            records[column] = np.array([table.setdefault(names[i], len(table)) for i in used], int)[inverse]
        return records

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
            label, source, number, from_image = self.records[index].item()
            span = slice(self.offsets[:-1][index], self.offsets[1:][index])
            name = f"{self.source_names[source]}:{number}" if number else self.source_names[source]
            return Sketch(self.points[span], self.pen_up[span], self.label_names[label], name, from_image)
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
        return (self[start : start + size] for start in range(0, len(self), size))

    @property
    def point_counts(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def stroke_ends(self) -> np.ndarray:
        """The index of each stroke's last point. Here each pixel of an image counts as a stroke."""
        return np.flatnonzero(self.pen_up)

    @cached_property
    def stroke_lengths(self) -> np.ndarray:
        return np.diff(self.stroke_ends, prepend=-1)

    @cached_property
    def stroke_firsts(self) -> np.ndarray:
        return self.stroke_ends - self.stroke_lengths + 1

    @cached_property
    def stroke_counts(self) -> np.ndarray:
        return np.diff(np.searchsorted(self.stroke_ends, self.offsets))

    @property
    def locations(self) -> np.ndarray:
        """The first point of every stroke of every sketch: [strokes, 2]."""
        return self.points[self.stroke_firsts]

    @property
    def shapes(self) -> np.ndarray:
        """Every point, relative to the first of its stroke."""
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
        """Only the strokes where the mask is true, where they are."""
        kept = np.repeat(strokes, self.stroke_lengths)
        offsets = ragged.offsets_of(kept.astype(int))[self.offsets]
        return replace(self, points=self.points[kept], pen_up=self.pen_up[kept], offsets=offsets)

    def class_numbers(self, classes: Sequence[str]) -> np.ndarray:
        """Each sketch's place in `classes`, or -1 where its label is not among them."""
        return np.array(class_numbers(self.label_names, classes), np.int64)[self.records["label"]]

    def fingerprints(self) -> np.ndarray:
        """A 64-bit hash of each sketch's points, to find the same drawing in two places."""
        hashes = [np.zeros(0, np.uint64)]
        for batch in self.batches(20_000):
            places = ragged.ranges(1, batch.point_counts).astype(np.uint64)
            mixed = (batch.points.view(np.uint64)[:, 0] + places) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            hashes.append(np.add.reduceat(mixed, batch.offsets[:-1]))
        return np.concatenate(hashes)
