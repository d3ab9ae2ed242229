"""A line of ink on its way to becoming a stroke."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Line:
    """`points` is [points, 2] on the page, `colour` is as it shows on the paper, and `shape` numbers its element."""

    points: np.ndarray
    colour: tuple[float, ...]
    pen_width: float
    shape: int
    is_fill: bool = False

    @cached_property
    def travelled(self) -> np.ndarray:
        """The distance along the line to each point."""
        return np.hypot(*np.diff(self.points, axis=0, prepend=self.points[:1]).T).cumsum()

    @property
    def length(self) -> float:
        return float(self.travelled[-1])

    @cached_property
    def extent(self) -> float:
        return float(max(self.points.max(axis=0) - self.points.min(axis=0)))

    @property
    def area(self) -> float:
        x, y = (self.points - self.points[0]).T
        return abs(float(x[:-1] @ y[1:] - x[1:] @ y[:-1])) / 2

    def at(self, distances: np.ndarray) -> np.ndarray:
        """The points [distances, 2] that lie so far along the line."""
        return np.column_stack([np.interp(distances, self.travelled, axis) for axis in self.points.T])

    def steps(self, spacing: float) -> np.ndarray:
        """Distances along the line, from end to end, at most `spacing` apart."""
        return np.linspace(0, self.length, int(self.length / spacing) + 2)


def points_of(lines: list[Line]) -> np.ndarray:
    return np.concatenate([line.points for line in lines])


def size_of(lines: list[Line]) -> float:
    """The longer side of the box around the lines, or 1 if they are a single point."""
    return float(np.ptp(points_of(lines), axis=0).max()) or 1.0


def total_length(lines: list[Line]) -> float:
    return sum(line.length for line in lines)
