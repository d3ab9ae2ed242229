"""The pieces of sketches that might be marks, and the distances between their shapes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import sketchexplain as sx

LONGEST_RUN = 6  # strokes in a piece
_STROKES_AT_EACH_END = 15  # of a sketch with more, only the first and the last are taken apart
_POINTS = 10  # along each stroke, to compare shapes
_SMALLEST_RADIUS = 0.03  # below this, a piece is a dot whose shape means nothing
_SIZE_WEIGHT = 0.3  # a piece twice as large as another is 0.3 * ln 2 away from it
_THINNEST = 0.012  # a piece whose points stray less than this from one line is a dash or a dot


@dataclass(frozen=True)
class Shapes:
    """Pieces with the same number of strokes. Points are complex numbers, so that a turn is a multiplication."""

    outlines: np.ndarray  # [pieces, points], about the piece's centre, and of norm 1 unless it is a dot
    sizes: np.ndarray  # [pieces]
    centres: np.ndarray  # [pieces]

    def distances(self, others: Shapes, placed: bool, rows: slice = slice(None)) -> np.ndarray:
        """[pieces, others]. If `placed`, angle and place count; if not, each pair is turned to fit best."""
        products = self.outlines[rows] @ others.outlines.conj().T
        squares = (np.abs(self.outlines[rows]) ** 2).sum(1)[:, None] + (np.abs(others.outlines) ** 2).sum(1)
        squares += (self.sizes[rows, None] - others.sizes) ** 2
        if placed:
            squares += np.abs(self.centres[rows, None] - others.centres) ** 2 - 2 * products.real
        else:
            squares -= 2 * np.abs(products)
        return np.sqrt(squares.clip(min=0))


@dataclass(frozen=True)
class Pieces:
    """Runs of consecutive strokes. Piece `i` is `length[i]` strokes of sketch `owner[i]`, from stroke `first[i]` on.

    `extent` is the longer side of its box and `ink_share` its ink, both as shares of its sketch's. `is_plain` marks
    dashes and dots. Pieces are in order of length, and `shapes[n]` describes those of n strokes.
    """

    sketches: sx.SketchSet
    owner: np.ndarray
    first: np.ndarray
    start: np.ndarray  # as `first`, but counted through all the sketches
    length: np.ndarray
    extent: np.ndarray
    ink_share: np.ndarray
    is_plain: np.ndarray
    shapes: dict[int, Shapes]

    @classmethod
    def of(cls, sketches: sx.SketchSet) -> Pieces:
        counts = sketches.stroke_counts
        owner = np.repeat(np.arange(len(sketches)), counts)
        number = np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)
        remaining = counts[owner] - number
        near_an_end = np.minimum(number, remaining - 1) < _STROKES_AT_EACH_END
        outlines = sx.resample(sketches.points, sketches.stroke_lengths, _POINTS)
        ink = np.linalg.norm(np.diff(outlines, axis=1), axis=2).sum(1)
        ink_share = ink / np.maximum(np.bincount(owner, ink)[owner], 1e-9)

        starts, extents, shares, thicknesses, shapes = [], [], [], [], {}
        for length in range(1, LONGEST_RUN + 1):
            fitting = np.flatnonzero(near_an_end & (remaining >= length) & (counts[owner] > length))
            strokes = fitting[:, None] + np.arange(length)
            points = outlines[strokes].reshape(len(fitting), length * _POINTS, 2)
            starts.append(fitting)
            extents.append(np.ptp(points, axis=1).max(1) / sx.DRAWING_SIZE)
            shares.append(ink_share[strokes].sum(1))
            thicknesses.append(_thickness(points))
            shapes[length] = _described(points)
        start = np.concatenate(starts)
        return cls(
            sketches=sketches,
            owner=owner[start],
            first=number[start],
            start=start,
            length=np.repeat(list(shapes), list(map(len, starts))),
            extent=np.concatenate(extents),
            ink_share=np.concatenate(shares),
            is_plain=np.concatenate(thicknesses) < _THINNEST,
            shapes=shapes,
        )

    def __len__(self) -> int:
        return len(self.owner)

    def sketch_of(self, piece: int) -> sx.Sketch:
        return self.sketches[int(self.owner[piece])]

    def stroke_numbers(self, piece: int) -> range:
        return range(self.first[piece], self.first[piece] + self.length[piece])

    def span(self, piece: int) -> slice:
        """Its strokes, among those of all the sketches."""
        return slice(self.start[piece], self.start[piece] + self.length[piece])

    def no_strokes(self) -> np.ndarray:
        """An empty mask [strokes] over all the sketches."""
        return np.zeros(len(self.sketches.stroke_lengths), bool)

    def strokes_in(self, mask: np.ndarray) -> np.ndarray:
        """For each piece, how many of its strokes are set in such a mask."""
        before = np.concatenate([[0], np.cumsum(mask)])
        return before[self.start + self.length] - before[self.start]

    def distances_to(self, piece: int, others: Pieces, placed: bool) -> np.ndarray:
        """From one of these pieces to each of `others`. One with another number of strokes is infinitely far."""
        length = self.length[piece]
        row = piece - int(np.searchsorted(self.length, length))
        distances = np.full(len(others), np.inf)
        distances[others.length == length] = self.shapes[length].distances(
            others.shapes[length], placed, slice(row, row + 1)
        )[0]
        return distances

    def neighbour_distances(self, others: Pieces, rank: int, placed: bool) -> np.ndarray:
        """From each piece to its `rank`-th nearest among `others`, not counting those of its own sketch: [pieces]."""
        found = []
        for length, shapes in self.shapes.items():
            distances = shapes.distances(others.shapes[length], placed)
            if others is self:
                owners = self.owner[self.length == length]
                distances[owners[:, None] == owners] = np.inf
            if distances.shape[1] < rank:
                found.append(np.full(len(distances), np.inf))
            else:
                found.append(np.partition(distances, rank - 1, axis=1)[:, rank - 1])
        return np.concatenate(found)


def _thickness(points: np.ndarray) -> np.ndarray:
    """For [pieces, points, 2], the root mean square distance of the points from the line that fits them best."""
    about = points - points.mean(1, keepdims=True)
    return np.sqrt(np.linalg.eigvalsh(about.transpose(0, 2, 1) @ about / points.shape[1])[:, 0].clip(min=0))


def _described(points: np.ndarray) -> Shapes:
    """From [pieces, points, 2]."""
    path = points[..., 0] + 1j * points[..., 1]
    centres = path.mean(1)
    about = path - centres[:, None]
    radii = np.sqrt((np.abs(about) ** 2).mean(1)).clip(min=_SMALLEST_RADIUS)
    outlines = about / radii[:, None] / np.sqrt(path.shape[1])
    return Shapes(outlines.astype(np.complex64), _SIZE_WEIGHT * np.log(radii), centres)
