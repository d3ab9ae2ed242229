"""The core's own readers, architectures, metrics and controls, offered through the hooks like anyone's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sketchexplain.hooks import hookimpl

if TYPE_CHECKING:
    from sketchexplain.explainer import Explainer
    from sketchexplain.metrics.metric import Metric
    from sketchexplain.models.architecture import Architecture
    from sketchexplain.readers.reader import Reader


@hookimpl
def sketchexplain_readers() -> list[Reader]:
    from sketchexplain.readers.image import read_image
    from sketchexplain.readers.quickdraw_binary import read_binary
    from sketchexplain.readers.quickdraw_json import read_ndjson
    from sketchexplain.readers.reader import Reader

    return [
        Reader("quickdraw-binary", "QuickDraw's .bin files.", (".bin",), read_binary),
        Reader("ndjson", "QuickDraw's ndjson, raw or simplified.", (".ndjson", ".jsonl"), read_ndjson, True),
        Reader("image", "PNG and JPEG line drawings.", (".png", ".jpg", ".jpeg"), read_image, reads_images=True),
    ]


@hookimpl
def sketchexplain_architectures() -> list[Architecture]:
    from sketchexplain.models import raster_architectures, vector

    return [*vector.ARCHITECTURES, *raster_architectures.ARCHITECTURES]


@hookimpl
def sketchexplain_metrics() -> list[Metric]:
    from sketchexplain.metrics import curves, hi, readability, sanity

    return [
        hi.HeatmapInterpretability(),
        curves.Deletion(),
        curves.Insertion(),
        curves.StrokeDeletion(),
        curves.StrokeInsertion(),
        sanity.Sanity(),
        readability.Readability(),
    ]


@hookimpl
def sketchexplain_explainers() -> list[type[Explainer]]:
    from sketchexplain.metrics.controls import CONTROLS

    return CONTROLS
