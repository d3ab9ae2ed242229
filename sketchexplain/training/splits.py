"""Training, validation and test data, with no drawing or copy of one in two of them."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath

import numpy as np

from sketchexplain.common.errors import OnBad, SketchExplainError
from sketchexplain.models.acceptance import acceptable, as_read_by
from sketchexplain.models.protocols import Classifier
from sketchexplain.models.seen import Seen
from sketchexplain.sketches.copies import copy_groups, found_among, keys_of
from sketchexplain.sketches.sketchset import SketchSet

HELD_OUT_SHARE = 0.1
_log = logging.getLogger("sketchexplain")


@dataclass(frozen=True)
class Split:
    """The sketches `pool[rows]`. The pool may be memory-mapped, so they are copied only on request.

    `pool_keys` [pool] are the keys by which copies are found.
    """

    pool: SketchSet
    pool_keys: np.ndarray
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def sketches(self) -> SketchSet:
        return self.pool[self.rows]

    @property
    def keys(self) -> np.ndarray:
        return self.pool_keys[self.rows]

    def labels(self, classes: Sequence[str]) -> np.ndarray:
        return self.pool.class_numbers(classes)[self.rows]

    def where(self, chosen: np.ndarray) -> Split:
        return replace(self, rows=self.rows[chosen])

    def copies_from(self, *others: Split) -> np.ndarray:
        """A mask of the sketches that have a copy in one of `others`."""
        keys = np.sort(np.concatenate([other.keys for other in others]))
        return found_among(self.pool, keys, self.rows)[self.rows]

    def held_by(self, seen: Seen, learnt_only: bool = False) -> np.ndarray:
        return seen.holds(self.pool, self.rows, learnt_only=learnt_only)[self.rows]


@dataclass(frozen=True)
class Splits:
    """`left_out` counts the sketches that the data offered for validation or test, and that had been seen."""

    classes: list[str]
    train: Split
    valid: Split
    test: Split
    left_out: int = 0

    @classmethod
    def of(cls, classes: list[str], train: SketchSet, valid: SketchSet, test: SketchSet) -> Splits:
        keys = np.split(keys_of(train, valid, test), np.cumsum([len(train), len(valid)]))
        pairs = zip((train, valid, test), keys, strict=True)
        parts = [Split(pool, its_keys, np.arange(len(pool))) for pool, its_keys in pairs]
        return cls(classes, train=parts[0], valid=parts[1], test=parts[2])

    @property
    def record(self) -> Seen:
        """What a model trained on these splits has seen."""
        return Seen.of_keys(self.train.keys, self.valid.keys)

    def digests(self) -> dict[str, list[str]]:
        """For each split, a hash of its drawings and their labels, in order."""
        digests = {}
        for name, split in (("training", self.train), ("validation", self.valid), ("test", self.test)):
            hashes = split.pool.fingerprints()[split.rows] if split is self.train else split.sketches.fingerprints()
            content = hashes.tobytes() + split.labels(self.classes).tobytes()
            digests[f"{name} sketches or labels"] = [hashlib.sha256(content).hexdigest()[:32]]
        return digests


def divided(splits: Splits, earlier: Seen, seed: int, fold_count: int | None) -> list[Splits]:
    """The splits of a run, or of each of its folds. `earlier` is what its starting model and its teacher have seen.

    Copies of training sketches leave validation and test. A split that is then empty is filled from the training data.
    Validation may use what validated an earlier model. The test split holds nothing that any model has seen.
    """
    splits = _without_overlap(splits, earlier)
    needs_test, needs_valid = not len(splits.test), not len(splits.valid) and not fold_count
    if not (needs_test or needs_valid or fold_count):
        return [splits]
    drawings = _Drawings.of(splits, earlier)
    test, valid = drawings.held_out(needs_test, needs_valid, seed)
    falls_short = (needs_test and not test.any()) or (needs_valid and not valid.any())
    if falls_short and not drawings.was_seen.any():
        raise SketchExplainError("too few different sketches in each class to hold some out for validation and test")
    if needs_test:
        splits = replace(splits, test=drawings.rows_of(test))
    if fold_count:
        return [
            replace(splits, train=drawings.rows_of(~test & ~held), valid=drawings.rows_of(held))
            for held in drawings.folds(~test, fold_count, seed)
        ]
    if needs_valid:
        splits = replace(splits, valid=drawings.rows_of(valid))
    return [replace(splits, train=drawings.rows_of(~test & ~valid))]


def accepted_by(model: Classifier, runs: Sequence[Splits], on_bad: OnBad) -> list[Splits]:
    """The splits with only the sketches that the model takes, in the form in which it reads them."""
    pools: dict[SketchSet, tuple[SketchSet, np.ndarray]] = {}  # splits share pools, which are slow to trace

    def accepted(split: Split) -> Split:
        if split.pool not in pools:
            readable = as_read_by(model, split.pool)
            pools[split.pool] = readable, acceptable(model, readable, on_bad)
        readable, fine = pools[split.pool]
        return replace(split, pool=readable).where(fine[split.rows])

    runs = [replace(run, train=accepted(run.train), valid=accepted(run.valid), test=accepted(run.test)) for run in runs]
    if min(len(run.train) for run in runs) < 2:
        raise SketchExplainError(f"{model.info.name} can take fewer than two of the training sketches")
    return runs


def _without_overlap(splits: Splits, earlier: Seen) -> Splits:
    valid = splits.valid.where(~splits.valid.copies_from(splits.train) & ~splits.valid.held_by(earlier, True))
    test = splits.test.where(~splits.test.copies_from(splits.train, valid) & ~splits.test.held_by(earlier))
    from_valid, from_test = len(splits.valid) - len(valid), len(splits.test) - len(test)
    if from_valid or from_test:
        _log.warning(
            f"{from_valid:,} validation and {from_test:,} test sketches were left out: they have a copy in an earlier "
            "split, or the starting model or the teacher has seen them."
        )
    return replace(splits, valid=valid, test=test, left_out=from_valid + from_test)


def _with_namesakes_joined(sketches: SketchSet, groups: np.ndarray) -> np.ndarray:
    """`groups` [sketches], with `sun/1.png` in the group of `sun/1.svg`. Their content cannot show them to be twins."""
    records = sketches.records
    whole_files = records["number"] == 0
    pictures, drawings = whole_files & records["from_image"], whole_files & ~records["from_image"]
    if not (pictures.any() and drawings.any()):
        return groups

    def name_of(row: np.integer) -> tuple[int, str]:
        return records["label"][row], PurePath(sketches.source_names[records["source"][row]]).stem

    group_of_name = {name_of(row): groups[row] for row in np.flatnonzero(drawings)}
    new_groups = np.arange(groups.max() + 1)
    for row in np.flatnonzero(pictures):
        if name_of(row) in group_of_name:
            new_groups[groups[row]] = group_of_name[name_of(row)]
    return new_groups[groups]


@dataclass(frozen=True)
class _Drawings:
    """The training data as distinct drawings, each with all its copies. `of_row` [train] numbers them.

    The other arrays are [drawings], and so are the masks that the methods take and give.
    """

    train: Split
    of_row: np.ndarray
    labels: np.ndarray
    was_learnt: np.ndarray
    was_seen: np.ndarray

    @classmethod
    def of(cls, splits: Splits, earlier: Seen) -> _Drawings:
        train = splits.train  # still the whole of its pool
        groups = _with_namesakes_joined(train.pool, copy_groups(train.pool, train.pool_keys))
        _, firsts, of_row = np.unique(groups, return_index=True, return_inverse=True)
        was_learnt, was_seen = (np.bincount(of_row, train.held_by(earlier, only)) > 0 for only in (True, False))
        return cls(train, of_row, train.labels(splits.classes)[firsts], was_learnt, was_seen)

    def rows_of(self, chosen: np.ndarray) -> Split:
        return self.train.where(chosen[self.of_row])

    def held_out(self, needs_test: bool, needs_valid: bool, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Masks for test and validation: a seeded tenth of each class, or as much of that as was not seen before."""
        test, valid = np.zeros((2, len(self.labels)), bool)
        rng = np.random.default_rng(seed)
        for label in np.unique(self.labels):
            members = rng.permutation(np.flatnonzero(self.labels == label))
            unseen = members[~self.was_seen[members]]
            validated = members[self.was_seen[members] & ~self.was_learnt[members]]
            tenth, spare = max(1, round(HELD_OUT_SHARE * len(members))), len(members) - 1
            taken = 0
            if needs_test:
                must_share = needs_valid and not len(validated)
                taken = min(tenth, spare, (len(unseen) + 1) // 2 if must_share else len(unseen))
                test[unseen[:taken]] = True
            if needs_valid:
                valid[np.concatenate([validated, unseen[taken:]])[: min(tenth, spare - taken)]] = True
        return test, valid

    def folds(self, among: np.ndarray, count: int, seed: int) -> Iterator[np.ndarray]:
        """Masks that divide the drawings `among` in `count` ways, less those that an earlier model learnt from."""
        from sklearn.model_selection import StratifiedKFold

        members = np.flatnonzero(among)
        if np.unique(self.labels[members], return_counts=True)[1].min() < count:
            raise SketchExplainError(f"{count} folds need at least {count} training sketches of every class")
        for _, held in StratifiedKFold(count, shuffle=True, random_state=seed).split(members, self.labels[members]):
            yield np.isin(np.arange(len(among)), members[held]) & ~self.was_learnt
