"""Class names, and the spellings that mean the same class."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from sketchexplain.common.errors import unknown_name


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """What `cell_phone`, `Cell Phone` and `cell-phone` have in common."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", label).casefold()).strip()


def class_numbers(labels: Sequence[str | None], classes: Sequence[str]) -> list[int]:
    """Each label's place in `classes`, or -1."""
    places = {label_key(name): place for place, name in enumerate(classes)}
    return [-1 if label is None else places.get(label_key(label), -1) for label in labels]


def class_number(name: str, classes: Sequence[str]) -> int:
    (number,) = class_numbers([name], classes)
    if number < 0:
        raise unknown_name("class", name, classes)
    return number
