"""Which subsets of a sketch's pieces to show the model, and how its answers become Shapley values.

Shapley values are the slopes of the best weighted linear fit to the worth of all subsets (Lundberg and Lee, 2017).
A fit to some of the subsets estimates them, and needs about half the passes that averaging random orders needs for the
same error. Every size of subset is sampled alike, and each subset comes with its complement (Musco and Witter, 2025).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from math import comb

import numpy as np

# With fewer subsets of each size, the fit would have hardly more equations than unknowns.
FEWEST_OF_A_SIZE = 4
# The fit also gets these powers of a subset's size. They take up the trend from blank paper to the whole sketch.
_TREND_POWERS = np.array([1, 3, 5])


@dataclass(frozen=True)
class Subsets:
    """Masks over `piece_count` pieces. `by_size[i]` is [subsets, pieces] and keeps `i + 1` of them, up to half."""

    piece_count: int
    by_size: tuple[np.ndarray, ...]

    @classmethod
    def sampled(cls, piece_count: int, per_size: int, rng: np.random.Generator) -> Subsets:
        """About `per_size` subsets of each size, which cost as many passes as that many random orders."""
        per_size = max(per_size, FEWEST_OF_A_SIZE)
        by_size = []
        for size in range(1, piece_count // 2 + 1):
            # The complements of the middle size are of that size too.
            wanted = (per_size + 1) // 2 if 2 * size == piece_count else per_size
            if comb(piece_count, size) <= wanted:
                by_size.append(_all_of_size(piece_count, size))
            else:
                by_size.append(_some_of_size(piece_count, size, wanted, rng))
        return cls(piece_count, tuple(by_size))

    @classmethod
    def every(cls, piece_count: int) -> Subsets:
        """All of them, which gives the exact values."""
        return cls(piece_count, tuple(_all_of_size(piece_count, size) for size in range(1, piece_count // 2 + 1)))

    @property
    def kept(self) -> np.ndarray:
        """[rows, pieces], what the model must be shown: nothing, the small subsets, everything, their complements."""
        small = np.concatenate([np.zeros((1, self.piece_count), bool), *self.by_size])
        return np.concatenate([small, ~small])

    def shapley_values(self, worth: np.ndarray) -> np.ndarray:
        """[pieces], from the `worth` [rows] of each row of `kept`. They add up to the gain from none to all."""
        count = self.piece_count
        of_small, of_complements = np.split(worth.astype(float), 2)
        advantages = (of_small - of_complements) / 2
        unknown_count = count + len(_TREND_POWERS)
        gram, moments = np.zeros((unknown_count, unknown_count)), np.zeros(unknown_count)
        start = 1
        for size, masks in enumerate(self.by_size, 1):
            trend = np.tile((2 * size / count - 1) ** _TREND_POWERS, (len(masks), 1))
            rows = np.hstack([masks - size / count, trend])
            sizes_covered = 1 if 2 * size == count else 2
            weight = sizes_covered / (size * (count - size) * len(masks))
            gram += weight * rows.T @ rows
            moments += weight * rows.T @ advantages[start : start + len(masks)]
            start += len(masks)
        slopes = np.linalg.lstsq(gram, moments, rcond=1e-10)[0][:count]
        return slopes - slopes.mean() + (of_complements[0] - of_small[0]) / count


def outputs(worth: np.ndarray) -> dict[str, float]:
    """The JSON keys for the two ends, from the `worth` of each row of `Subsets.kept`."""
    return {"full_output": float(worth[len(worth) // 2]), "empty_output": float(worth[0])}


@lru_cache(maxsize=64)
def _all_of_size(piece_count: int, size: int) -> np.ndarray:
    members = np.array(list(combinations(range(piece_count), size)))
    if 2 * size == piece_count:
        members = members[members[:, 0] == 0]  # the others are the complements of these
    masks = np.zeros((len(members), piece_count), bool)
    np.put_along_axis(masks, members, True, axis=1)
    return masks


def _some_of_size(piece_count: int, size: int, wanted: int, rng: np.random.Generator) -> np.ndarray:
    """Each random order of the pieces is dealt into as many subsets as it fills, so that all pieces take part alike."""
    per_order = piece_count // size if 2 * size < piece_count else 1
    order_count = -(-wanted // per_order)
    ranks = rng.permuted(np.tile(np.arange(piece_count), (order_count, 1)), axis=1)
    masks = ranks[:, None] // size == np.arange(per_order)[:, None]
    return masks.reshape(-1, piece_count)[:wanted]
