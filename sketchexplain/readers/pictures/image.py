"""PNG and JPEG line drawings.

Only the middle of each line is kept, and models redraw it with their own pen. So a picture's size,
margins, line width and colours do not decide what it is taken for.
"""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from PIL import Image

from sketchexplain.common.errors import BadSketch
from sketchexplain.readers.pictures.clean import clean_ink
from sketchexplain.readers.pictures.ink import NoDrawing
from sketchexplain.readers.pictures.opening import MAX_BYTES, open_picture, working_copy
from sketchexplain.readers.pictures.photo import photographed_ink
from sketchexplain.readers.pictures.thinning import middle_points
from sketchexplain.readers.reader import Item, attempt
from sketchexplain.sketches.geometry import fit_to_canvas
from sketchexplain.sketches.sketch import Sketch


def read_image(stream: BinaryIO, name: str) -> Iterator[Item]:
    """The one sketch in a PNG or JPEG file, or the reason why there is none."""
    picture = attempt(open_picture, stream.read(MAX_BYTES + 1), name)
    yield picture if isinstance(picture, BadSketch) else attempt(sketch_from_image, picture, None, name)


def sketch_from_image(image: Image.Image | np.ndarray, label: str | None = None, source: str = "image") -> Sketch:
    """The lines in a Pillow image, or in an array of [rows, columns] or [rows, columns, channels].

    The picture may be clean, or a photo or scan of paper. The result has `from_image` set; `traced` gives its strokes.
    """
    if not isinstance(image, Image.Image):
        scaled = np.interp(image.astype(float), [image.min(), image.max()], [0, 255])
        image = Image.fromarray(scaled.astype(np.uint8))
    image = working_copy(image)
    try:
        points = middle_points(clean_ink(image) or photographed_ink(image))
    except NoDrawing as reason:
        raise BadSketch(f"{source}: {reason}") from None
    return Sketch(fit_to_canvas(points, np.array([len(points)])), np.ones(len(points), bool), label, source, True)
