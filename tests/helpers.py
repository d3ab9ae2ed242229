"""Sketches, files and models for the tests."""

import json
import re
import struct
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import nn

import sketchexplain as sx

ROOT = Path(__file__).parent.parent
CLASSES = ["ring", "sun", "zigzag"]
HOUSE = [[[0, 0, 100, 100, 0], [50, 130, 130, 50, 50]], [[0, 50, 100], [50, 0, 50]], [[40, 40, 60], [130, 95, 95]]]


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def random_sketch(rng, strokes, longest=12):
    return sx.Sketch.from_strokes([rng.random((rng.integers(1, longest), 2)) for _ in range(strokes)])


def random_sketches(counts, seed=0):
    rng = np.random.default_rng(seed)
    return [random_sketch(rng, count) for count in counts]


def write_shapes(folder, per_class):
    rng, turn = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 9)
    ring = np.array([np.cos(turn), np.sin(turn)])
    forms = {
        "ring": [ring],
        "sun": [0.3 * ring, *(np.outer(ring[:, ray], [0.5, 1]) for ray in (0, 2, 4, 6))],
        "zigzag": [np.array([np.arange(4) / 2 + shift, np.arange(4) % 2]) for shift in (0, 2)],
    }
    for name, strokes in forms.items():
        drawings = ([(s + rng.normal(0, 0.04, s.shape)).tolist() for s in strokes] for _ in range(per_class))
        write_ndjson(folder / f"{name}.ndjson", [{"drawing": drawing} for drawing in drawings])
    return folder


def write_ndjson(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return Path(path)


def binary_record(drawing, recognised=True):
    strokes = (struct.pack("<H", len(xs)) + bytes(xs) + bytes(ys) for xs, ys in drawing)
    return struct.pack("<Q2sbIH", 1, b"XX", recognised, 0, len(drawing)) + b"".join(strokes)


def same_drawing(one, other, tolerance=1e-5):
    return np.array_equal(one.pen_up, other.pen_up) and np.abs(one.points - other.points).max() <= tolerance


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.drop, self.head = nn.LSTM(3, 8, batch_first=True), nn.Dropout(0.5), nn.Linear(8, 3)

    def forward(self, rows):
        return self.head(self.drop(self.lstm(rows)[0].mean(1)))


def plain_cnn():
    return nn.Sequential(
        *(nn.Conv2d(1, 6, 5, 2), nn.BatchNorm2d(6), nn.ReLU(inplace=True), nn.Conv2d(6, 8, 3), nn.ReLU(inplace=True)),
        *(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Dropout(0.5), nn.Linear(32, 3)),
    )


_VECTOR = {"width": 16, "depth": 2, "heads": 2}
ARCHITECTURES = {
    "small": ("sketchxainet-small", _VECTOR),
    "padded": ("sketchxainet-tiny", _VECTOR | {"padded": True, "max_strokes": 40}),
    "cnn": ("cnn-small", {"width": 4, "image_size": 32}),
    "sketch-a-net": ("sketch-a-net", {"width": 2, "image_size": 72}),
    "bagnet": ("bagnet17", {"width": 2, "depth": 1, "image_size": 40}),
    "resnet": ("timm:test_resnet", {"image_size": 64}),
    "vit": ("timm:test_vit", {"image_size": 48}),
}
MODELS = [*ARCHITECTURES, "wrapped-cnn", "wrapped-lstm"]


@cache
def small_model(name):
    """Random weights, with batch norms that have seen sketches, so that the signal reaches the head."""
    from sketchexplain.models.randomising import randomised

    with sx.seeded(0):
        if name == "wrapped-lstm":
            return sx.wrap_vector(Recurrent(), CLASSES)
        if name == "wrapped-cnn":
            return sx.wrap_raster(plain_cnn(), CLASSES, 32)
        architecture, settings = ARCHITECTURES[name]
        model = randomised(sx.build_model(architecture, CLASSES, settings), 0)
    model.move_to(torch.device("cpu"))
    return model
