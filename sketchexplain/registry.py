"""Finding installed plugins. One that fails is reported by name and costs only what it offered."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, is_dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

import pluggy

from sketchexplain import hooks
from sketchexplain.common.errors import SketchExplainError, unknown_name
from sketchexplain.common.options import options_of

Kind = Literal["explainers", "architectures", "readers", "metrics"]
KINDS: dict[Kind, str] = {
    "explainers": "method",
    "architectures": "architecture",
    "readers": "reader",
    "metrics": "metric",
}


@dataclass(frozen=True)
class Entry:
    plugin: str
    item: Any
    summary: str


class Registry:
    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.problems: list[str] = []
        self._entries: dict[Kind, dict[str, Entry]] = {}
        self._manager = pluggy.PluginManager(hooks.GROUP)
        self._manager.add_hookspecs(hooks)
        # Ours come first, so that installing a package cannot change what a built-in name means.
        for point in sorted(points, key=lambda point: (_package(point) != hooks.GROUP, _package(point))):
            name = f"{_package(point)}:{point.name}"
            try:
                self._manager.register(point.load(), name)
            except (Exception, SystemExit) as error:
                self.problems.append(f"plugin {name} failed to load: {error!r}")

    def entries(self, kind: Kind) -> dict[str, Entry]:
        if kind not in self._entries:
            found = self._entries[kind] = {}
            for offer in getattr(self._manager.hook, f"sketchexplain_{kind}").get_hookimpls():
                try:
                    for item in offer.function():
                        self._add(found, kind, offer.plugin_name, item)
                except (Exception, SystemExit) as error:
                    self.problems.append(f"plugin {offer.plugin_name} failed to list its {kind}: {error!r}")
        return self._entries[kind]

    def _add(self, found: dict[str, Entry], kind: Kind, plugin: str, item: Any) -> None:
        if kind == "explainers" and is_dataclass(item):
            options_of(item)
        if item.name in found:
            self.problems.append(
                f"plugins {found[item.name].plugin} and {plugin} both offer the {KINDS[kind]} "
                f"{item.name!r}; the first is used"
            )
        else:
            found[item.name] = Entry(plugin, item, item.summary)

    def all(self, kind: Kind) -> list[Any]:
        return [entry.item for entry in self.entries(kind).values()]

    def get(self, kind: Kind, name: str) -> Any:
        entries = self.entries(kind)
        if name not in entries:
            error = unknown_name(KINDS[kind], name, entries)
            raise SketchExplainError("; ".join([str(error), *self.problems]))
        return entries[name].item


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else ""


@cache
def installed() -> Registry:
    return Registry(entry_points(group=hooks.GROUP))
