"""Three models that are not ours, written as tutorials write them, to measure wrapping and SLI on.

    python benchmarks/outside.py DATA FOLDER [cnn] [lstm] [resnet]

trains them with plain cross-entropy on the 30 classes and saves their weights in FOLDER. Their reading, drawing and
training use nothing of sketchexplain. `load(name, FOLDER)` gives one back, wrapped.
"""

import argparse
import json
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor, nn

import sketchexplain as sx

Drawing = list[np.ndarray]  # one [points, 2] array for each stroke, from 0 to 255, pushed to the top left
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
OFFSET_UNIT = 45.0  # brings the offsets between points near to 1


def read_drawings(path: Path, count: int) -> list[Drawing]:
    """The first drawings of a file in QuickDraw's binary format."""
    drawings: list[Drawing] = []
    with path.open("rb") as file:
        while len(drawings) < count and (header := file.read(17)):
            strokes = []
            for _ in range(struct.unpack("<H", header[15:])[0]):
                (points,) = struct.unpack("<H", file.read(2))
                strokes.append(np.frombuffer(file.read(2 * points), np.uint8).reshape(2, points).T.astype(np.float32))
            drawings.append(strokes)
    return drawings


def read_split(data: Path, split: str, classes: list[str], per_class: int) -> tuple[list[Drawing], Tensor]:
    each_class = [read_drawings(data / "quickdraw" / split / f"{name}.bin", per_class) for name in classes]
    labels = [label for label, drawings in enumerate(each_class) for _ in drawings]
    return [drawing for drawings in each_class for drawing in drawings], torch.tensor(labels)


def google_bitmap(drawing: Drawing) -> Tensor:
    """[1, 28, 28] from 0 to 1, as in Google's bitmap files: white, centred, a pen of 16 on a page of 304."""
    page = Image.new("L", (112, 112))
    pen = ImageDraw.Draw(page)
    margin = (304 - np.concatenate(drawing).max(0)) / 2
    for stroke in drawing:
        points = ((stroke + margin) * 112 / 304).tolist()
        pen.line([tuple(point) for point in points], fill=255, width=6)
        for x, y in points:
            pen.ellipse([x - 2.5, y - 2.5, x + 2.5, y + 2.5], fill=255)
    return torch.tensor(np.array(page.reduce(4)))[None] / 255


def photo(drawing: Drawing) -> Tensor:
    """[3, 64, 64], normalised for ImageNet: black on white, filling the page from its top left corner."""
    page = Image.new("L", (256, 256), 255)
    pen = ImageDraw.Draw(page)
    for stroke in drawing:
        pen.line([tuple(point) for point in stroke.tolist()], fill=0, width=6)
    grey = torch.tensor(np.array(page.resize((64, 64), Image.Resampling.BILINEAR))) / 255
    return (grey - torch.tensor(IMAGENET_MEAN)[:, None, None]) / torch.tensor(IMAGENET_STD)[:, None, None]


def stroke3(drawing: Drawing) -> Tensor:
    """[points - 1, 3]: each offset from the point before, scaled down, and 1 where the pen lifts."""
    lifts = np.concatenate([np.arange(len(stroke)) == len(stroke) - 1 for stroke in drawing])
    offsets = np.diff(np.concatenate(drawing), axis=0) / OFFSET_UNIT
    return torch.tensor(np.column_stack([offsets, lifts[1:]]), dtype=torch.float32)


class Cnn(nn.Module):
    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 16, 3, padding=1)
        self.conv2 = nn.Conv2d(16, 32, 3, padding=1)
        self.conv3 = nn.Conv2d(32, 64, 3, padding=1)
        self.pool = nn.MaxPool2d(2)
        self.dropout = nn.Dropout(0.2)
        self.fc1 = nn.Linear(64 * 3 * 3, 256)
        self.fc2 = nn.Linear(256, class_count)

    def forward(self, x: Tensor) -> Tensor:
        x = self.pool(torch.relu(self.conv1(x)))
        x = self.pool(torch.relu(self.conv2(x)))
        x = self.pool(torch.relu(self.conv3(x)))
        return self.fc2(self.dropout(torch.relu(self.fc1(x.flatten(1)))))


class Lstm(nn.Module):
    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.Conv1d(3, 48, 5, padding=2), nn.ReLU(), nn.Conv1d(48, 96, 5, padding=2), nn.BatchNorm1d(96), nn.ReLU()
        )
        self.lstm = nn.LSTM(96, 128, batch_first=True)
        self.fc = nn.Linear(128, class_count)

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        states, _ = self.lstm(self.convolutions(rows.transpose(1, 2)).transpose(1, 2))
        real = (torch.arange(rows.shape[1]) < lengths[:, None]).to(states)[:, :, None]
        return self.fc((states * real).sum(1) / real.sum(1))


