"""A data set's layout: decided once, told to the user, and then used for all reading."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common.errors import BadSketch, OnBad, SketchExplainError, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.common.labels import spellings_by_class
from sketchexplain.common.safe_text import encodable
from sketchexplain.readers.layout.survey import Survey, listed, log, log_skipped, survey
from sketchexplain.readers.layout.walking import Skipped
from sketchexplain.readers.reader import SPLITS
from sketchexplain.readers.selecting import Selection, read_selection
from sketchexplain.readers.sketch_file import STANDARD_INPUT, SketchFile
from sketchexplain.sketches.sketchset import SketchSet

_IN_NO_SPLIT = "in none of the splits"
_MOST_CLASSES_LISTED = 30


@dataclass(frozen=True)
class DataLayout(os.PathLike[str]):
    """How a data set is arranged. `data_layout` makes one, and it may be passed wherever a data set's path is taken.

    `labels_from` says in words what labels a record that has no label of its own. `skipped` holds the `path` and
    `reason` of everything that is not read, and `notes` whatever else a user should know.
    """

    root: Path
    files: Sequence[SketchFile]
    labels_from: str
    skipped: Sequence[Skipped] = ()
    notes: Sequence[str] = ()
    label_problem: str | None = None

    def __fspath__(self) -> str:
        return str(self.root)

    def __str__(self) -> str:
        return "stdin" if self.root == STANDARD_INPUT else encodable(str(self.root))

    def __repr__(self) -> str:
        return f"<DataLayout {self.description()}>"

    @property
    def splits(self) -> tuple[str, ...]:
        """Those of `train`, `valid` and `test` that the data set has. It is empty if the data is not split."""
        present = {file.split for file in self.files}
        return tuple(split for split in SPLITS if split in present)

    @property
    def has_pictures(self) -> bool:
        """Whether any file holds pictures, which have no strokes."""
        return any(file.reader.reads_images for file in self.files)

    @property
    def is_bitmaps(self) -> bool:
        """Whether every file holds many pictures. Converting them all is slow, so it pays to read with `per_class`."""
        return all(file.reader.reads_images and not file.reader.one_per_file for file in self.files)

    def first_split(self, *wanted: str) -> str | None:
        """The first of the `wanted` splits that the data set has, or None."""
        return next((split for split in wanted if split in self.splits), None)

    def description(self) -> str:
        """The layout in one sentence."""
        splits = f"splits {', '.join(self.splits)}" if self.splits else "not split"
        return f"{self}: {splits}; labels from {self._origin_of_labels()}."

    def summary(self) -> dict[str, Any]:
        """The layout as JSON values."""
        return {
            "splits": list(self.splits),
            "labels_from": self._origin_of_labels(),
            "skipped": [{"path": encodable(str(entry.path)), "reason": entry.reason} for entry in self.skipped],
            "notes": list(self.notes),
        }

    def read(
        self,
        split: str | None = None,
        classes: Sequence[str] | None = None,
        per_class: int | None = None,
        *,
        need_labels: bool = False,
        on_bad: OnBad = refuse,
    ) -> SketchSet:
        """The sketches of one split, or of all; only those of `classes`; only the first `per_class` of each.

        With `need_labels`, a sketch without a label is a bad record. The layout and what was read are told to the
        logger `sketchexplain`, which the command line prints.
        """
        files = [file for file in self.files if split in (None, file.split)]
        if self.label_problem and any(not file.reader.has_labels for file in files):
            raise SketchExplainError(self.label_problem)
        log.info("Data in %s", self.description())
        for note in self.notes:
            log.warning("%s", note)
        log_skipped(self.skipped)

        sketches, other_classes = read_selection(files, Selection(classes, per_class), on_bad)
        if self.label_problem and (None in sketches.label_counts() or None in other_classes):
            raise SketchExplainError(self.label_problem)
        if need_labels:
            sketches = _labelled_only(sketches, on_bad)
        if files:
            _log_contents(split or "all", sketches, other_classes)
        return sketches

    def _origin_of_labels(self) -> str:
        in_records = any(file.reader.has_labels for file in self.files)
        if not any(file.label for file in self.files):
            return "the records" if in_records else "nowhere"
        return f"the records, else {self.labels_from}" if in_records else self.labels_from


def data_layout(path: PathLike, classes: Sequence[str] = ()) -> DataLayout:
    """Decides a data set's splits, where its labels come from, and what is skipped. An ambiguous one is refused.

    `path` is a folder, a file or `FILE:N`. `classes` are the names that are expected, such as a model's; they show
    which folders or files are named after classes. A layout is returned as it is.

        layout = sx.data_layout("quickdraw")
        sketches = layout.read(layout.first_split("test", "valid"), per_class=10)
    """
    if isinstance(path, DataLayout):
        return path
    root = Path(path)
    found = survey(root, classes)
    if found.split_problem:
        raise SketchExplainError(found.split_problem)
    layout = DataLayout(root, found.files, found.labels_from, found.skipped, label_problem=found.label_problem)
    return _with_split_folders(layout, found) if layout.splits else _with_splits_inside_files(layout)


def _with_split_folders(layout: DataLayout, found: Survey) -> DataLayout:
    inside = [file for file in layout.files if file.split]
    outside = [file for file in layout.files if not file.split]
    rival = _first_with_data(layout.root, [file for file in outside if file.path not in found.beside_splits])
    if rival:
        raise SketchExplainError(
            f"{layout}: only part of the data is split: {inside[0].name} is in a split, and {rival.name} is not; "
            "name one data set, or move the rest into the splits"
        )
    return _keeping(layout, inside, [file.path for file in outside])


def _with_splits_inside_files(layout: DataLayout) -> DataLayout:
    """sketch-rnn's archives each hold their own splits."""
    inside: list[SketchFile] = []
    outside: list[SketchFile] = []
    other_members: list[Path] = []
    for file in layout.files:
        is_whole_file = not file.record and file.path.is_file()
        members = file.reader.splits(file.path) if file.reader.splits and is_whole_file else {}
        if not any(name in SPLITS for name in members):
            outside.append(file)
            continue
        for name, read in members.items():
            if name in SPLITS:
                inside.append(replace(file, reader=replace(file.reader, read=read), split=name, may_be_empty=True))
            else:
                other_members.append(Path(f"{file.path}:{name}"))
    if not inside:
        return layout
    if rival := _first_with_data(layout.root, outside):
        return replace(layout, notes=[f"The splits inside {inside[0].name} are not used, as {rival.name} has none."])
    return _keeping(layout, inside, [file.path for file in outside] + other_members)


