"""Shortcuts to plant in sketches: marks of many shapes, and habits of the pen."""

from dataclasses import dataclass, replace

import numpy as np

import sketchexplain as sx


def _polygon(corners, step=1):
    angles = 2 * np.pi * (step * np.arange(corners + 1) / corners - 0.25)
    return np.column_stack([np.cos(angles), np.sin(angles)]) / 2


def _spiral():
    turn = np.linspace(0.15, 1, 20)
    return turn[:, None] * np.column_stack([np.cos(13 * turn), np.sin(13 * turn)]) / 2


def _bars(*ends):
    return [np.reshape(pair, (2, 2)) for pair in ends]


# Each shape is a list of strokes, about one unit across and centred on the origin.
SHAPES = {
    "triangle": [_polygon(3)],
    "diamond": [_polygon(4)],
    "ring": [_polygon(9)],
    "star": [_polygon(5, step=2)],
    "spiral": [_spiral()],
    "zigzag": [np.column_stack([np.linspace(-0.5, 0.5, 7), np.arange(7) % 2 * 0.5 - 0.25])],
    "tick": [np.array([[-0.5, 0], [-0.2, 0.4], [0.5, -0.5]])],
    "dash": _bars([-0.5, 0, 0.5, 0]),
    "frame": [np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5], [-0.5, -0.5]])],
    "cross": _bars([-0.5, -0.5, 0.5, 0.5], [0.5, -0.5, -0.5, 0.5]),
    "tally": _bars([-0.4, -0.5, -0.4, 0.5], [0, -0.5, 0, 0.5], [0.4, -0.5, 0.4, 0.5]),
    "hash": _bars([-0.2, -0.5, -0.2, 0.5], [0.2, -0.5, 0.2, 0.5], [-0.5, -0.2, 0.5, -0.2], [-0.5, 0.2, 0.5, 0.2]),
}


@dataclass(frozen=True)
class Mark:
    shape: str
    size: float  # as a share of the drawing's longer side
    place: tuple[float, float] | None  # on the canvas, where drawings reach 0.74; None is anywhere
    order: str  # first, last or any
    wobble: float  # how much each copy differs in its points, size, tilt and place; 0 gives exact copies
    spins: bool = False  # whether each copy is turned by any angle
    by_hand: tuple = ()  # people's drawings of the shape, as lists of strokes, of which each copy takes one

    def __str__(self):
        place = "anywhere" if self.place is None else "at ({:.1f}, {:.1f})".format(*self.place)
        kind = "hand-drawn " if self.by_hand else "spinning " if self.spins else ""
        return f"{kind}{self.shape}, {self.size:.0%}, {place}, {self.order}"

    def __call__(self, strokes, rng):
        place = rng.uniform(-0.65, 0.65, 2) if self.place is None else self.place + rng.normal(0, self.wobble, 2)
        scale = self.size * sx.DRAWING_SIZE * np.exp(rng.normal(0, 2 * self.wobble))
        tilt = rng.uniform(0, 2 * np.pi) if self.spins else rng.normal(0, 2 * self.wobble)
        shape = self.by_hand[rng.integers(len(self.by_hand))] if self.by_hand else SHAPES[self.shape]
        turning = np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]])
        mark = [(s + rng.normal(0, self.wobble / 2, s.shape)) @ turning * scale + place for s in shape]
        at = {"first": 0, "last": len(strokes), "any": rng.integers(len(strokes) + 1)}[self.order]
        return [*strokes[:at], *mark, *strokes[at:]]


# For each habit, a number for each stroke. The class with the habit draws so that it is positive, or rising.
_DIRECTIONS = {
    "right to left": lambda stroke: stroke[0, 0] - stroke[-1, 0],
    "upwards": lambda stroke: stroke[0, 1] - stroke[-1, 1],
    "clockwise": lambda stroke: np.linalg.det(np.stack([stroke, np.roll(stroke, -1, axis=0)], axis=1)).sum(),
}
_ORDERS = {
    "shortest first": lambda stroke: np.hypot(*np.diff(stroke, axis=0).T).sum(),
    "lowest first": lambda stroke: -stroke[:, 1].mean(),
    "rightmost first": lambda stroke: -stroke[:, 0].mean(),
}


@dataclass(frozen=True)
class Habit:
    """One class is drawn by this rule, and all the others by its opposite."""

    change: str  # the audit's name for the change that undoes it: direction or order
    rule: str

    def __str__(self):
        return f"{self.change}: {self.rule}"

    def __call__(self, strokes, rng):
        if self.change == "order":
            return sorted(strokes, key=_ORDERS[self.rule])
        return [stroke if _DIRECTIONS[self.rule](stroke) > 0 else stroke[::-1] for stroke in strokes]

    def opposite(self, strokes, rng):
        drawn = self(strokes, rng)
        return drawn[::-1] if self.change == "order" else [stroke[::-1] for stroke in drawn]


HABITS = [*(Habit("direction", rule) for rule in _DIRECTIONS), *(Habit("order", rule) for rule in _ORDERS)]


def random_mark(shape, rng):
    """A mark of this shape, with everything else about it left to chance."""
    order, wobble = str(rng.choice(["first", "last", "any"])), float(rng.choice([0, 0.03, 0.06]))
    if shape == "frame":
        return Mark(shape, 1.15, (0, 0), order, wobble / 2)
    if shape == "dash":
        return Mark(shape, rng.uniform(0.3, 0.9), (0, 0.9), order, wobble)
    corner = rng.choice([-1, 1], 2)
    places = [tuple(0.6 * corner), tuple(0.9 * corner), tuple(rng.uniform(-0.6, 0.6, 2)), None]
    return Mark(shape, rng.uniform(0.08, 0.3), places[rng.integers(len(places))], order, wobble)


def varied_marks(hand_drawn_shapes, spinning_shapes, quickdraw, rng):
    """Marks of which no two copies are alike: people's own drawings, and shapes at any angle."""
    marks = []
    for shape in [*hand_drawn_shapes, *spinning_shapes]:
        corner = rng.choice([-1, 1], 2)
        place = [tuple(0.9 * corner), tuple(0.55 * corner), None][len(marks) % 3]
        mark = Mark(shape, rng.uniform(0.2, 0.3), place, str(rng.choice(["first", "last"])), 0.04, spins=True)
        if shape in hand_drawn_shapes:
            drawings = [s.strokes for s in sx.read(quickdraw / "train" / f"{shape}.bin", 400) if s.stroke_count <= 3]
            by_hand = tuple([stroke / sx.DRAWING_SIZE for stroke in strokes] for strokes in drawings)
            mark = replace(mark, wobble=0.02, spins=False, by_hand=by_hand)
        marks.append(mark)
    return marks
