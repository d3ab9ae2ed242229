"""What a plugin can add. Each hook returns a list, and docs/plugins.md has a how-to for each."""

from collections.abc import Iterable
from typing import Protocol

import pluggy

GROUP = "sketchexplain"

hookimpl = pluggy.HookimplMarker(GROUP)
"""Marks a plugin's function, such as `sketchexplain_explainers`, as its answer to the hook of that name."""

_hookspec = pluggy.HookspecMarker(GROUP)


class Offer(Protocol):
    """Whatever a hook returns has a name to ask for it by, and a sentence that describes it."""

    name: str
    summary: str


@_hookspec
def sketchexplain_explainers() -> Iterable[Offer]:
    """Subclasses of `Explainer`: methods for `explain` and `score`."""
    return []


@_hookspec
def sketchexplain_parts() -> Iterable[Offer]:
    """Subclasses of `Part`: the kinds of finding that result files hold."""
    return []


@_hookspec
def sketchexplain_metrics() -> Iterable[Offer]:
    """`Metric`s: measures for `score`."""
    return []


@_hookspec
def sketchexplain_analyses() -> Iterable[Offer]:
    """Subclasses of `Analysis`: subcommands of `analyze`."""
    return []


@_hookspec
def sketchexplain_audit_checks() -> Iterable[Offer]:
    """The experiments that `audit` runs."""
    return []


@_hookspec
def sketchexplain_architectures() -> Iterable[Offer]:
    """`Architecture`s: networks for `train`."""
    return []


@_hookspec
def sketchexplain_checkpoint_formats() -> Iterable[Offer]:
    """Ways to open a model folder that another program wrote."""
    return []


@_hookspec
def sketchexplain_readers() -> Iterable[Offer]:
    """`Reader`s: formats of sketch files."""
    return []


@_hookspec
def sketchexplain_data_sources() -> Iterable[Offer]:
    """Data sets for `data download`."""
    return []
