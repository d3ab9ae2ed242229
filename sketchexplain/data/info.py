"""What a data set holds."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

from sketchexplain.common.errors import OnBad, SketchExplainError
from sketchexplain.drawing.panels import Panel, sheet
from sketchexplain.readers.discovery import find_files, find_splits
from sketchexplain.readers.reading import read_files
from sketchexplain.sketches.sketchset import SketchSet

_TILES = 96


def read_by_split(data: Path, on_bad: OnBad) -> dict[str, SketchSet]:
    files = find_splits(data) or {"all": find_files(data)}
    sets = {split: read_files(its_files, None, None, on_bad) for split, its_files in files.items()}
    if not any(map(len, sets.values())):
        raise SketchExplainError(f"{data}: it holds no usable sketches")
    return {split: sketches for split, sketches in sets.items() if len(sketches)}


def describe(sets: Mapping[str, SketchSet]) -> dict[str, Any]:
    prints = {split: np.unique(sketches.fingerprints()) for split, sketches in sets.items()}
    return {
        "count": sum(map(len, sets.values())),
        "splits": {split: _statistics(sketches, len(prints[split])) for split, sketches in sets.items()},
        "duplicates_across_splits": {
            f"{one} and {other}": len(np.intersect1d(prints[one], prints[other], assume_unique=True))
            for one, other in combinations(sets, 2)
        },
    }


def _statistics(sketches: SketchSet, distinct: int) -> dict[str, Any]:
    def spread(values: np.ndarray) -> dict[str, float] | None:
        if not len(values):
            return None
        return {"mean": round(float(values.mean()), 2), "median": float(np.median(values)), "max": int(values.max())}

    per_class: Counter[str] = Counter()
    for label, count in zip(sketches.label_names, np.bincount(sketches.records["label"]).tolist(), strict=False):
        per_class[str(label)] += count
    drawn = ~sketches.records["from_image"]
    return {
        "count": len(sketches),
        "images": int((~drawn).sum()),
        "repeats": len(sketches) - distinct,
        "strokes": spread(sketches.stroke_counts[drawn]),
        "points": spread(sketches.point_counts[drawn]),
        "classes": dict(per_class),
    }


def contact_sheet(sketches: SketchSet, title: str) -> Image:
    """Sketches from evenly spaced places in the set."""
    places = np.unique(np.linspace(0, len(sketches) - 1, _TILES).round().astype(int))
    return sheet(
        [Panel(104).sketch(sketch).finish(sketch.label or "no label") for sketch in sketches[places]], 12, title
    )
