"""Training, validation and test data. Splitting comes first, so no augmented copy crosses a split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sketchexplain.errors import OnBad, SketchExplainError, unknown_name
from sketchexplain.labels import label_key
from sketchexplain.readers.discovery import find_files, split_folders
from sketchexplain.readers.reading import read_set
from sketchexplain.sketchset import SketchSet

HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Splits:
    classes: list[str]
    train: SketchSet
    valid: SketchSet
    test: SketchSet


def load_splits(data: Path, classes: Sequence[str] | None, per_class: int | None, seed: int, on_bad: OnBad) -> Splits:
    """The splits that `data` has; those that it lacks are held out of its training data, by seed."""
    folders = split_folders(data)
    if "train" not in folders:
        folders = {"train": data}
    train = read_set(folders.pop("train"), classes, per_class, on_bad=on_bad)
    classes = _classes_of(train, classes, data)
    held = {split: read_set(folder, classes, on_bad=on_bad) for split, folder in folders.items()}
    for split in ("test", "valid"):
        if not len(held.get(split, ())):
            chosen = _held_out(train, classes, seed)
            if not chosen.any():
                raise SketchExplainError(f"{data}: too few different sketches to hold some out for {split}")
            held[split], train = train[chosen], train[~chosen]
    return Splits(classes, train, held["valid"], held["test"])


def _classes_of(train: SketchSet, wanted: Sequence[str] | None, data: Path) -> list[str]:
    found = {label_key(str(label)): str(label) for label in reversed(train.label_names)}
    if wanted is None:
        return [found[key] for key in sorted(found)]
    for name in wanted:
        if label_key(name) not in found:
            known = {file.label for file in find_files(data)}
            raise SketchExplainError(f"{data}: {unknown_name('class', name, known)}")
    return list({label_key(name): name for name in wanted}.values())


def _held_out(sketches: SketchSet, classes: Sequence[str], seed: int) -> np.ndarray:
    """A mask of a tenth of each class. Copies of one drawing stay together."""
    rng = np.random.default_rng(seed)
    labels, prints = sketches.class_numbers(classes), sketches.fingerprints()
    chosen = []
    for label in range(len(classes)):
        distinct = rng.permutation(np.unique(prints[labels == label]))
        chosen.append(distinct[: min(len(distinct) - 1, max(1, round(HELD_OUT_SHARE * len(distinct))))])
    return np.isin(prints, np.concatenate(chosen))


def folds(splits: Splits, count: int, seed: int) -> Iterator[Splits]:
    """The training and validation data, pooled and divided `count` ways. The test data stays apart."""
    from sklearn.model_selection import StratifiedKFold

    pool = SketchSet.joined([splits.train, splits.valid])
    distinct, firsts, copy_of = np.unique(pool.fingerprints(), return_index=True, return_inverse=True)
    labels = pool.class_numbers(splits.classes)[firsts]
    if np.bincount(labels).min() < count:
        raise SketchExplainError(f"{count} folds need at least {count} training sketches of every class")
    for _, held in StratifiedKFold(count, shuffle=True, random_state=seed).split(distinct, labels):
        chosen = np.isin(copy_of, held)
        yield replace(splits, train=pool[~chosen], valid=pool[chosen])
