"""The built-in formats of sketch files."""

from sketchexplain.readers.numpy_bitmap import read_bitmaps
from sketchexplain.readers.pictures.image import read_image
from sketchexplain.readers.quickdraw_binary import read_binary
from sketchexplain.readers.reader import Reader
from sketchexplain.readers.sketch_rnn import archive_splits, read_archive
from sketchexplain.readers.svg.reader import read_svg
from sketchexplain.readers.text.csv_files import read_csv
from sketchexplain.readers.text.json_files import read_json, read_ndjson

READERS = [
    Reader("quickdraw-binary", "QuickDraw's .bin files.", (".bin",), read_binary),
    Reader("ndjson", "QuickDraw's ndjson, raw or simplified.", (".ndjson", ".jsonl"), read_ndjson, has_labels=True),
    Reader("json", "A drawing, or a list of drawings.", (".json",), read_json, has_labels=True, one_per_file=True),
    Reader("csv", "Kaggle's doodle tables.", (".csv", ".tsv"), read_csv, has_labels=True),
    Reader("sketch-rnn", "Stroke-3 and stroke-5 archives.", (".npz",), read_archive, splits=archive_splits),
    Reader("numpy-bitmap", "QuickDraw's 28-pixel bitmaps.", (".npy",), read_bitmaps, reads_images=True),
    Reader("svg", "SVG line drawings.", (".svg", ".svgz"), read_svg, one_per_file=True),
    Reader(
        "image",
        "PNG and JPEG line drawings.",
        (".png", ".jpg", ".jpeg"),
        read_image,
        reads_images=True,
        one_per_file=True,
    ),
]
