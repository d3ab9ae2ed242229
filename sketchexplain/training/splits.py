"""Training, validation and test data. Splitting comes first, so no augmented copy crosses a split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sketchexplain.common.errors import OnBad, SketchExplainError, unknown_name
from sketchexplain.common.labels import label_key
from sketchexplain.models.acceptance import acceptable, accepted_set
from sketchexplain.models.protocols import Classifier
from sketchexplain.readers.discovery import SketchFile, find_files, find_splits
from sketchexplain.readers.reading import read_files
from sketchexplain.sketches.sketchset import SketchSet

HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Splits:
    """The training sketches are `pool[rows]`. The pool may be memory-mapped, so they are never copied whole."""

    classes: list[str]
    pool: SketchSet
    fingerprints: np.ndarray
    rows: np.ndarray
    valid: SketchSet
    test: SketchSet

    @property
    def labels(self) -> np.ndarray:
        return self.pool.class_numbers(self.classes)[self.rows]

    def holding_out(self, split: str, chosen: np.ndarray) -> "Splits":
        held = self.pool[self.rows[chosen]]
        valid, test = (held, self.test) if split == "valid" else (self.valid, held)
        return replace(self, rows=self.rows[~chosen], valid=valid, test=test)

    def accepted_by(self, model: Classifier, on_bad: OnBad) -> "Splits":
        rows = self.rows[acceptable(model, self.pool, on_bad)[self.rows]]
        if not len(rows):
            raise SketchExplainError(f"{model.info.name} can take none of the training sketches")
        valid, test = (accepted_set(model, part, on_bad) for part in (self.valid, self.test))
        return replace(self, rows=rows, valid=valid, test=test)


def read_splits(data: Path, classes: Sequence[str] | None, per_class: int | None, on_bad: OnBad) -> Splits:
    """The splits that `data` has; the others are empty."""
    files = find_splits(data, classes or ())
    if "train" not in files:
        files = {"train": find_files(data, classes or ())}
    pool = read_files(files["train"], classes, per_class, on_bad)
    names = _classes_of(pool, classes, files["train"], data)
    valid, test = (read_files(files.get(split, []), names, None, on_bad) for split in ("valid", "test"))
    return Splits(names, pool, pool.fingerprints(), np.arange(len(pool)), valid, test)


def _classes_of(pool: SketchSet, wanted: Sequence[str] | None, files: Sequence[SketchFile], data: Path) -> list[str]:
    if None in pool.label_names:
        raise SketchExplainError(f"{data}: some sketches have no label")
    found = {label_key(str(label)): str(label) for label in reversed(pool.label_names)}
    for name in wanted or ():
        if label_key(name) not in found:
            raise SketchExplainError(f"{data}: {unknown_name('class', name, {str(file.label) for file in files})}")
    names = (
        [found[key] for key in sorted(found)] if wanted is None else list({label_key(n): n for n in wanted}.values())
    )
    if len(names) < 2:
        raise SketchExplainError(f"{data}: training needs sketches of at least two classes, and found {names}")
    return names


def with_held_out(splits: Splits, split: str, seed: int) -> Splits:
    """If `split` is empty, a seeded tenth of each training class fills it. Copies of a drawing stay together."""
    if len(getattr(splits, split)):
        return splits
    rng, labels, prints = np.random.default_rng(seed), splits.labels, splits.fingerprints[splits.rows]
    chosen = []
    for label in range(len(splits.classes)):
        distinct = rng.permutation(np.unique(prints[labels == label]))
        chosen.append(distinct[: min(len(distinct) - 1, max(1, round(HELD_OUT_SHARE * len(distinct))))])
    if not sum(map(len, chosen)):
        raise SketchExplainError(f"too few different sketches in each class to hold some out as the {split} split")
    return splits.holding_out(split, np.isin(prints, np.concatenate(chosen)))


def folds(splits: Splits, count: int, seed: int) -> Iterator[Splits]:
    """The training data divided `count` ways, each part validating in turn. The test data stays apart."""
    from sklearn.model_selection import StratifiedKFold

    distinct, firsts, copy_of = np.unique(splits.fingerprints[splits.rows], return_index=True, return_inverse=True)
    labels = splits.labels[firsts]
    if np.bincount(labels).min() < count:
        raise SketchExplainError(f"{count} folds need at least {count} training sketches of every class")
    for _, held in StratifiedKFold(count, shuffle=True, random_state=seed).split(distinct, labels):
        yield splits.holding_out("valid", np.isin(copy_of, held))
