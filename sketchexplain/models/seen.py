"""What a model learnt from: its sketches and its teachers. Measurements keep clear of both."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.models.older_runs import OlderRun
from sketchexplain.models.protocols import Classifier, NetworkModel
from sketchexplain.sketches.copies import found_among, keys_of
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet


@dataclass(frozen=True)
class Seen:
    """A record of the sketches that a model learnt from, and of those that validated it and so chose its epoch.

    `train` writes it, and `a | b` joins two. To have a wrapped model's training data left out of its figures:

        model.seen = sx.Seen.of(sx.read_set("doodles/train"))

    `packed` holds a key for each sketch, compressed until a measurement needs them, and `source` is their file.
    `teachers` are digests of the weights of the models that it learnt from.
    """

    learnt_count: int = 0
    validated_count: int = 0
    packed: bytes = field(default=b"", repr=False)
    teachers: tuple[str, ...] = ()
    older_runs: tuple[OlderRun, ...] = ()
    source: str = field(default="", compare=False)

    @classmethod
    def of(cls, learnt: Sequence[Sketch], validated: Sequence[Sketch] = ()) -> Seen:
        """The record of these sketches."""
        keys = keys_of(SketchSet.of(learnt), SketchSet.of(validated))
        return cls.of_keys(keys[: len(learnt)], keys[len(learnt) :])

    @classmethod
    def of_keys(cls, learnt: np.ndarray, validated: np.ndarray) -> Seen:
        """The record of the sketches with these keys, each [sketches] of uint64."""
        learnt, validated = np.unique(learnt), np.setdiff1d(validated, learnt)
        gaps = np.concatenate([np.diff(keys, prepend=np.uint64(0)) for keys in (learnt, validated)]).astype("<u8")
        # Taken byte by byte, the gaps' high bytes are long runs of zeros, which compress to nearly nothing.
        return cls(len(learnt), len(validated), zlib.compress(gaps.view(np.uint8).reshape(-1, 8).T.tobytes()))

    @property
    def count(self) -> int:
        """How many keys the record holds."""
        return self.learnt_count + self.validated_count

    def holds(self, sketches: SketchSet, rows: np.ndarray | None = None, *, learnt_only: bool = False) -> np.ndarray:
        """A mask [sketches] of those in the record, and of their copies. If `rows` are given, only they are sought."""
        learnt, validated = self._keys
        keys = learnt if learnt_only else np.insert(learnt, np.searchsorted(learnt, validated), validated)
        found = found_among(sketches, keys, rows)
        for run in self.older_runs:
            found |= run.holds(sketches)
        return found

    def __or__(self, other: Seen) -> Seen:
        joined = self if self.count else other
        if self.count and other.count and self.packed != other.packed:
            joined = Seen.of_keys(*(np.concatenate(pair) for pair in zip(self._keys, other._keys, strict=True)))
        teachers = tuple(dict.fromkeys(self.teachers + other.teachers))
        older_runs = self.older_runs + tuple(run for run in other.older_runs if run not in self.older_runs)
        return replace(joined, teachers=teachers, older_runs=older_runs)

    @cached_property
    def _keys(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted keys of the sketches that were learnt from, and of those that only validated."""
        try:
            content = zlib.decompressobj().decompress(self.packed, 8 * self.count + 1)
            gaps = np.frombuffer(content, np.uint8).reshape(8, self.count).T.copy().view("<u8")[:, 0]
        except (zlib.error, ValueError, OverflowError):
            raise SketchExplainError(
                f"{self.source}: the record of the model's training sketches is missing or damaged; "
                "restore it, or add --include-seen"
            ) from None
        return gaps[: self.learnt_count].cumsum(), gaps[self.learnt_count :].cumsum()


@runtime_checkable
class Remembering(Protocol):
    seen: Seen


def record_of(model: Classifier) -> Seen:
    """The model's record, which is empty if it keeps none."""
    return model.seen if isinstance(model, Remembering) else Seen()


def has_record(model: Classifier) -> bool:
    """Whether anything is known of the sketches that the model learnt from."""
    return bool(record_of(model).count or record_of(model).older_runs)


def seen_by(model: Classifier, sketches: SketchSet, among: np.ndarray | None = None) -> np.ndarray:
    """A mask [sketches] of those that the model has seen in training. Pictures must not be traced yet.

    If the mask `among` is given, only those sketches are sought.
    """
    if among is None:
        return record_of(model).holds(sketches)
    return among & record_of(model).holds(sketches, np.flatnonzero(among))


def weights_digest(model: Classifier) -> str | None:
    """What identifies a model whatever its name, folder or precision, or None if it shows no weights."""
    weights = list(model.network.parameters()) if isinstance(model, NetworkModel) else []
    digest = hashlib.sha256()
    for weight in weights:
        digest.update(weight.detach().cpu().half().contiguous().numpy().tobytes())
    return digest.hexdigest()[:32] if weights else None
