"""Class names, and the spellings that mean the same class."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from sketchexplain.common.errors import unknown_name
from sketchexplain.common.files import BUNDLED

# Spaces, underscores and hyphens between two words. In `angle_-2`, the last hyphen is a minus sign and stays.
_BETWEEN_WORDS = re.compile(r"(?<=[^\s_-])[\s_-]+?(?=[^\s_-]|-\d)")
_WHOLE_NUMBER_WITH_POINT = re.compile(r"(-?\d+)\.0+")


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """What the spellings of one class have in common.

    `cell_phone` is `Cell Phone` and `1.0` is `1`. But `-2` is not `2`, and the letter `A` is not `a`.
    """
    text = unicodedata.normalize("NFC", label).strip()
    if len(text) == 1:
        return text
    if number := _WHOLE_NUMBER_WITH_POINT.fullmatch(text):
        return number[1]
    return _BETWEEN_WORDS.sub(" ", text.casefold())


def class_numbers(labels: Sequence[str | None], classes: Sequence[str]) -> list[int]:
    """Each label's place in `classes`, or -1. A class that is spelt exactly as the label comes first."""
    exact = {name: place for place, name in enumerate(classes)}
    by_key = {label_key(name): place for name, place in exact.items()}
    return [-1 if label is None else exact.get(label, by_key.get(label_key(label), -1)) for label in labels]


def class_number(name: str, classes: Sequence[str]) -> int:
    """The place of a class that a user asked for by name. A letter may be in the other case if that is clear."""
    for number in class_numbers([name, name.swapcase()], classes):
        if number >= 0:
            return number
    raise unknown_name("class", name, classes)


def spellings_by_class(labels: Iterable[str | None]) -> list[list[str]]:
    """The distinct labels, grouped by the class that they mean, in order of class."""
    groups: dict[str, list[str]] = {}
    for label in dict.fromkeys(labels):
        if label is not None:
            groups.setdefault(label_key(label), []).append(label)
    return [groups[key] for key in sorted(groups)]


@cache
def quickdraw_classes() -> tuple[str, ...]:
    """The names of QuickDraw's 345 classes."""
    return tuple((BUNDLED / "quickdraw345.txt").read_text("utf-8").splitlines())
