"""Options declared once, as dataclass fields. Flags, forms and docs are derived from them."""

from __future__ import annotations

import dataclasses
import math
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from sketchexplain.common.errors import SketchExplainError, unknown_name

T = TypeVar("T")


def option(
    default: T, help: str, *, minimum: float | None = None, maximum: float | None = None, is_path: bool = False
) -> T:
    """A dataclass field of type bool, int, float, str or Literal, optionally `| None`.

    Set `is_path` if it names a file: the web page then neither shows nor accepts it.
    """
    metadata = {"help": help, "minimum": minimum, "maximum": maximum, "is_path": is_path}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Option:
    name: str
    type: type
    default: Any
    choices: tuple[Any, ...] = ()
    help: str = ""
    minimum: float | None = None
    maximum: float | None = None
    is_path: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def checked(self, given: Any) -> Any:
        """The value as this option's type; text is parsed."""
        if given is None and self.default is None:
            return None
        try:
            value = self.type(given)
            exact = value == given or (isinstance(given, str) and self.type is not bool) or self.type is str
        except (TypeError, ValueError, OverflowError):
            exact = False
        if not exact or (self.type is float and not math.isfinite(value)):
            wanted = {int: "a whole number", float: "a number", bool: "true or false"}[self.type]
            raise SketchExplainError(f"{self.flag} must be {wanted}, not {given!r}")
        if self.choices and value not in self.choices:
            choices = ", ".join(map(str, self.choices))
            raise SketchExplainError(f"{self.flag} must be one of {choices}, not {given!r}")
        if self.minimum is not None and value < self.minimum:
            raise SketchExplainError(f"{self.flag} must be at least {self.minimum}, not {given}")
        if self.maximum is not None and value > self.maximum:
            raise SketchExplainError(f"{self.flag} must be at most {self.maximum}, not {given}")
        return value


def options_of(declaration: Any) -> list[Option]:
    hints = typing.get_type_hints(declaration if isinstance(declaration, type) else type(declaration))
    if any(isinstance(getattr(declaration, name, None), dataclasses.Field) for name in hints):
        raise TypeError("a class with options needs the decorator @dataclass(frozen=True)")
    found = []
    for field in dataclasses.fields(declaration):
        kind = hints[field.name]
        choices: tuple[Any, ...] = ()
        if typing.get_origin(kind) in (typing.Union, types.UnionType):
            kind = next(member for member in typing.get_args(kind) if member is not type(None))
        if typing.get_origin(kind) is Literal:
            choices = typing.get_args(kind)
            kind = type(choices[0])
        if kind not in (bool, int, float, str) or field.default is dataclasses.MISSING:
            raise TypeError(f"option {field.name!r} needs a default and a type of bool, int, float or str")
        found.append(Option(field.name, kind, getattr(declaration, field.name), choices, **field.metadata))
    return found


def configured(defaults: T, values: Mapping[str, Any], owner: str) -> T:
    """A copy of the dataclass instance `defaults` with `values` set, and every field checked."""
    declared = {option.name: option for option in options_of(defaults)}
    for name in values:
        if not declared:
            raise SketchExplainError(f"{owner} takes no options, but was given {name!r}")
        if name not in declared:
            raise unknown_name(f"option of {owner}", name, declared)
    checked = {name: option.checked(values.get(name, option.default)) for name, option in declared.items()}
    return dataclasses.replace(defaults, **checked)  # type: ignore[type-var]
