"""The connected pieces of a picture's ink."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Marks:
    """The connected pieces of ink. Each array has a row per mark, but for the last two, which have one per pixel."""

    low: np.ndarray  # [marks, 2]: the top left corner of each mark's box, as (row, column)
    high: np.ndarray
    areas: np.ndarray
    pixels: np.ndarray  # flat indices into the picture
    owners: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray, widest_break: int = 0) -> "Marks":
        """Pieces that are up to `widest_break` pixels apart are one mark."""
        from scipy import ndimage

        labels, count = ndimage.label(
            ndimage.maximum_filter(mask, widest_break + 1) if widest_break else mask, np.ones((3, 3))
        )
        pixels = np.flatnonzero(mask)
        owners = labels.take(pixels) - 1
        boxes = ndimage.find_objects(labels * mask if widest_break else labels)
        low = np.array([(rows.start, columns.start) for rows, columns in boxes]).reshape(count, 2)
        high = np.array([(rows.stop, columns.stop) for rows, columns in boxes]).reshape(count, 2)
        return cls(low, high, np.bincount(owners, minlength=count), pixels, owners)

    @property
    def extents(self) -> np.ndarray:
        return (self.high - self.low).max(axis=1)

    def mean(self, picture: np.ndarray) -> np.ndarray:
        """Each mark's mean of a picture's values."""
        return np.bincount(self.owners, picture.take(self.pixels), len(self.areas)) / self.areas

    def peak(self, picture: np.ndarray) -> np.ndarray:
        peaks = np.zeros(len(self.areas), picture.dtype)
        np.maximum.at(peaks, self.owners, picture.take(self.pixels))
        return peaks

    def size_of(self, chosen: np.ndarray) -> float:
        """The longer side of the box around the chosen marks."""
        return (self.high[chosen].max(axis=0) - self.low[chosen].min(axis=0)).max()

    def within(self, chosen: np.ndarray) -> np.ndarray:
        """The marks that lie in the box around the chosen ones, or jut out of it by very little."""
        margin = 0.03 * self.size_of(chosen)
        low, high = self.low[chosen].min(axis=0) - margin, self.high[chosen].max(axis=0) + margin
        return ((self.low >= low) & (self.high <= high)).all(axis=1)

    def near(self, chosen: np.ndarray, candidates: np.ndarray, gap: float) -> np.ndarray:
        """The chosen marks, and the candidates that they reach in steps of at most `gap`, like a dotted line."""
        reached = chosen.copy()
        low, high = self.low[chosen].min(axis=0, keepdims=True), self.high[chosen].max(axis=0, keepdims=True)
        while len(low):
            waiting = np.flatnonzero(candidates & ~reached)
            apart = np.maximum(self.low[waiting, None] - high, low - self.high[waiting, None]).clip(min=0)
            arrived = waiting[(np.linalg.norm(apart, axis=2) <= gap).any(axis=1)]
            reached[arrived] = True
            low, high = self.low[arrived], self.high[arrived]
        return reached
