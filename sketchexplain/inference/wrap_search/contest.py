"""Comparing settings by how well a model reads labelled sketches with them, on as few sketches as will decide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import softmax

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.inference.wrap_search.space import Settings, Space
from sketchexplain.models.batching import all_logits
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketchset import SketchSet

_ROUNDS = (16, 48, 128)  # sketches, before all of them
_KEPT_EACH_ROUND = 0.25
_SMALLEST_GAIN = 0.005
_CLEARLY_BETTER_ORDER = 0.3
_MOST_SWEEPS = 6


@dataclass
class Entry:
    """Settings, with the logits of as many sketches as they have been tried on. `model` is None if it failed."""

    space: Space
    settings: Settings
    model: Classifier | None
    logits: list[np.ndarray] = field(default_factory=list)


class Contest:
    """Each of the `labellings` [sketches] numbers the sketches' classes in one order that the model's scores may have.

    The first is the user's order, and `order` is the one that is believed at present.
    """

    def __init__(self, sketches: SketchSet, labellings: list[np.ndarray], on_progress: Callable[[int], object]) -> None:
        self.sketches, self.labellings, self.on_progress = sketches, labellings, on_progress
        self.order = 0
        self._entries: dict[str, Entry] = {}

    @property
    def labels(self) -> np.ndarray:
        return self.labellings[self.order]

    @property
    def entry_count(self) -> int:
        return len(self._entries)

    def entry(self, space: Space, settings: Settings) -> Entry:
        settings = settings | space.fixed
        key = repr((type(space), sorted(space.tidied(settings).items())))
        if key not in self._entries:
            self._entries[key] = Entry(space, settings, space.model(settings))
            self.on_progress(1)
        return self._entries[key]

    def marks(self, entry: Entry, count: int, labels: np.ndarray | None = None) -> np.ndarray:
        """How well each of the first `count` sketches is read, up to about 0.

        The true class's rank shows the way while the model is still confused, and its probability tells apart
        settings that are nearly right.
        """
        labels = (self.labels if labels is None else labels)[:count]
        logits = self._logits(entry, len(labels))
        if logits is None:
            return np.full(len(labels), -100.0)
        own = logits[np.arange(len(labels)), labels]
        ranks = (logits >= own[:, None]).sum(1)
        return np.log(softmax(logits, axis=1)[np.arange(len(labels)), labels] + 0.02) - np.log(ranks)

    def accuracy(self, entry: Entry) -> float:
        labels = self.labels[: _ROUNDS[-1]]
        logits = self._logits(entry, len(labels))
        return 0.0 if logits is None else float((logits.argmax(1) == labels).mean())

    def best_of(self, entries: Sequence[Entry]) -> Entry:
        """Each round drops the worst entries. Each is judged in the order that suits it; the winner sets `order`."""
        remaining = list(entries)
        for count in _ROUNDS:
            remaining.sort(
                key=lambda entry: -max(self.marks(entry, count, labels).mean() for labels in self.labellings)
            )
            remaining = remaining[: max(2, round(len(remaining) * _KEPT_EACH_ROUND))]
        by_order = [self.marks(remaining[0], _ROUNDS[-1], labels).mean() for labels in self.labellings]
        self.order = int(np.argmax(by_order)) if max(by_order) > by_order[0] + _CLEARLY_BETTER_ORDER else 0
        return remaining[0]

    def improved(self, entry: Entry) -> Entry:
        """Makes one change after another, for as long as some change reads the sketches clearly better."""
        for _ in range(_MOST_SWEEPS):
            before = entry
            for move in entry.space.moves():
                start = entry.settings
                for change in move(start):
                    challenger = self.entry(entry.space, start | change)
                    if self._beats(challenger, entry):
                        entry = challenger
            if entry is before:
                break
        for change in entry.space.simpler(entry.settings):
            simpler = self.entry(entry.space, entry.settings | change)
            if not self._beats(entry, simpler):
                entry = simpler
        return entry

    def _beats(self, challenger: Entry, holder: Entry) -> bool:
        if challenger is holder:
            return False
        for count in (*_ROUNDS, len(self.sketches)):
            gains = self.marks(challenger, count) - self.marks(holder, count)
            error = gains.std() / np.sqrt(len(gains))
            if gains.mean() + 1.5 * error <= 0:
                return False
        return gains.mean() > max(_SMALLEST_GAIN, error)

    def _logits(self, entry: Entry, count: int) -> np.ndarray | None:
        done = sum(map(len, entry.logits))
        if entry.model is not None and done < count:
            try:
                entry.logits.append(all_logits(entry.model, self.sketches[done:count]))
            except SketchExplainError as failure:  # such as a sequence longer than the model's table of positions
                entry.model, entry.space.failure = None, failure
        if entry.model is None:
            return None
        return np.nan_to_num(np.concatenate(entry.logits)[:count], nan=0, posinf=1e30, neginf=-1e30)
