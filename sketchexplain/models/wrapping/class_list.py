"""The names of a model's classes, from the forms in which people keep them."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.models.architecture import check_classes


def class_list(classes: Iterable[Any]) -> list[str]:
    """The names in the order of the model's scores.

    `classes` is a list of names or numbers, a dict from name to number as torchvision's `class_to_idx`, or one from
    number to name as transformers' `id2label`.
    """
    if isinstance(classes, Mapping):
        classes = _in_order_of_number(classes)
    elif isinstance(classes, str | set | frozenset) or not isinstance(classes, Iterable):
        kind = type(classes).__name__
        raise SketchExplainError(f"classes must be a list of names in the order of the model's scores, not {kind!r}")
    names = [str(name).rstrip("\r\n") for name in classes]  # as `readlines` leaves them
    check_classes(names)
    return names


def _in_order_of_number(classes: Mapping[Any, Any]) -> list[Any]:
    if all(isinstance(number, Integral) for number in classes.values()):
        by_number = {str(number): name for name, number in classes.items()}
    else:
        by_number = {str(number): name for number, name in classes.items()}  # JSON turns these keys into text
    numbers = [str(number) for number in range(len(classes))]
    if set(by_number) != set(numbers):
        raise SketchExplainError(f"a dict of classes must pair each name with one number from 0 to {len(classes) - 1}")
    return [by_number[number] for number in numbers]
