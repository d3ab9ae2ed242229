"""Comparing settings by how well a model reads labelled sketches with them, on as few sketches as will decide."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import softmax

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.models.batching import all_logits
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketchset import SketchSet

Settings = dict[str, Any]
_ROUNDS = (16, 48, 128)  # sketches, before all of them
_KEPT_EACH_ROUND = 0.25
_SMALLEST_GAIN = 0.005
_MOST_SWEEPS = 6


class Space:
    """The settings that one of the wrapping functions could be given for a model. `fixed` are the user's own."""

    wrap: Callable[..., Classifier]

    def __init__(self, fixed: Mapping[str, Any]) -> None:
        self.fixed = dict(fixed)
        self.failure: SketchExplainError | None = None  # the most telling reason why the model did not run

    def usual_starts(self) -> Iterator[list[Settings]]:
        """Groups of settings to start from, the cheapest and likeliest group first."""
        raise NotImplementedError

    def unusual_starts(self) -> Iterator[list[Settings]]:
        """The same, found by a slower scan, for a model that takes none of the usual inputs."""
        raise NotImplementedError

    def moves(self) -> list[Callable[[Settings], Iterable[Settings]]]:
        """Each move gives the changes to try in one respect, such as the pen's width."""
        raise NotImplementedError

    def simpler(self, settings: Settings) -> Iterable[Settings]:
        """Changes to make at the end unless they do clear harm."""
        return []

    def model(self, settings: Settings) -> Classifier | None:
        """A plain classifier with these settings, or None if the model does not take such input."""
        raise NotImplementedError

    def tidied(self, settings: Settings) -> Settings:
        """Without those that are the defaults anyway."""
        raise NotImplementedError


@dataclass
class Entry:
    """Settings, with the logits of as many sketches as they have been tried on. `model` is None if it failed."""

    space: Space
    settings: Settings
    model: Classifier | None
    logits: list[np.ndarray] = field(default_factory=list)


class Contest:
    """`labels` [sketches] are the places of the sketches' classes among the model's scores."""

    def __init__(self, sketches: SketchSet, labels: np.ndarray, on_progress: Callable[[int], object]) -> None:
        self.sketches, self.labels, self.on_progress = sketches, labels, on_progress
        self._entries: dict[str, Entry] = {}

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

    def accuracy(self, entry: Entry, count: int) -> float:
        labels = self.labels[:count]
        logits = self._logits(entry, len(labels))
        return 0.0 if logits is None else float((logits.argmax(1) == labels).mean())

    def best_of(self, entries: Sequence[Entry], orders: Sequence[np.ndarray]) -> Entry:
        """Each round drops the worst entries. Each is judged by whichever of the labellings `orders` suits it best."""
        remaining = list(entries)
        for count in _ROUNDS:
            remaining.sort(key=lambda entry: -max(self.marks(entry, count, labels).mean() for labels in orders))
            remaining = remaining[: max(2, round(len(remaining) * _KEPT_EACH_ROUND))]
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
