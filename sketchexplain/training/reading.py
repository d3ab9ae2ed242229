"""Reading a data set for training."""

import logging
from collections.abc import Sequence

from sketchexplain.common.errors import OnBad, SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.common.labels import label_key
from sketchexplain.models.architecture import check_classes
from sketchexplain.readers.layout.data_layout import data_layout
from sketchexplain.sketches.sketchset import SketchSet
from sketchexplain.training.splits import Splits

_MOST_NAMED = 10
_log = logging.getLogger("sketchexplain")


def read_splits(data: PathLike, classes: Sequence[str] | None, per_class: int | None, on_bad: OnBad) -> Splits:
    """The splits that `data` has; the others are empty."""
    check_classes(classes or ())
    layout = data_layout(data, classes or ())
    if layout.splits and "train" not in layout.splits:
        raise SketchExplainError(
            f"{data}: it has {' and '.join(layout.splits)} data but no train split, and held-out data is not trained on"
        )
    train = layout.read(layout.first_split("train"), classes, per_class, need_labels=True, on_bad=on_bad)
    names = _classes_of(train, classes, data)

    def held_out(split: str) -> SketchSet:
        if split not in layout.splits:
            return SketchSet.of([])
        return _of_classes(layout.read(split, classes, need_labels=True, on_bad=on_bad), names, split)

    return Splits.of(names, train, held_out("valid"), held_out("test"))


def _classes_of(train: SketchSet, wanted: Sequence[str] | None, data: PathLike) -> list[str]:
    found = {label_key(str(label)): str(label) for label in reversed(train.label_names)}
    for name in wanted or ():
        if label_key(name) not in found:
            raise SketchExplainError(f"{data}: it holds no training sketch of the class {name!r}")
    names = [found[key] for key in sorted(found)] if wanted is None else list(wanted)
    if len(names) < 2:
        raise SketchExplainError(f"{data}: training needs sketches of at least two classes, and found {names}")
    return names


def _of_classes(sketches: SketchSet, classes: Sequence[str], split: str) -> SketchSet:
    known = sketches.class_numbers(classes) >= 0
    if known.all():
        return sketches
    others = list(map(repr, sketches[~known].label_counts()))
    listed = ", ".join(others[:_MOST_NAMED]) + (", ..." if len(others) > _MOST_NAMED else "")
    _log.warning(f"{(~known).sum():,} {split} sketches were left out, being of classes that training lacks: {listed}")
    return sketches[known]
