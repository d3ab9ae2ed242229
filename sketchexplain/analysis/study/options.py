"""The options of `study make`."""

from dataclasses import dataclass
from typing import Literal

from sketchexplain.common.options import option


@dataclass(frozen=True)
class StudyOptions:
    """The options of `make_study`. Each is a keyword in Python and a flag of `study make`."""

    per_class: int = option(1, "Drawings of each class.", minimum=1)
    look: Literal["shaded", "own"] = option(
        "shaded", "Shade each method's best rated ink in one style, or show each method's own heatmap."
    )
    shaded_share: float = option(0.3, "The share of the ink that is shaded.", minimum=0.01, maximum=0.99)
