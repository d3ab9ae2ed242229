"""The sketches that a measurement may rest on."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sketchexplain.common.errors import OnBad, SketchExplainError, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.common.labels import class_number
from sketchexplain.models.acceptance import acceptable, with_strokes
from sketchexplain.models.loading import as_model, default_classes, default_model
from sketchexplain.models.protocols import Classifier
from sketchexplain.models.seen import record_of, seen_by
from sketchexplain.readers.layout.data_layout import data_layout
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

_WINDOW = 20_000


@dataclass(frozen=True)
class HeldOut:
    """The `sketches` to measure `models` on, and how many others the data holds.

    `left_out` counts those that a model has seen, and `unknown_label_count` those of a class that a model lacks.
    `trained_on` names the models that have seen some of `sketches`, which takes `include_seen`.
    `sketches` is `data[rows]`. Take them in parts from there if a copy of them all would be too large.
    """

    data: SketchSet = field(repr=False)
    rows: np.ndarray = field(repr=False)
    models: list[Classifier]
    left_out: int
    unknown_label_count: int
    trained_on: list[str]

    @cached_property
    def sketches(self) -> SketchSet:
        """The sketches to measure on. Pictures are traced if none of the models reads them as they are."""
        return self.data if len(self.rows) == len(self.data) else self.data[self.rows]

    def notes(self) -> list[str]:
        """What a reader of the figures should be told, a sentence each."""
        notes = []
        if self.left_out:
            them = "it" if self.left_out == 1 else "them"
            notes.append(f"{_were(self.left_out)} left out, because a model saw {them} in training.")
        if self.unknown_label_count:
            notes.append(f"{_were(self.unknown_label_count)} left out, being of classes that a model does not know.")
        for name in self.trained_on:
            notes.append(f"Warning: {name} was trained on sketches in this data, so its figures are too good.")
        for model in self.models:
            record = record_of(model)
            if record.older_runs and not (record.count or self.left_out or self.trained_on):
                notes.append(
                    f"{model.info.name} is from an earlier release, which recorded only three training sketches of "
                    "each class. None of those is in this data, but others may be."
                )
        return notes


def _were(count: int) -> str:
    return "1 sketch was" if count == 1 else f"{count:,} sketches were"


def held_out(
    data: PathLike | Sequence[Sketch],
    models: Sequence[Classifier | PathLike] = (),
    *,
    classes: Sequence[str] | None = None,
    per_class: int | None = None,
    splits: Sequence[str] = ("test", "valid"),
    include_seen: bool = False,
    defaults: Callable[[bool], Sequence[Classifier]] = lambda pictures: [default_model(pictures)],
    on_bad: OnBad = refuse,
) -> HeldOut:
    """The sketches of `data` that all the `models` can take, know the class of, and have not seen in training.

    Of a folder it reads the first of `splits` that is there, or else everything. `classes` keeps only those classes,
    `per_class` reads only the first so many of each from files, and `include_seen` keeps what the models have seen.
    With no models, `defaults(pictures)` chooses them, where `pictures` says whether the data holds any.
    It is an error if no sketch is left.
    """
    classifiers = [as_model(model) for model in models]
    known_classes = classifiers[0].classes if classifiers else default_classes()
    if classes is not None:
        classes = [known_classes[class_number(name, known_classes)] for name in classes]
    sketches = _read(data, splits, known_classes, classes, per_class, on_bad)
    if not classifiers:  # a stray picture, which will not be measured, must not choose the model
        of_known_class = sketches.class_numbers(known_classes) >= 0
        deciding = sketches.records[of_known_class] if of_known_class.any() else sketches.records
        classifiers = list(defaults(bool(deciding["from_image"].any())))

    known = _of_known_classes(sketches, classifiers)
    seen, trained_on = np.zeros(len(sketches), bool), []
    for model in classifiers:
        try:
            seen_by_model = seen_by(model, sketches, known)
        except SketchExplainError:
            if not include_seen:
                raise
            continue  # its record is damaged, and is not needed
        seen |= seen_by_model
        if seen_by_model.any():
            trained_on.append(model.info.name)
    kept = known if include_seen else known & ~seen
    if not kept.any():
        raise SketchExplainError(
            f"no sketch is left to measure on: {' or '.join(trained_on)} learnt from all {known.sum():,}, or had its "
            "epoch chosen by them; give other data, or add --include-seen"
        )

    rows = np.flatnonzero(kept)
    if sketches.records["from_image"].any() and not any(model.info.reads_images for model in classifiers):
        sketches, rows = with_strokes(sketches[rows]), np.arange(len(rows))
    for model in classifiers:
        rows = _taken_by(model, sketches, rows, on_bad)
    left_out, unknown_count = int((known & ~kept).sum()), int((~known).sum())
    return HeldOut(sketches, rows, classifiers, left_out, unknown_count, trained_on if include_seen else [])


def _taken_by(model: Classifier, sketches: SketchSet, rows: np.ndarray, on_bad: OnBad) -> np.ndarray:
    windows = np.split(rows, range(_WINDOW, len(rows), _WINDOW))
    taken = np.concatenate([window[acceptable(model, sketches[window], on_bad)] for window in windows])
    if not len(taken):
        raise SketchExplainError(f"{model.info.name} can take none of the sketches")
    return taken


def _read(
    data: PathLike | Sequence[Sketch],
    splits: Sequence[str],
    known_classes: Sequence[str],
    wanted: Sequence[str] | None,
    per_class: int | None,
    on_bad: OnBad,
) -> SketchSet:
    if isinstance(data, str | os.PathLike):
        layout = data_layout(data, known_classes)
        sketches = layout.read(layout.first_split(*splits), wanted, per_class, on_bad=on_bad)
    else:
        sketches = SketchSet.of(data)
        if wanted is not None:
            sketches = sketches[sketches.class_numbers(wanted) >= 0]
    if not len(sketches):
        raise SketchExplainError("the data holds no usable sketches" + (f" of {', '.join(wanted)}" if wanted else ""))
    return sketches


def _of_known_classes(sketches: SketchSet, models: Sequence[Classifier]) -> np.ndarray:
    known = np.ones(len(sketches), bool)
    for model in models:
        its_own = sketches.class_numbers(model.classes) >= 0
        if not its_own.any():
            labels = ", ".join(map(repr, sketches.label_names[:3]))
            raise SketchExplainError(
                f"{sketches[0].source}: {model.info.name} knows none of the data's labels ({labels})"
            )
        known &= its_own
    if not known.any():
        raise SketchExplainError("no class of the data is known to all the models")
    return known
