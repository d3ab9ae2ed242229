"""Finding installed plugins. One that fails is reported by name and costs only what it offered."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, is_dataclass
from difflib import get_close_matches
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

import pluggy

from sketchexplain import hooks
from sketchexplain.common.errors import SketchExplainError, unknown_name
from sketchexplain.common.options import options_of

Kind = Literal[
    "explainers",
    "parts",
    "metrics",
    "analyses",
    "audit_checks",
    "architectures",
    "checkpoint_formats",
    "readers",
    "data_sources",
]

# What a user calls one item of each kind.
KINDS: dict[Kind, str] = {
    "explainers": "method",
    "parts": "part",
    "metrics": "metric",
    "analyses": "analysis",
    "audit_checks": "audit check",
    "architectures": "architecture",
    "checkpoint_formats": "checkpoint format",
    "readers": "reader",
    "data_sources": "data source",
}

_EVERY_COMMAND = {"help", "model", "device", "seed", "out", "json", "include_seen", "data"}
_EXPLAIN_AND_SCORE = {"method", "metric", "target", "against", "limit", "only", "classes", "sample", "strokes", "judge"}
# Options become flags, so they cannot take the names of the flags that their commands have already.
COMMON_FLAGS: dict[Kind, set[str]] = {
    "explainers": _EVERY_COMMAND | _EXPLAIN_AND_SCORE,
    "metrics": _EVERY_COMMAND | _EXPLAIN_AND_SCORE,
    "analyses": _EVERY_COMMAND | {"classes", "resume"},
    "audit_checks": _EVERY_COMMAND | {"limit", "check", "focus", "classes"},
}
_HOOK_NAMES = [f"{hooks.GROUP}_{kind}" for kind in KINDS]


@dataclass(frozen=True)
class Entry:
    """One thing on offer, and the plugin that offers it, as `package:entry point`."""

    plugin: str
    item: Any
    summary: str


class Registry:
    """Everything that the installed plugins offer, by kind and name. `problems` says what is wrong with any of them."""

    kinds = KINDS

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.problems: list[str] = []
        self._entries: dict[Kind, dict[str, Entry]] = {}
        self._manager = pluggy.PluginManager(hooks.GROUP)
        self._manager.add_hookspecs(hooks)
        # Ours come first, so that installing a package cannot change what a built-in name means.
        for point in sorted(points, key=lambda point: (_package(point) != hooks.GROUP, _package(point), point.name)):
            name = f"{_package(point)}:{point.name}"
            try:
                plugin = point.load()
                self._manager.register(plugin, name)
            except (Exception, SystemExit) as error:
                self.problems.append(f"plugin {name} failed to load: {error!r}")
            else:
                self.problems += [f"plugin {name}: {mistake}" for mistake in self._hook_mistakes(plugin)]

    def entries(self, kind: Kind) -> dict[str, Entry]:
        """The entries of one kind, by name. Plugins are asked the first time that a kind is needed."""
        if kind not in self._entries:
            self._entries[kind] = {}
            for offer in getattr(self._manager.hook, f"{hooks.GROUP}_{kind}").get_hookimpls():
                try:
                    for item in offer.function():
                        self._add(kind, offer.plugin_name, item)
                except (Exception, SystemExit) as error:
                    self.problems.append(f"plugin {offer.plugin_name} failed to list its {kind}: {error!r}")
        return self._entries[kind]

    def all(self, kind: Kind) -> list[Any]:
        """Every item of one kind, the built-in ones first."""
        return [entry.item for entry in self.entries(kind).values()]

    def get(self, kind: Kind, name: str) -> Any:
        """The item of that name. The error for an unknown one gives the nearest names."""
        entries = self.entries(kind)
        if name not in entries:
            error = unknown_name(KINDS[kind], name, entries)
            raise SketchExplainError("; ".join([str(error), *self.problems]))
        return entries[name].item

    def _hook_mistakes(self, plugin: object) -> Iterator[str]:
        """pluggy ignores a function whose name it does not know, and one without the decorator."""
        marked = {name for name in dir(plugin) if self._manager.parse_hookimpl_opts(plugin, name) is not None}
        answered = {caller.name for caller in self._manager.get_hookcallers(plugin) or ()}
        for name in sorted(answered - set(_HOOK_NAMES)):
            (nearest,) = get_close_matches(name, _HOOK_NAMES, n=1, cutoff=0)
            yield f"there is no hook {name}; the nearest is {nearest}"
        unmarked = [name for name in _HOOK_NAMES if hasattr(plugin, name) and name not in marked]
        for name in unmarked:
            yield f"{name} needs the decorator @sketchexplain.hookimpl"
        if not marked and not unmarked:
            yield "it has no function marked with @sketchexplain.hookimpl, so it offers nothing"

    def _add(self, kind: Kind, plugin: str, item: Any) -> None:
        found = self._entries[kind]
        if item.name in found:
            self._report_rivals(found[item.name].plugin, plugin, f"offer the {KINDS[kind]} {item.name!r}")
            return
        if kind in COMMON_FLAGS and _declares_options(kind, item):
            self._check_options(kind, plugin, item)
        if kind == "readers":
            self._check_suffixes(plugin, item)
        found[item.name] = Entry(plugin, item, _summary(kind, item))

    def _check_options(self, kind: Kind, plugin: str, item: Any) -> None:
        for option in options_of(item):
            if option.name in COMMON_FLAGS[kind]:
                self.problems.append(
                    f"plugin {plugin}: the option {option.name!r} of {item.name} clashes with the common flag "
                    f"{option.flag}, which will not set it; rename the option"
                )

    def _check_suffixes(self, plugin: str, reader: Any) -> None:
        for earlier in self._entries["readers"].values():
            for suffix in sorted(set(reader.suffixes) & set(earlier.item.suffixes)):
                self._report_rivals(
                    earlier.plugin, plugin, f"read {suffix} files, as {earlier.item.name} and {reader.name}"
                )

    def _report_rivals(self, first: str, second: str, what: str) -> None:
        self.problems.append(f"plugins {first} and {second} both {what}; the first is used")


def _declares_options(kind: Kind, item: Any) -> bool:
    if not is_dataclass(item):
        return False
    # A metric may be offered as an instance, whose fields are then its own business.
    return kind != "metrics" or isinstance(item, type)


def _summary(kind: Kind, item: Any) -> str:
    # A part's `summary` is the method that gives its JSON keys, so its docstring describes it.
    return (item.__doc__ or "").partition("\n")[0] if kind == "parts" else item.summary


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else ""


@cache
def installed() -> Registry:
    """The registry of this environment's plugins, as in `installed().all("explainers")`."""
    return Registry(entry_points(group=hooks.GROUP))
