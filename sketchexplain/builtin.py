"""What the core itself offers, through the hooks like anyone's plugin. Each list is imported only when it is needed."""

from collections.abc import Sequence
from typing import Any

from sketchexplain.hooks import hookimpl


@hookimpl
def sketchexplain_explainers() -> Sequence[Any]:
    from sketchexplain.methods.controls import CONTROLS

    return CONTROLS


@hookimpl
def sketchexplain_parts() -> Sequence[Any]:
    from sketchexplain.explanations.parts.catalogue import PARTS

    return PARTS


@hookimpl
def sketchexplain_metrics() -> Sequence[Any]:
    from sketchexplain.metrics.catalogue import METRICS

    return METRICS


@hookimpl
def sketchexplain_analyses() -> Sequence[Any]:
    from sketchexplain.analysis.catalogue import ANALYSES

    return ANALYSES


@hookimpl
def sketchexplain_architectures() -> Sequence[Any]:
    from sketchexplain.models.raster import architectures as raster
    from sketchexplain.models.sketchxainet import classifier as sketchxainet

    return [*sketchxainet.ARCHITECTURES, *raster.ARCHITECTURES]


@hookimpl
def sketchexplain_checkpoint_formats() -> Sequence[Any]:
    from sketchexplain.models.formats import CHECKPOINT_FORMATS

    return CHECKPOINT_FORMATS


@hookimpl
def sketchexplain_readers() -> Sequence[Any]:
    from sketchexplain.readers.formats import READERS

    return READERS


@hookimpl
def sketchexplain_data_sources() -> Sequence[Any]:
    from sketchexplain.data.sources import SOURCES

    return SOURCES
