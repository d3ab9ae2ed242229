"""Which pieces a class repeats, and other classes do not. This looks only at the data, never at the model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sketchexplain_plugins.audit.pasting import Mark
from sketchexplain_plugins.audit.pieces import Pieces

STAMP_VARIETY = 0.3  # a piece that varies less than this is a stamp
_ROUNDING = 0.02  # exact copies lie this far apart once their coordinates have been rounded
_UNRELATED = 0.7  # shapes as far apart as this have nothing in common
_ROUGHLY_ALIKE = 0.6  # shapes as near as this are reported as one mark
_LARGE_STAMP_VARIETY = 0.1  # people draw long lines and outlines much alike, so a large stamp must be nearly exact


@dataclass(frozen=True)
class Repeats:
    """`variety` [pieces] is the distance from a piece to its like in its `own` class, over that in `other` classes.

    It is near 0 for a stamp, and about 1 for an ordinary stroke. Pieces are compared twice: by their shape at any
    angle, and as they lie on the canvas. `placed` is true where the second gave the lower variety. Within `reach`,
    another piece counts as the same mark.
    """

    own: Pieces
    other: Pieces
    variety: np.ndarray
    placed: np.ndarray
    reach: np.ndarray

    @classmethod
    def of(cls, own: Pieces, other: Pieces) -> Repeats:
        rank = int(np.clip(len(own.sketches) // 25, 2, 4))  # a repeat takes three sketches, or five of many
        near, far = (
            np.stack([own.neighbour_distances(among, rank, placed) for placed in (False, True)]) + _ROUNDING
            for among in (own, other)
        )
        far = far.clip(max=_UNRELATED)
        variety = near / far
        variety[0, own.is_plain] = np.inf  # all dashes are alike, so only its place can make one a mark
        better = variety.argmin(0), np.arange(len(own))
        return cls(own, other, variety[better], better[0] == 1, 0.6 * far[better])

    @property
    def is_small(self) -> np.ndarray:
        """A mask [pieces] of those that are too small to be the drawing itself."""
        own = self.own
        return (own.extent <= 0.25) | ((own.extent <= 0.45) & (own.ink_share <= 0.3))

    def mark(self, piece: int) -> Mark:
        return Mark.lifted(self.own.sketch_of(piece), self.own.stroke_numbers(piece))

    def stamps(self) -> list[int]:
        """The pieces that are repeated nearly exactly, the most exact first."""
        own, small = self.own, self.is_small
        repeated = self.variety <= STAMP_VARIETY
        # A small stamp should be taken whole, and a large one without the ordinary strokes drawn next to it.
        longest_first = self.variety * 0.75 ** (own.length - 1)
        shortest_first = self.variety * 1.5 ** (own.length - 1)
        in_small = own.no_strokes()
        stamps = self._without_overlap(repeated & small, longest_first, in_small)
        # Small stamps that always come together, such as a tick in each corner, may work only together.
        is_group = repeated & ~small & (own.strokes_in(in_small) == own.length)
        stamps += self._without_overlap(is_group, longest_first, own.no_strokes())
        is_large = repeated & ~small & (own.strokes_in(in_small) == 0)
        large = self._without_overlap(is_large, shortest_first, own.no_strokes())
        stamps += filter(self._is_large_stamp, large)
        return sorted(stamps, key=lambda piece: longest_first[piece])

    def _without_overlap(self, among: np.ndarray, ranking: np.ndarray, taken: np.ndarray) -> list[int]:
        """Chooses pieces from the mask `among`, lowest `ranking` first, and sets their strokes in `taken`."""
        chosen, pieces = [], np.flatnonzero(among)
        for piece in pieces[np.argsort(ranking[pieces], kind="stable")].tolist():
            if not taken[self.own.span(piece)].any():
                taken[self.own.span(piece)] = True
                chosen.append(piece)
        return chosen

    def _is_large_stamp(self, piece: int) -> bool:
        mark, ink_share = self.mark(piece), self.own.ink_share[piece]
        if mark.drawing_extent < 0.6 or ink_share > 0.6:
            return False  # without it, no drawing is left
        return bool(self.variety[piece] <= _LARGE_STAMP_VARIETY or (mark.lies_apart and ink_share <= 0.3))

    def nearest(self, piece: int) -> tuple[np.ndarray, np.ndarray]:
        """The piece most like this one in each sketch of its class, nearest first, and their distances."""
        distances = self.own.distances_to(piece, self.own, self.placed[piece])
        distances[piece] = -1
        ranked = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
        ranked = ranked[np.sort(np.unique(self.own.owner[ranked], return_index=True)[1])]
        return ranked, distances[ranked]

    def carriers(self, piece: int, among: Pieces) -> int:
        """How many sketches of `among` have this mark."""
        alike = self.own.distances_to(piece, among, self.placed[piece]) <= self.reach[piece]
        return len(np.unique(among.owner[alike]))

    def strokes_like(self, piece: int) -> np.ndarray:
        """A mask [strokes], over the class's sketches, of those in pieces that are roughly this one, at any angle."""
        strokes = self.own.no_strokes()
        for each in np.flatnonzero(self.own.distances_to(piece, self.own, placed=False) <= _ROUGHLY_ALIKE).tolist():
            strokes[self.own.span(each)] = True
        return strokes
