"""One metric's figure for one method on one model."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

# With fewer, a method that is no better than the control wins on every sketch more than one time in forty.
FEWEST_COMPARED = 6


@dataclass(frozen=True)
class Score:
    """`value` is the metric's figure over `count` sketches, and `low` to `high` its 95% bootstrap interval.

    `value` is None where the metric does not apply or something `failed`; `note` then says why. `figures` holds the
    metric's further figures, and `terms` what it measured on each sketch, [sketches] or [sketches, ...].

    A method is compared with the best `control` on the same sketches. `difference` is the method's value less the
    control's, with an interval. `beats_control` is true only if all of that interval lies on the better side of 0.
    """

    model: str
    method: str
    metric: str
    value: float | None
    low: float | None = None
    high: float | None = None
    count: int = 0
    higher_is_better: bool = True
    note: str = ""
    figures: dict[str, Any] = field(default_factory=dict)
    terms: dict[str, np.ndarray] = field(default_factory=dict, repr=False, compare=False)
    left_out: int = 0
    failed: bool = False
    is_control: bool = False
    control: str | None = None
    difference: float | None = None
    difference_low: float | None = None
    difference_high: float | None = None
    beats_control: bool | None = None
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def values(self) -> np.ndarray | None:
        """[sketches]: each sketch's own value. None for a metric such as HI, which has only `terms` for each."""
        return self.terms.get("value")

    @property
    def verdict(self) -> str:
        """The comparison with the best control, in words."""
        if self.control is None:
            return ""
        if self.count < FEWEST_COMPARED:
            return f"too few sketches to compare with {self.control}"
        return f"beats {self.control}" if self.beats_control else f"does not beat {self.control}"

    def summary(self) -> dict[str, Any]:
        """The object that `score --json` prints."""
        names = [each.name for each in fields(self) if each.name not in ("figures", "terms")]
        return {name: getattr(self, name) for name in names} | self.figures
