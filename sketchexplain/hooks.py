"""What a plugin can add. Each hook returns a list."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from sketchexplain.methods.explainer import Explainer
    from sketchexplain.metrics.metric import Metric
    from sketchexplain.models.architecture import Architecture
    from sketchexplain.readers.reader import Reader

GROUP = "sketchexplain"
hookimpl = pluggy.HookimplMarker(GROUP)
_hookspec = pluggy.HookspecMarker(GROUP)


@_hookspec
def sketchexplain_explainers() -> Iterable[type[Explainer]]:
    """Methods for `explain` and `score`."""
    return []


@_hookspec
def sketchexplain_architectures() -> Iterable[Architecture]:
    """Networks for `train`."""
    return []


@_hookspec
def sketchexplain_readers() -> Iterable[Reader]:
    """File formats."""
    return []


@_hookspec
def sketchexplain_metrics() -> Iterable[Metric]:
    """Measures for `score`."""
    return []
