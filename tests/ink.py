"""Comparing the ink of two sketches, however it is cut into strokes."""

import numpy as np
from scipy.spatial import KDTree


def ink_points(sketch):
    if sketch.from_image:
        return sketch.points
    between = [np.concatenate(np.linspace(s[:-1], s[1:], 60)) for s in sketch.strokes if len(s) > 1]
    return np.concatenate([sketch.points, *between])


def ink_distance(one, other):
    """The farthest that any ink of either lies from the other's, on a canvas where drawings are 1.48 across."""
    one, other = ink_points(one), ink_points(other)
    return max(KDTree(one).query(other)[0].max(), KDTree(other).query(one)[0].max())
