"""Checks for readers and data sources."""

import io
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common.errors import BadSketch, SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.data.source import download_data
from sketchexplain.readers.reading import read, read_set
from sketchexplain.registry import installed
from sketchexplain.sketches.geometry import DRAWING_SIZE
from sketchexplain.testing.rules import require


def check_reader(name: str, sample: PathLike) -> None:
    """Checks that an installed reader puts each drawing of the file `sample` on the canvas, names each so that it can
    be read again alone, and answers a cut file with a named bad record rather than a crash.
    """
    reader, sample = installed().get("readers", name), Path(sample)
    require(sample.suffix.lower() in reader.suffixes, "the sample must have one of the reader's suffixes")
    sketches = list(read(sample))
    for sketch in sketches:
        require(np.abs(sketch.points).max() <= DRAWING_SIZE / 2 + 1e-4, "a drawing must be centred and scaled")
    require(len({sketch.source for sketch in sketches}) == len(sketches), "each record must have a name of its own")
    last = sketches[-1]
    require(last.source.startswith(str(sample)), "a record's name must begin with the file's")
    require(np.array_equal(next(read(last.source)).points, last.points), "a record's name must lead back to it")

    whole = sample.read_bytes()
    for size in sorted({len(whole) * tenths // 10 for tenths in range(1, 10)} - {0}):
        try:
            items = list(reader.read(io.BufferedReader(io.BytesIO(whole[:size])), "cut"))
        except (SketchExplainError, UnicodeDecodeError):
            continue
        except Exception as error:
            raise AssertionError(f"a cut file must give a BadSketch, not {error!r}") from error
        errors = [item for item in items if isinstance(item, BadSketch)]
        require(all(str(error).startswith("cut") for error in errors), "a BadSketch must begin with the record's name")


def check_data_source(name: str, url: str, **options: Any) -> None:
    """Checks that an installed source downloads sketches that can be read, counts them truly, and can be run again.

    `url` is a mirror that you run for the test. `options` are those of `download_data`, such as `classes`.
    """
    with tempfile.TemporaryDirectory() as folder:
        counts = download_data(name, folder, url=url, **options)
        labels = read_set(folder).class_numbers(list(counts))
        require((labels >= 0).all(), "each sketch must be read with the label of a class that is counted")
        require(np.bincount(labels).tolist() == list(counts.values()), "the counts must be those of the files")
        require(download_data(name, folder, url=url, **options) == counts, "a second run must give the same counts")
        require(len(read_set(folder)) == len(labels), "a second run must add no copies")