def _first_with_data(root: Path, files: Sequence[SketchFile]) -> SketchFile | None:
    """The first file that is more than a stray, such as a preview picture at the top or a table of class names."""
    for file in files:
        is_loose_drawing = file.reader.one_per_file and file.path.parent == root
        if not is_loose_drawing and file.holds_drawings():
            return file
    return None


def _keeping(layout: DataLayout, files: Sequence[SketchFile], in_no_split: Sequence[Path]) -> DataLayout:
    skipped = [*layout.skipped, *(Skipped(path, _IN_NO_SPLIT) for path in in_no_split)]
    return replace(layout, files=files, skipped=skipped)


def _labelled_only(sketches: SketchSet, on_bad: OnBad) -> SketchSet:
    unlabelled = np.array([label is None for label in sketches.label_names], bool)[sketches.records["label"]]
    if not unlabelled.any():
        return sketches
    for sketch in sketches[unlabelled]:
        on_bad(BadSketch(f'{sketch.source}: it has no label; give it a "word", or put it in its class\'s folder'))
    return SketchSet.joined([sketches[~unlabelled]])  # joining drops the label that is no longer used


def _log_contents(split: str, sketches: SketchSet, other_classes: Sequence[str | None]) -> None:
    counts = sketches.label_counts()
    classes = spellings_by_class(counts)
    names = listed([spellings[0] for spellings in classes], _MOST_CLASSES_LISTED)
    log.info(
        "Read %s: %s of %s%s",
        split,
        _counted(len(sketches), "sketch"),
        _counted(len(classes), "class"),
        f" ({names})." if names else ".",
    )
    for spellings in classes:
        if len(spellings) > 1:
            log.warning("Taken as one class: %s.", ", ".join(map(repr, spellings)))
    if None in counts:
        first = np.flatnonzero(sketches.records["label"] == list(sketches.label_names).index(None))[0]
        log.warning("Without a label: %s, first %s.", _counted(counts[None], "sketch"), sketches[first].source)
    if other_classes:
        others = [spellings[0] for spellings in spellings_by_class(other_classes)]
        others += ["those without a label"] if None in other_classes else []
        log.info("Not asked for in %s: %s.", split, listed(others))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}es"
