"""How many sketches a mark must turn to be flagged.

An honest part, such as a wheel, turns many sketches too, and the more so the fewer classes there are. What sets a
shortcut apart is that it is stamped on: its copies are nearly alike, and it is no part of the drawing. So the bar is
low for a stamp, and high for a piece that looks natural. The numbers were chosen on the tuning half of
benchmarks/planted.py.
"""

from collections.abc import Sequence

import numpy as np

from sketchexplain_plugins.audit.pasting import Mark
from sketchexplain_plugins.audit.repeats import STAMP_VARIETY

STAMP_BAR = 0.25
_NATURAL = 0.6  # the variety from which a piece gets the highest bar
_SMALL = 0.3  # of a sketch's side; an attached piece that is larger is likelier to be a limb or a trunk


def bar(variety: float, copies: Sequence[Mark], class_count: int) -> float:
    """For a mark of this `Repeats.variety`, given its copies in several sketches. Above 1, it cannot be flagged."""
    belonging = np.mean([copy.belongs_to_drawing for copy in copies])
    largeness = np.clip(copies[0].extent / _SMALL, 1, 1.5)
    weight = 0.8 + 1.4 * belonging**2 * largeness
    if copies[0].is_loose_dashes:
        weight = max(1.5, 1.4 * weight)  # people's stems, rays and eyes come out much alike
    return float(np.interp(weight * variety, [STAMP_VARIETY, _NATURAL], [STAMP_BAR, 0.5 + 3 / class_count]))
