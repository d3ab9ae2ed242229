"""Finding the same drawing in two places, though its format, scale or simplification differs.

A drawing is described by a few numbers that such changes hardly move. The cell of a grid in which they lie is hashed to
the drawing's key. A copy may fall just over a cell's edge, so a search also tries the cells that are within reach.

Different people draw the same straight line to within a pixel. So where several drawings of a set lie close together,
they get their keys from a finer grid. On the finest, only a drawing with the very same points is a copy.

Model folders store these keys. A change to the numbers, the grids or the hash needs a new model format version.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sketchexplain.common import ragged
from sketchexplain.sketches.outline import Outlines, outlines_of
from sketchexplain.sketches.sketchset import SketchSet

KEY_BITS = 44  # among a million keys, about one search in 200,000 meets another drawing's by accident


@dataclass(frozen=True)
class _Grid:
    """Cells of side `cell`, in which a copy's numbers are sought up to a distance of `reach`.

    The grid suits a drawing that has fewer than `_CROWD` others within a distance of `room`.
    """

    number: int
    cell: float
    reach: float
    room: float


_GRIDS = [
    _Grid(1, cell=2.8, reach=0.6, room=7.0),
    _Grid(2, cell=0.6, reach=0.2, room=1.0),
    _Grid(3, cell=0.05, reach=0.003, room=0.0),
]
_CROWD = 3  # more than a drawing's own copies in other formats


def keys_of(*sets: SketchSet) -> np.ndarray:
    """The key of each sketch of the sets, end to end: [sketches] of uint64."""
    by_stroke_count: dict[int, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
    for first_row, sketches in zip(ragged.offsets_of(np.array(list(map(len, sets)))), sets, strict=False):
        for batch in outlines_of(sketches):
            for count in np.unique(batch.stroke_counts).tolist():
                alike = batch.stroke_counts == count
                by_stroke_count[count].append((first_row + batch.rows[alike], batch.numbers[alike]))
    keys = np.zeros(sum(map(len, sets)), np.uint64)
    while by_stroke_count:
        count, parts = by_stroke_count.popitem()
        rows, numbers = map(np.concatenate, zip(*parts, strict=True))
        keys[rows] = _own_keys(Outlines(rows, numbers, np.full(len(rows), count)))
    return keys


def found_among(sketches: SketchSet, keys: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """A mask [sketches] of those that are, or are a copy of, a drawing whose key is in the sorted array `keys`.

    If `rows` are given, only those sketches are sought.
    """
    found = np.zeros(len(sketches), bool)
    for matched, _ in _matches(sketches, keys, rows):
        found[matched] = True
    return found


def copies_in(sketches: SketchSet, others: SketchSet) -> np.ndarray:
    """A mask [sketches] of those that have a copy among `others`."""
    return found_among(sketches, np.sort(keys_of(others, sketches)[: len(others)]))


def copy_groups(sketches: SketchSet, keys: np.ndarray | None = None) -> np.ndarray:
    """A number for each sketch, from 0, which it shares with its copies. Give their `keys` if they are at hand."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    distinct, own_place = np.unique(keys_of(sketches) if keys is None else keys, return_inverse=True)
    links = [np.zeros((2, 0), int)]
    for rows, places in _matches(sketches, distinct):
        links.append(np.stack([own_place[rows], places])[:, own_place[rows] != places])
    starts, ends = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(starts), bool), (starts, ends)), shape=(len(distinct), len(distinct)))
    return connected_components(graph, directed=False)[1][own_place]


def _own_keys(outlines: Outlines) -> np.ndarray:
    """Each drawing's key on the coarsest grid that suits it."""
    keys = _keys_near(outlines, _GRIDS[-1], reach=0)[1]
    _, firsts, first_of = np.unique(keys, return_index=True, return_inverse=True)
    room = _distances_to_a_crowd(outlines.numbers[firsts])[first_of]
    for grid in reversed(_GRIDS[:-1]):
        keys = np.where(room >= grid.room, _keys_near(outlines, grid, reach=0)[1], keys)
    return keys


def _distances_to_a_crowd(numbers: np.ndarray) -> np.ndarray:
    """How far each row is from its `_CROWD`th neighbour, or infinity where that is too far to matter."""
    from scipy.spatial import KDTree

    # Asking in the tree's own order, and allowing it to overlook a few neighbours (`eps`), is ten times quicker.
    tree, with_itself = KDTree(numbers, leafsize=32, balanced_tree=False), 1 + _CROWD
    found, _ = tree.query(numbers[tree.indices], [with_itself], eps=1, distance_upper_bound=_GRIDS[0].room)
    distances = np.zeros(len(numbers))
    distances[tree.indices] = found[:, 0]
    return distances


def _matches(
    sketches: SketchSet, keys: np.ndarray, rows: np.ndarray | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batch by batch, rows of `sketches` and the places in `keys` that they match."""
    if not len(keys):
        return
    # A table of the keys' leading bits rules out most tries, far more quickly than a search could.
    bits = min(24, len(keys).bit_length() + 6)
    leading, may_exist = np.uint64(KEY_BITS - bits), np.zeros(2**bits, bool)
    may_exist[(keys >> leading) % len(may_exist)] = True
    for batch in outlines_of(sketches, rows):
        for grid in _GRIDS:
            owners, tried = _keys_near(batch, grid, grid.reach)
            likely = np.flatnonzero(may_exist[(tried >> leading).view(np.int64)])
            places = np.searchsorted(keys, tried[likely]) % len(keys)
            hit = keys[places] == tried[likely]
            yield batch.rows[owners[likely[hit]]], places[hit]


def _keys_near(outlines: Outlines, grid: _Grid, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """For every cell within `reach` of an outline, that outline's place and the cell's key."""
    numbers = outlines.numbers
    # Shifted, so that the zeros of a symmetric drawing lie in the middle of a cell.
    place = numbers / grid.cell + 0.5
    cells = np.floor(place)
    weights = _scrambled(np.arange(1, 2 + numbers.shape[1], dtype=np.uint64) + np.uint64(100 * grid.number))
    # A cell's code is a weighted sum, so a step to its neighbour adds or subtracts one weight.
    codes = np.column_stack([cells, 1 + outlines.stroke_counts]).astype(np.int64) @ weights.view(np.int64)
    within = place - cells
    cost = np.minimum(within, 1 - within) ** 2
    step = np.where(within < 0.5, -1, 1) * weights.view(np.int64)[:-1]

    owners, budget = np.arange(len(numbers)), np.full(len(numbers), (reach / grid.cell) ** 2)
    for axis_cost, axis_step in zip(cost.T, step.T, strict=True):
        left = budget - axis_cost[owners]
        crossing = np.flatnonzero(left > 0)
        codes = np.concatenate([codes, codes[crossing] + axis_step[owners[crossing]]])
        budget = np.concatenate([budget, left[crossing]])
        owners = np.concatenate([owners, owners[crossing]])
    return owners, _scrambled(codes.view(np.uint64)) >> np.uint64(64 - KEY_BITS)


def _scrambled(values: np.ndarray) -> np.ndarray:
    """SplitMix64's last step, which spreads every bit of a number over all 64."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
