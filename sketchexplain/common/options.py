"""Options declared once, as dataclass fields. Flags, forms and docs are derived from them."""

from __future__ import annotations

import dataclasses
import math
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from sketchexplain.common.errors import BadOption, SketchExplainError, unknown_name

T = TypeVar("T")


# No option means anything past this size, and larger numbers overflow in the libraries that they reach.
LARGEST_NUMBER = 2**32 - 1
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false"}


def option(
    default: T, help: str, *, minimum: float | None = None, maximum: float | None = None, is_path: bool = False
) -> T:
    """A dataclass field that becomes a flag, a keyword argument and a field on the web page.

    Its type is bool, int, float, str or a Literal, optionally `| None`. `tuple[int, ...]` and the like make a flag that
    may be repeated. Set `is_path` if it names a file: the web page then neither shows nor accepts it.

        steps: int = option(40, "Steps of gradient descent.", minimum=1)
    """
    metadata = {"help": help, "minimum": minimum, "maximum": maximum, "is_path": is_path}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Option:
    """What `options_of` tells of one field. If `repeated`, the value is a tuple of `type`."""

    name: str
    type: type
    default: Any
    choices: tuple[Any, ...] = ()
    help: str = ""
    minimum: float | None = None
    maximum: float | None = None
    is_path: bool = False
    repeated: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def checked(self, given: Any) -> Any:
        """The value as this option's type; text is parsed. A wrong one raises `BadOption`."""
        if given is None and self.default is None:
            return None
        if self.repeated:
            return tuple(map(self._checked_one, given if isinstance(given, list | tuple) else [given]))
        return self._checked_one(given)

    def _checked_one(self, given: Any) -> Any:
        value = self._converted(given)
        if self.choices and value not in self.choices:
            raise BadOption(self.name, f"must be one of {', '.join(map(str, self.choices))}, not {given!r}")
        if self.type in (int, float):
            least = -LARGEST_NUMBER if self.minimum is None else self.minimum
            most = LARGEST_NUMBER if self.maximum is None else self.maximum
            if value < least:
                raise BadOption(self.name, f"must be at least {least}, not {given}")
            if value > most:
                raise BadOption(self.name, f"must be at most {most}, not {given}")
        return value

    def _converted(self, given: Any) -> Any:
        if self.type is str:
            return str(given)
        wrong_type = BadOption(self.name, f"must be {_TYPE_NAMES[self.type]}, not {given!r}")
        try:
            value = self.type(given)
        except (TypeError, ValueError, OverflowError):
            raise wrong_type from None
        was_parsed = isinstance(given, str) and self.type is not bool
        if (value != given and not was_parsed) or (self.type is float and not math.isfinite(value)):
            raise wrong_type
        return value


def options_of(declaration: Any) -> list[Option]:
    """The options of a dataclass, or of an instance, whose values are then the defaults."""
    hints = typing.get_type_hints(declaration if isinstance(declaration, type) else type(declaration))
    if any(isinstance(getattr(declaration, name, None), dataclasses.Field) for name in hints):
        raise TypeError("a class with options needs the decorator @dataclass(frozen=True)")
    found = []
    for field in dataclasses.fields(declaration):
        kind = hints[field.name]
        choices: tuple[Any, ...] = ()
        if typing.get_origin(kind) in (typing.Union, types.UnionType):
            kind = next(member for member in typing.get_args(kind) if member is not type(None))
        repeated = typing.get_origin(kind) is tuple
        if repeated:
            kind = typing.get_args(kind)[0]
        if typing.get_origin(kind) is Literal:
            choices = typing.get_args(kind)
            kind = type(choices[0])
        if kind not in (bool, int, float, str) or field.default is dataclasses.MISSING:
            raise TypeError(f"option {field.name!r} needs a default and a type of bool, int, float or str")
        default = getattr(declaration, field.name)
        found.append(Option(field.name, kind, default, choices, **field.metadata, repeated=repeated))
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
