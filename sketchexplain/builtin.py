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
def sketchexplain_data_sources() -> Sequence[Any]:
    from sketchexplain.data.sources import SOURCES

    return SOURCES
