"""How near `find_wrapping` comes to a model's own accuracy, on models with many kinds of preprocessing.

    python benchmarks/wrap_search.py DATA FOLDER [NAME...]

FOLDER holds the models of outside.py. The other, smaller models are trained into it on first use, which takes a few
minutes. The search sees 300 validation drawings; both accuracies are measured on 1,500 test drawings.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import outside
import torch
from measuring import print_table
from outside import Drawing
from torch import Tensor, nn

import sketchexplain as sx


def kaggle_picture(drawing: Drawing) -> Tensor:
    """Hard lines from the top left, shrunk without smoothing, from -1 to 1."""
    page = np.zeros((256, 256), np.uint8)
    cv2.polylines(page, [stroke.astype(np.int32) for stroke in drawing], False, 255, 6)
    return torch.tensor(cv2.resize(page, (48, 48)))[None] / 127.5 - 1


def pixel_lines(drawing: Drawing) -> Tensor:
    """Black lines one pixel wide, centred, right up to the edges."""
    page = np.ones((32, 32), np.uint8)
    margin = (255 - np.concatenate(drawing).max(0)) / 2
    cv2.polylines(page, [np.rint((stroke + margin) * 31 / 255).astype(np.int32) for stroke in drawing], False, 0, 1)
    return torch.tensor(page)[None].float()


def faint_wide_picture(drawing: Drawing) -> Tensor:
    """Thin lines on a page with wide margins, shrunk to a picture that is not square, and standardised."""
    page = np.full((400, 400), 255, np.uint8)
    margin = (400 - np.concatenate(drawing).max(0)) / 2
    cv2.polylines(page, [(stroke + margin).astype(np.int32) for stroke in drawing], False, 0, 3)
    return (torch.tensor(cv2.resize(page, (48, 32), interpolation=cv2.INTER_AREA))[None] - 248.0) / 25


def padded(rows: np.ndarray, length: int, before: bool = False) -> Tensor:
    rows = rows[:length]
    padding = (length - len(rows), 0) if before else (0, length - len(rows))
    return torch.tensor(np.pad(rows, [padding, (0, 0)]), dtype=torch.float32)


def stroke5(drawing: Drawing) -> Tensor:
    offsets, up = outside.stroke3(drawing).split([2, 1], dim=1)
    rows = padded(np.hstack([offsets * outside.OFFSET_UNIT / 100, 1 - up, up, 0 * up]), 50)
    rows[len(up) :, 4] = 1
    return rows


def kaggle_points(drawing: Drawing) -> Tensor:
    """x and y from 0 to 255, then 2 at a stroke's first point and 1 at the others."""
    marks = np.concatenate([1 + (np.arange(len(stroke)) == 0) for stroke in drawing])
    return padded(np.column_stack([np.concatenate(drawing), marks]), 70).T


def stretched_offsets(drawing: Drawing) -> Tensor:
    """As TensorFlow's tutorial has them: each axis scaled to 0..1. Padded in front, as Keras does."""
    sides = np.maximum(np.ptp(np.concatenate(drawing), axis=0), 1)
    return padded(
        outside.stroke3([stroke / sides * outside.OFFSET_UNIT for stroke in drawing]).numpy(), 60, before=True
    )


