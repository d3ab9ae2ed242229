"""Recognising what sketchexplain wrote, so that it is never read as data."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from sketchexplain.common.files import RESULTS_MARK

RESULTS = "results of sketchexplain"
MODEL = "a model"
CACHE = "sketchexplain's cache"

_FIGURE_MARK = b"Made by sketchexplain"
_MOST_FIGURES = 32
_WEIGHTS = {"model.safetensors", "checkpoint.safetensors", "pytorch_model.bin"}
# Release 0.3.0 left no mark. Each of its commands is known by a file that it always wrote, and wrote these beside it.
_UNMARKED_OUTPUT = {
    "results.ndjson": r"index\.html|\d{4,}-.+-.+\.(npz|png|gif)",
    "evaluation.json": r"(confusion|mistakes)\.png",
    "scores.json": r"scores\.(csv|png)|curves\.png",
    "order.json": r"order\.png",
    "accuracy.json": r"primitives-\d+\.json|(embedding|clusters|replacements)\.png",
    "run.json": r"transfer-map\.(json|csv|png)|(examples|learning-curve)\.png|sources|fold-\d+",
}


def kind_of_own_folder(names: Collection[str]) -> str | None:
    """`RESULTS`, `MODEL` or `CACHE` if a folder with these entries is wholly ours."""
    if RESULTS_MARK in names:
        return RESULTS
    if not _WEIGHTS.isdisjoint(names) and ("config.json" in names or "run.json" in names):
        return MODEL
    if all(name in names for name in ("points", "pen_up", "offsets", "records")):
        return CACHE
    return None


def own_entries(names: Collection[str]) -> set[str]:
    """Those of a folder's entries that are unmarked output. The user's files beside them are still data."""
    own = {"contact-sheet.png", "sketchexplain-results"}.intersection(names)
    for sign, pattern in _UNMARKED_OUTPUT.items():
        if sign in names:
            companions = {name for name in names if re.fullmatch(pattern, name)}
            if companions:  # alone, `results.ndjson` may well be the user's
                own |= companions | {sign}
    return own


def own_figures(folder: Path, names: Collection[str]) -> set[str]:
    """What `figure` wrote, which says so in its metadata. A folder of many pictures is data, and is not searched."""
    pictures = [name for name in names if name.lower().endswith((".png", ".svg"))]
    if len(pictures) > _MOST_FIGURES:
        return set()
    return {name for name in pictures if _is_marked(folder / name)}


def _is_marked(path: Path) -> bool:
    if path.is_file():  # opening a pipe would wait
        with suppress(OSError), path.open("rb") as stream:
            return _FIGURE_MARK in stream.read(2048)
    return False
