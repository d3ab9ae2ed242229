"""The core's own readers, architectures, metrics and controls, offered through the hooks like anyone's."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sketchexplain.hooks import hookimpl

if TYPE_CHECKING:
    from sketchexplain.methods.explainer import Explainer
    from sketchexplain.metrics.metric import Metric
    from sketchexplain.models.architecture import Architecture
    from sketchexplain.readers.reader import Reader


@hookimpl
def sketchexplain_readers() -> list[Reader]:
    from sketchexplain.readers import image, quickdraw_binary, sketch_rnn, svg, text
    from sketchexplain.readers.reader import Reader

    return [
        Reader("quickdraw-binary", "QuickDraw's .bin files.", (".bin",), quickdraw_binary.read_binary),
        Reader("ndjson", "QuickDraw's ndjson, raw or simplified.", (".ndjson", ".jsonl"), text.read_ndjson, True),
        Reader("json", "A drawing, or a list of drawings.", (".json",), text.read_json, has_labels=True),
        Reader("csv", "Kaggle's doodle tables.", (".csv", ".tsv"), text.read_csv, has_labels=True),
        Reader(
            "sketch-rnn",
            "Stroke-3 and stroke-5 archives.",
            (".npz",),
            sketch_rnn.read_archive,
            splits=sketch_rnn.archive_splits,
        ),
        Reader("svg", "SVG line drawings.", (".svg", ".svgz"), svg.read_svg),
        Reader("image", "PNG and JPEG line drawings.", (".png", ".jpg", ".jpeg"), image.read_image, reads_images=True),
    ]


@hookimpl
def sketchexplain_architectures() -> list[Architecture]:
    from sketchexplain.models.raster import architectures as raster_architectures
    from sketchexplain.models.sketchxainet import classifier as vector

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
    from sketchexplain.methods.controls import CONTROLS

    return CONTROLS
