"""What model folders of formats 1 and 2 say about their training data.

They hold the hashes of three training sketches of each class (`marks`) and the seed of the split. So a class whose
marks turn up in some data counts as seen, except for its test sketches where the split can be made again.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common.runs import RUN
from sketchexplain.sketches.sketchset import SketchSet

_TEST_SHARE = 0.1


@dataclass(frozen=True)
class OlderRun:
    """`seen_count` sketches were trained or validated on, and `seen_sum` is the sum of their hashes, if it is known."""

    classes: list[str]
    marks: str
    seed: int
    per_class: int | None
    seen_count: int
    seen_sum: int | None

    def __post_init__(self) -> None:
        if self.seed < 0 or not isinstance(self.per_class, int | None) or len(bytes.fromhex(self.marks)) % 8:
            raise ValueError("a seed, a count or a mark is not valid")

    @classmethod
    def of(cls, folder: Path, classes: list[str], training: dict[str, Any]) -> "OlderRun":
        seen_sum = None
        with suppress(OSError, ValueError, KeyError, TypeError):  # a folder from `save_model` has no run file
            seen_sum = sum(int(part, 16) for part in json.loads((folder / RUN).read_bytes())["data"]) % 2**64
        seen_count = training.get("train_count", 0) + training.get("valid_count", 0)
        return cls(classes, training["marks"], training.get("seed", 0), training.get("per_class"), seen_count, seen_sum)

    def holds(self, sketches: SketchSet) -> np.ndarray:
        """A mask [sketches] of those that the run may have seen."""
        hashes, labels = sketches.fingerprints(), sketches.class_numbers(self.classes)
        marked = np.isin(hashes, np.frombuffer(bytes.fromhex(self.marks), "<u8"))
        offered = marked.copy()
        for label in np.unique(labels[marked]):
            offered[np.flatnonzero(labels == label)[: self.per_class]] = True
        if not offered.any():
            return offered
        rest = offered & ~np.isin(hashes, self._test_hashes(hashes[offered], labels[offered]))
        split_is_the_same = (
            rest.sum() == self.seen_count and rest[marked].all() and self.seen_sum in (None, int(hashes[rest].sum()))
        )
        return np.isin(hashes, hashes[rest if split_is_the_same else offered])

    def _test_hashes(self, hashes: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The test split that releases up to 0.3.0 made of data that had none."""
        rng, chosen = np.random.default_rng(self.seed), []
        for label in range(len(self.classes)):
            distinct = rng.permutation(np.unique(hashes[labels == label]))
            chosen.append(distinct[: min(len(distinct) - 1, max(1, round(_TEST_SHARE * len(distinct))))])
        return np.concatenate(chosen)
