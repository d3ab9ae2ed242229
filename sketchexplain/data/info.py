"""What a data set holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from PIL.Image import Image

from sketchexplain.common import ragged
from sketchexplain.common.errors import OnBad, SketchExplainError, refuse
from sketchexplain.common.files import PathLike
from sketchexplain.common.labels import spellings_by_class
from sketchexplain.drawing.panels import Panel, sheet
from sketchexplain.readers.layout.data_layout import DataLayout, data_layout
from sketchexplain.sketches.copies import copy_groups, found_among, keys_of
from sketchexplain.sketches.sketchset import SketchSet

_TILES = 96
# The search for inexact copies takes several times as long as reading QuickDraw's binary files, and is of little use
# among them, since that format fixes scale and simplification.
_MOST_BINARY_SEARCHED = 200_000


@dataclass(frozen=True)
class Copies:
    """For each split, how many sketches repeat another in it; for each pair of splits, how many drawings they share."""

    repeats: dict[str, int]
    shared: dict[tuple[str, str], int]
    exact_only: bool


@dataclass(frozen=True)
class DataInfo:
    """A data set's `layout`, the sketches of each of its `splits` (`all`, if it has none) and their `copies`."""

    layout: DataLayout
    splits: Mapping[str, SketchSet]
    copies: Copies

    def summary(self) -> dict[str, Any]:
        """What `data info --json` prints."""
        return {
            "count": sum(map(len, self.splits.values())),
            "splits": {split: _statistics(each, self.copies.repeats[split]) for split, each in self.splits.items()},
            "duplicates_across_splits": {" and ".join(pair): count for pair, count in self.copies.shared.items()},
            "exact_copies_only": self.copies.exact_only,
            "layout": self.layout.summary(),
        }

    def contact_sheet(self) -> Image:
        """Sketches from evenly spaced places in the first split."""
        sketches = next(iter(self.splits.values()))
        places = np.unique(np.linspace(0, len(sketches) - 1, _TILES).round().astype(int))
        tiles = [Panel(104).sketch(sketch).finish(sketch.label or "no label") for sketch in sketches[places]]
        return sheet(tiles, 12, str(self.layout))


def data_info(data: PathLike, classes: Sequence[str] | None = None, *, on_bad: OnBad = refuse) -> DataInfo:
    """Reads every split of a data set, or only its `classes`, and finds the copies in any format or scale.

    sx.data_info("quickdraw").summary()["duplicates_across_splits"]
    """
    layout = data_layout(data, classes or ())
    sets = {split or "all": layout.read(split, classes, on_bad=on_bad) for split in layout.splits or [None]}
    sets = {split: sketches for split, sketches in sets.items() if len(sketches)}
    if not sets:
        raise SketchExplainError(f"{layout}: it holds no usable sketches")
    is_binary = all(file.reader.name == "quickdraw-binary" for file in layout.files)
    if is_binary and sum(map(len, sets.values())) > _MOST_BINARY_SEARCHED:
        return DataInfo(layout, sets, _exact_copies(sets))
    return DataInfo(layout, sets, _copies(sets))


def _copies(sets: Mapping[str, SketchSet]) -> Copies:
    sizes = np.array([len(sketches) for sketches in sets.values()])
    keys = dict(zip(sets, ragged.split(keys_of(*sets.values()), sizes), strict=True))
    groups = {split: copy_groups(sketches, keys[split]) for split, sketches in sets.items()}
    shared = {}
    for pair in combinations(sets, 2):
        smaller, larger = sorted(pair, key=lambda split: len(sets[split]))
        in_both = found_among(sets[smaller], np.sort(keys[larger]))
        shared[pair] = len(np.unique(groups[smaller][in_both]))
    repeats = {split: len(numbers) - len(np.unique(numbers)) for split, numbers in groups.items()}
    return Copies(repeats, shared, exact_only=False)


def _exact_copies(sets: Mapping[str, SketchSet]) -> Copies:
    distinct = {split: np.unique(sketches.fingerprints()) for split, sketches in sets.items()}
    shared = {
        (one, other): len(np.intersect1d(distinct[one], distinct[other], assume_unique=True))
        for one, other in combinations(sets, 2)
    }
    return Copies({split: len(sets[split]) - len(distinct[split]) for split in sets}, shared, exact_only=True)


def _statistics(sketches: SketchSet, repeats: int) -> dict[str, Any]:
    counts = sketches.label_counts()
    drawn = ~sketches.records["from_image"]
    return {
        "count": len(sketches),
        "images": int((~drawn).sum()),
        "repeats": repeats,
        "strokes": _spread(sketches.stroke_counts[drawn]),
        "points": _spread(sketches.point_counts[drawn]),
        "classes": {names[0]: sum(counts[name] for name in names) for names in spellings_by_class(counts)},
        "unlabelled": counts.get(None, 0),
        "with_parts": int(np.count_nonzero(sketches.records["parts"])),
    }


def _spread(values: np.ndarray) -> dict[str, float] | None:
    if not len(values):
        return None
    return {"mean": round(float(values.mean()), 2), "median": float(np.median(values)), "max": int(values.max())}
