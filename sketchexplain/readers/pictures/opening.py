"""Decoding a PNG or JPEG file into an upright picture of a workable size."""

import io
import struct
import warnings

import numpy as np
from PIL import ExifTags, Image

from sketchexplain.common.errors import BadSketch

MAX_PIXELS = 64_000_000
MAX_BYTES = 256 << 20
WORKING_SIDE = 1280

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PACKED_METADATA = (b"zTXt", b"iTXt", b"iCCP")
_DIMMEST_WHITE = 64
_UPRIGHTING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def open_picture(data: bytes, name: str) -> Image.Image:
    """The file's picture, turned upright, in the form that `working_copy` gives."""
    if len(data) > MAX_BYTES:
        raise BadSketch(f"{name}: the file is past the limit of {MAX_BYTES:,} bytes")
    try:
        # Pillow warns of large pictures and of damaged EXIF tags. We have our own limit, and need only one tag.
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(_without_packed_metadata(data)), formats=("PNG", "JPEG"))
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            # A JPEG decodes much faster at a half, a quarter or an eighth of its size.
            shrink = max(factor for factor in (1, 2, 4, 8) if _reduction(image) % factor == 0)
            image.draft(None, (max(1, image.width // shrink), max(1, image.height // shrink)))
            picture, turn = working_copy(image), _uprighting(image)
    except Image.DecompressionBombError:
        raise BadSketch(f"{name}: the image is past the limit of {MAX_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, ValueError, struct.error):
        raise BadSketch(f"{name}: damaged, or not a PNG or JPEG image") from None
    return picture if turn is None else picture.transpose(turn)


def working_copy(image: Image.Image) -> Image.Image:
    """In mode L, RGB or RGBA, and at most `WORKING_SIDE` pixels a side."""
    if image.mode.startswith("I"):
        values = np.asarray(image)
        spare_bits = max(0, int(values.max()).bit_length() - 8)  # scanners put 12 bits of value in 16
        image = Image.fromarray((values >> spare_bits).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    image = (image if image.mode == mode else image.convert(mode)).reduce(_reduction(image))
    # Pillow cuts 16-bit colour to its upper 8 bits, which leaves a 12-bit picture nearly black.
    brightest = int(np.max(image.getextrema()))
    if 0 < brightest < _DIMMEST_WHITE:
        return image.point(lambda value: value * (255 // brightest))
    return image


def _reduction(image: Image.Image) -> int:
    return -(-max(image.size) // WORKING_SIDE)


def _uprighting(image: Image.Image) -> Image.Transpose | None:
    try:
        return _UPRIGHTING.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Pillow lets many types through on odd tags, and the pixels are sound all the same
        return None


def _without_packed_metadata(data: bytes) -> bytes:
    """Pillow refuses a PNG whose notes or colour profile unpack to over a megabyte, and we need neither."""
    if not data.startswith(_PNG_SIGNATURE):
        return data
    kept, position = io.BytesIO(), len(_PNG_SIGNATURE)
    kept.write(_PNG_SIGNATURE)
    while position + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, position)
        end = position + length + 12  # the length, the kind and the checksum take four bytes each
        if kind not in _PACKED_METADATA:
            kept.write(data[position:end])
        if kind == b"IEND" or not kind.isalpha():
            break
        position = end
    return kept.getvalue()