def convolutions(rows: int, columns: int) -> nn.Module:
    layers: list[nn.Module] = [nn.BatchNorm2d(1)]
    for inputs, outputs in ((1, 12), (12, 24), (24, 48)):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(48 * (rows // 8) * (columns // 8), 30))


class KerasStyle(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = convolutions(28, 28)

    def forward(self, images: Tensor) -> Tensor:
        return self.body(images.permute(0, 3, 1, 2)).log_softmax(1)


class Recurrent(nn.Module):
    """Reads the state after the last row, padding or not."""

    def __init__(self, columns: int, batch_first: bool) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(columns, 32), nn.LayerNorm(32), nn.ReLU())
        self.lstm, self.head = nn.LSTM(32, 64, batch_first=batch_first), nn.Linear(64, 30)

    def forward(self, rows: Tensor) -> Tensor:
        return self.head(self.lstm(self.embed(rows))[1][0][0])


def sequence_convolutions() -> nn.Module:
    layers: list[nn.Module] = [nn.BatchNorm1d(3)]
    for inputs in (3, 48, 48):
        layers += [nn.Conv1d(inputs, 48, 5), nn.BatchNorm1d(48), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(48, 30))


@dataclass(frozen=True)
class Odd:
    summary: str
    network: Callable[[], nn.Module]
    prepare: Callable[[Drawing], Tensor]
    batch_dimension: int = 0
    epochs: int = 2


ODD_MODELS = {
    "keras": Odd("CNN, channels last, 0 to 255", KerasStyle, lambda d: 255 * outside.google_bitmap(d).permute(1, 2, 0)),
    "mlp": Odd(
        "MLP on 784 pixels, -1 to 1",
        lambda: nn.Sequential(nn.Linear(784, 200), nn.ReLU(), nn.Linear(200, 30)),
        lambda drawing: 2 * outside.google_bitmap(drawing).flatten() - 1,
    ),
    "kaggle": Odd(
        "CNN, 48 pixels, hard lines from the top left", lambda: convolutions(48, 48), kaggle_picture, epochs=1
    ),
    "pixels": Odd("CNN, 32 pixels, one-pixel black lines", lambda: convolutions(32, 32), pixel_lines),
    "faint": Odd(
        "CNN, 32 by 48, faint lines, standardised", lambda: convolutions(32, 48), faint_wide_picture, epochs=1
    ),
    "stroke5": Odd("LSTM, time first, stroke-5, cut at 50", lambda: Recurrent(5, False), stroke5, 1, epochs=4),
    "points": Odd("Conv1d on points from 0 to 255, cut at 70", sequence_convolutions, kaggle_points),
    "stretched": Odd("LSTM, axes stretched, padded in front", lambda: Recurrent(3, True), stretched_offsets, epochs=4),
}


def trained(name: str, data: Path, folder: Path, classes: list[str]) -> nn.Module:
    torch.manual_seed(0)
    odd, weights = ODD_MODELS[name], folder / f"{name}.pt"
    network = odd.network()
    if not weights.exists():
        drawings, labels = outside.read_split(data, "train", classes, 500)
        inputs = torch.stack([odd.prepare(drawing) for drawing in drawings])
        batches = [batch for _ in range(odd.epochs) for batch in torch.randperm(len(inputs)).split(50)]
        outside.fit(
            network, lambda batch: network(inputs[batch].movedim(0, odd.batch_dimension)), labels, batches, 1e-2
        )
        torch.save(network.state_dict(), weights)
    network.load_state_dict(torch.load(weights, weights_only=True))
    return network.eval()


def row(name: str, data: Path, folder: Path, split: str) -> list[str]:
    classes = (data / "quickdraw" / "paper30.txt").read_text().splitlines()
    valid, _ = outside.read_split(data, "valid", classes, 10)
    test, labels = outside.read_split(data, split, classes, 50)
    if name in ODD_MODELS:
        odd, network = ODD_MODELS[name], trained(name, data, folder, classes)
        inputs = torch.stack([odd.prepare(drawing) for drawing in test], dim=odd.batch_dimension)
        with torch.no_grad():
            summary, own = odd.summary, float((network(inputs).argmax(1) == labels).float().mean())
    else:
        network, _ = outside.load_network(name, folder)
        summary, own = f"outside {name}", outside.own_accuracy(name, network, test, labels)
    labelled = [sx.Sketch.from_strokes(drawing, classes[place // 10]) for place, drawing in enumerate(valid)]
    found = sx.find_wrapping(network, classes, labelled)
    predictions = sx.all_logits(found.model, [sx.Sketch.from_strokes(drawing) for drawing in test]).argmax(1)
    return [summary, f"{own:.1%}", f"{(predictions == labels.numpy()).mean():.1%}", f"`{found.settings}`"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure the search for a model's preprocessing.")
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=[*outside.TUTORIALS, *ODD_MODELS])
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    rows = (row(name, arguments.data, arguments.folder, arguments.split) for name in arguments.names)
    print_table(("Model", "Own code", "Wrapped", "Settings found"), rows)
