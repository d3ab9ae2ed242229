"""The middle lines of a picture as a graph: branches that run between ends and junctions."""

from itertools import pairwise

import numpy as np

# The four sides, then the four corners, as (dx, dy).
_SIDES = ((1, 0), (0, 1), (-1, 0), (0, -1))
_CORNERS = ((1, 1), (-1, 1), (-1, -1), (1, -1))
_FINEST_GRID = 1024

Pixel = tuple[int, int]


def pixels_of(points: np.ndarray) -> list[Pixel]:
    """The (x, y) pixels that a picture's points [points, 2] stood on before they were put on the canvas."""
    from scipy.spatial import KDTree

    points = np.unique(points.astype(float), axis=0)
    points -= points.min(axis=0)
    if len(points) == 1:
        return [(0, 0)]
    gaps = KDTree(points).query(points, k=2, p=np.inf)[0][:, 1]
    # A mean, because the points may have been rounded on their way here.
    pitch = gaps[gaps < 1.5 * gaps.min()].mean()
    pixels_across = min(round(points.max() / pitch), _FINEST_GRID)
    grid = np.unique(np.rint(points * pixels_across / points.max()).astype(int), axis=0)
    return [(x, y) for x, y in grid.tolist()]


def branches_of(pixels: list[Pixel]) -> list[list[Pixel]]:
    """Runs of touching pixels, cut at every junction. A ring ends where it starts, and a lone pixel is a run."""
    neighbours = _neighbours(pixels)
    walked: set[tuple[Pixel, Pixel]] = set()
    branches = [[pixel] for pixel in pixels if not neighbours[pixel]]
    # Ends and junctions come first, so only rings are left for the others.
    for start in sorted(pixels, key=lambda pixel: len(neighbours[pixel]) == 2):
        for second in neighbours[start]:
            if (start, second) in walked:
                continue
            branch = [start, second]
            while len(neighbours[branch[-1]]) == 2 and branch[-1] != start:
                one, other = neighbours[branch[-1]]
                branch.append(other if one == branch[-2] else one)
            walked.update(pairwise(branch), pairwise(branch[::-1]))
            branches.append(branch)
    return branches


def _neighbours(pixels: list[Pixel]) -> dict[Pixel, list[Pixel]]:
    """A corner counts only where no side leads there too; otherwise every staircase would be a row of junctions."""
    ink = set(pixels)
    return {
        (x, y): [(x + dx, y + dy) for dx, dy in _SIDES if (x + dx, y + dy) in ink]
        + [
            (x + dx, y + dy)
            for dx, dy in _CORNERS
            if (x + dx, y + dy) in ink and (x + dx, y) not in ink and (x, y + dy) not in ink
        ]
        for x, y in pixels
    }