def resnet(class_count: int, pretrained: bool = False) -> nn.Module:
    import timm

    return timm.create_model("resnet18", pretrained=pretrained, num_classes=class_count)


@dataclass(frozen=True)
class Tutorial:
    network: Callable[[int], nn.Module]
    prepare: Callable[[Drawing], Tensor]
    per_class: int
    epochs: int
    batch_size: int
    learning_rate: float


TUTORIALS = {
    "cnn": Tutorial(Cnn, google_bitmap, per_class=2000, epochs=3, batch_size=64, learning_rate=4e-3),
    "lstm": Tutorial(Lstm, stroke3, per_class=3600, epochs=1, batch_size=64, learning_rate=8e-3),
    "resnet": Tutorial(resnet, photo, per_class=220, epochs=1, batch_size=32, learning_rate=2e-3),
}


def scores_of(network: nn.Module, inputs: list[Tensor]) -> Tensor:
    if isinstance(network, Lstm):
        lengths = torch.tensor([len(rows) for rows in inputs])
        return network(nn.utils.rnn.pad_sequence(inputs, batch_first=True), lengths)
    return network(torch.stack(inputs).contiguous(memory_format=torch.channels_last))


def shuffled_batches(inputs: list[Tensor], size: int) -> list[list[int]]:
    """Sequences of like length share a batch, so that little time goes to padding."""
    batches = []
    for pool in torch.randperm(len(inputs)).split(4 * size):
        ordered = sorted(pool.tolist(), key=lambda index: len(inputs[index]))
        batches += [ordered[start : start + size] for start in range(0, len(ordered), size)]
    return [batches[index] for index in torch.randperm(len(batches))]


@torch.no_grad()
def own_accuracy(name: str, network: nn.Module, drawings: list[Drawing], labels: Tensor) -> float:
    """With the model's own preprocessing: the figure that a wrapping should match."""
    inputs = [TUTORIALS[name].prepare(drawing) for drawing in drawings]
    scores = [scores_of(network.eval(), inputs[start : start + 100]) for start in range(0, len(inputs), 100)]
    return float((torch.cat(scores).argmax(1) == labels).float().mean())


def fit(network: nn.Module, scores: Callable, labels: Tensor, batches: list, learning_rate: float) -> None:
    """Adam on plain cross-entropy. `scores` runs the network on the drawings whose numbers a batch holds."""
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, learning_rate, total_steps=len(batches))
    for batch in batches:
        loss = nn.functional.cross_entropy(scores(batch), labels[batch])
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()


def train(name: str, data: Path, folder: Path) -> None:
    torch.manual_seed(0)
    tutorial = TUTORIALS[name]
    classes = (data / "quickdraw" / "paper30.txt").read_text().splitlines()
    drawings, labels = read_split(data, "train", classes, tutorial.per_class)
    inputs = [tutorial.prepare(drawing) for drawing in drawings]
    network = resnet(len(classes), pretrained=True) if name == "resnet" else tutorial.network(len(classes))
    batches = [batch for _ in range(tutorial.epochs) for batch in shuffled_batches(inputs, tutorial.batch_size)]
    fit(network, lambda batch: scores_of(network, [inputs[i] for i in batch]), labels, batches, tutorial.learning_rate)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "classes.json").write_text(json.dumps(classes))
    torch.save(network.state_dict(), folder / f"{name}.pt")
    accuracy = own_accuracy(name, network, *read_split(data, "valid", classes, 30))
    print(f"{name}: {accuracy:.1%} of {30 * len(classes)} validation drawings", flush=True)


def load_network(name: str, folder: Path) -> tuple[nn.Module, list[str]]:
    """The bare network and its class names."""
    classes = json.loads((Path(folder) / "classes.json").read_text())
    network = TUTORIALS[name].network(len(classes))
    network.load_state_dict(torch.load(Path(folder) / f"{name}.pt", weights_only=True))
    return network.eval(), classes


def load(name: str, folder: Path) -> Any:
    """The trained `cnn`, `lstm` or `resnet`, wrapped with the settings that describe its preprocessing."""
    network, classes = load_network(name, folder)
    if name == "cnn":
        model = sx.wrap_raster(network, classes, preset="google-bitmaps")
    elif name == "lstm":
        model = sx.wrap_vector(network, classes, scale=255 / 1.48 / OFFSET_UNIT, first_row="dropped", pass_lengths=True)
    else:
        model = sx.wrap_raster(network, classes, 64, preset="imagenet", line_width=1.5, fill=1.0, align="top-left")
    model.info.name = f"outside {name}"
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the outside models.")
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(TUTORIALS))
    arguments = parser.parse_args()
    for each in arguments.names:
        start = time.process_time()
        train(each, arguments.data, arguments.folder)
        print(f"{each}: {time.process_time() - start:.0f} CPU-seconds", flush=True)
