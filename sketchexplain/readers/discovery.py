"""A stand-in until its callers use `data_layout`."""

from typing import Any

from sketchexplain.readers.layout.data_layout import data_layout
from sketchexplain.readers.sketch_file import SketchFile

__all__ = ["SketchFile"]


def find_files(root: Any, classes: Any = ()) -> Any:
    return list(data_layout(root, classes).files)


def find_splits(root: Any, classes: Any = ()) -> Any:
    layout = data_layout(root, classes)
    return {split: [file for file in layout.files if file.split == split] for split in layout.splits}


def split_or_whole(root: Any, wanted: Any, classes: Any = ()) -> Any:
    layout = data_layout(root, classes)
    return [file for file in layout.files if layout.first_split(*wanted) in (None, file.split)]
