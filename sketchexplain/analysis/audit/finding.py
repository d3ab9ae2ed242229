"""What an audit check reports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sketchexplain.sketches.sketch import Sketch

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Rate:
    """The outcome of an experiment: `affected` of `count` sketches. It prints as a percentage.

    rate = sx.Rate.of(np.array([True, True, False, True]))
    print(rate, rate.interval, rate.exceeds(0.1))
    """

    affected: int
    count: int

    @classmethod
    def of(cls, outcomes: np.ndarray) -> Rate:
        """From a mask [sketches] of those that were affected."""
        return cls(int(np.count_nonzero(outcomes)), len(outcomes))

    @property
    def share(self) -> float:
        return self.affected / self.count if self.count else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """The exact 95% interval of the share (Clopper and Pearson, 1934)."""
        return self._least(SIGNIFICANCE / 2), 1 - Rate(self.count - self.affected, self.count)._least(SIGNIFICANCE / 2)

    def exceeds(self, share: float, tries: int = 1) -> bool:
        """Whether the true share is above `share`, beyond the luck of being the best of `tries` experiments.

        This is a one-sided binomial test at the level 0.05 / tries (Bonferroni's correction).
        """
        return self._least(SIGNIFICANCE / tries) > share

    def _least(self, risk: float) -> float:
        from scipy.special import betaincinv

        return float(betaincinv(self.affected, self.count - self.affected + 1, risk)) if self.affected else 0.0

    def __str__(self) -> str:
        return f"{self.share:.1%}" if 0 < self.share < 0.02 else f"{self.share:.0%}"


@dataclass(frozen=True)
class Exhibit:
    """One picture on the audit's page. `highlighted` holds the numbers of the strokes to draw in red.

    `shows_pen` gives each stroke its own colour, in order, and a dot where it starts: for edits that move no ink.
    """

    sketch: Sketch
    caption: str = ""
    highlighted: Sequence[int] = ()
    shows_pen: bool = False


@dataclass(frozen=True)
class AuditFinding:
    """One experiment of an audit, in a plain `sentence`, with the `rate` that was measured on the confirming sketches.

    `flagged` says that it shows a fault. `details` are further JSON keys, and `remark` a second sentence. Each item of
    `examples` is a few pictures that belong together, such as a sketch before and after an edit. Findings of one check
    with the same `topic` are shown together. The audit fills in the last four fields.
    """

    sentence: str
    rate: Rate
    flagged: bool
    class_name: str | None = None
    remark: str = ""
    details: Mapping[str, Any] = field(default_factory=dict, repr=False)
    examples: Sequence[Sequence[Exhibit]] = field(default=(), repr=False)
    topic: str | None = None
    check: str = ""
    model: str = ""
    measured_on: str = ""
    command: str | None = None

    @property
    def effect(self) -> float:
        """The share of the sketches that were affected, from 0 to 1."""
        return self.rate.share

    @property
    def evidence(self) -> str:
        """The count and the interval, in words."""
        low, high = self.rate.interval
        return f"{self.rate.affected:,} of {self.rate.count:,} sketches; 95% interval {low:.0%} to {high:.0%}"

    def summary(self) -> dict[str, Any]:
        """The JSON object that `audit --json` prints."""
        low, high = self.rate.interval
        keys: dict[str, Any] = {"check": self.check, "model": self.model}
        if self.class_name is not None:
            keys["class"] = self.class_name
        keys |= {
            "flagged": bool(self.flagged),
            "effect": self.effect,
            "low": low,
            "high": high,
            "affected": self.rate.affected,
            "count": self.rate.count,
            "measured_on": self.measured_on,
            "sentence": self.sentence,
            "remark": self.remark,
            "command": self.command,
        }
        return keys | {name: value for name, value in self.details.items() if name not in keys}
