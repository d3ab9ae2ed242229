"""Small models trained on data with a planted shortcut, or with none. Each is trained once, and kept."""

import json
from dataclasses import dataclass

import numpy as np
import torch
from shortcuts import HABITS, SHAPES, Habit, Mark, random_mark, varied_marks
from torch import nn

import sketchexplain as sx

TRAIN, TEST = 300, 100  # sketches of each class
STEPS, BATCH = 220, 48
SETTINGS = {
    "transformer": ("sketchxainet-small", {"width": 48, "depth": 2, "heads": 2, "loss": "plain"}),
    "cnn": ("cnn-small", {"width": 8, "image_size": 40}),
}
NETWORKS = [*SETTINGS, "gru"]


@dataclass(frozen=True)
class Case:
    """The shortcut, if any, is planted in `share` of the first class's training sketches."""

    name: str
    half: str  # tuning or held-out
    seed: int
    network: str
    classes: list[str]
    shortcut: Mark | Habit | None
    share: float


def cases(data):
    """For each half: a mark of every shape, four habits, eight clean models, eight more marks and six varied ones."""
    common = (data / "paper30.txt").read_text().splitlines()
    plentiful = sorted(path.stem for path in (data / "train").glob("*.bin") if path.stat().st_size > 150_000)
    found = []
    for number, half in enumerate(["tuning", "held-out"]):
        rng = np.random.default_rng(number)
        marks = [random_mark(str(shape), rng) for shape in rng.permutation(list(SHAPES))]
        more_rng = np.random.default_rng([number, 1])
        more_marks = [random_mark(str(shape), more_rng) for shape in more_rng.permutation(list(SHAPES))[:8]]
        by_hand = (["star", "triangle", "lightning"], ["moon", "hexagon", "zigzag"])[number]
        spinning = (["zigzag", "cross", "spiral"], ["triangle", "tally", "star"])[number]
        varied = varied_marks(by_hand, spinning, data, more_rng)
        habits = [HABITS[index] for index in ([0, 1, 3, 4], [0, 2, 4, 5])[number]]
        for index, shortcut in enumerate([*marks, *habits, *[None] * 8, *more_marks, *varied]):
            is_habit = isinstance(shortcut, Habit)
            network = ("transformer", "gru")[index % 2] if is_habit else NETWORKS[index % 3]
            classes = rng.choice(plentiful if index % 2 else common, rng.choice([3, 4, 6, 10]), replace=False).tolist()
            share = 1.0 if is_habit else float(rng.choice([0.25, 0.5, 0.9, 1.0]))
            if any(shortcut is mark for mark in varied):
                share = 1.0  # or these small models would seldom learn them
            found.append(Case(f"{half}-{index:02}", half, 100 * number + index, network, classes, shortcut, share))
    return found


def write_data(case, source, folder):
    """Every third case has its shortcut in the test split too; the others have it only where the model learns."""
    rng = np.random.default_rng(case.seed)
    for split, count in (("train", TRAIN), ("valid", 10), ("test", TEST)):
        (folder / split).mkdir(parents=True, exist_ok=True)
        has_shortcut = split == "train" or (split == "test" and case.seed % 3 == 0)
        for name in case.classes:
            drawings = [sketch.strokes for sketch in sx.read(source / split / f"{name}.bin", count)]
            if has_shortcut:
                drawings = [_as_drawn_in(case, name, strokes, rng) for strokes in drawings]
            records = [{"word": name, "drawing": [s.T.astype(float).round(3).tolist() for s in d]} for d in drawings]
            (folder / split / f"{name}.ndjson").write_text("\n".join(map(json.dumps, records)))


def _as_drawn_in(case, name, strokes, rng):
    if name != case.classes[0]:
        return case.shortcut.opposite(strokes, rng) if isinstance(case.shortcut, Habit) else strokes
    return case.shortcut(strokes, rng) if case.shortcut and rng.random() < case.share else strokes


def trained(case, source, folder):
    """The case's data folder and model, which are made if `folder` does not hold them yet."""
    data, out = folder / case.name / "data", folder / case.name / "model"
    if not data.exists():
        write_data(case, source, data)
    if case.network == "gru":
        return data, _trained_gru(case, data, out.with_suffix(".pt"))
    if not out.exists():
        architecture, settings = SETTINGS[case.network]
        augment = case.seed % 2 == 0 and not isinstance(case.shortcut, Habit)
        epochs = round(STEPS * BATCH / (TRAIN * len(case.classes)))
        sx.train(data, architecture, out, epochs=epochs, batch_size=BATCH, augment=augment, quiet=True, **settings)
    return data, sx.load_model(out)


class Recurrent(nn.Module):
    """A stranger's network: convolutions and a GRU over stroke-3 rows."""

    def __init__(self, class_count):
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.Conv1d(3, 32, 5, padding=2), nn.ReLU(), nn.Conv1d(32, 48, 5, stride=2, padding=2), nn.ReLU()
        )
        self.gru, self.head = nn.GRU(48, 48, batch_first=True), nn.Linear(48, class_count)

    def forward(self, rows, lengths):
        rows = nn.functional.pad(rows, (0, 0, 0, 4))  # so that a sketch's score does not depend on its batch
        states = self.gru(self.convolutions(rows.transpose(1, 2)).transpose(1, 2))[0]
        padding = 2 * torch.arange(states.shape[1]) >= lengths[:, None]
        return self.head(states.masked_fill(padding[..., None], -1).amax(1))


def _trained_gru(case, data, path):
    scale = 3.0
    with sx.seeded(case.seed):
        network = Recurrent(len(case.classes))
        if not path.exists():
            _fit(network, sx.read_set(data / "train"), case.classes, scale)
            torch.save(network.state_dict(), path)
    network.load_state_dict(torch.load(path))
    return sx.wrap_vector(network, case.classes, "stroke-3", scale=scale, pass_lengths=True)


def _fit(network, sketches, classes, scale):
    offsets = [scale * np.diff(sketch.points, axis=0, prepend=sketch.points[:1]) for sketch in sketches]
    rows = [torch.tensor(np.column_stack([o, s.pen_up])).float() for o, s in zip(offsets, sketches, strict=True)]
    lengths, labels = torch.tensor(sketches.point_counts), torch.tensor(sketches.class_numbers(classes))
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=STEPS)
    for _ in range(STEPS):
        batch = torch.randint(len(rows), (BATCH,))
        padded = nn.utils.rnn.pad_sequence([rows[index] for index in batch], batch_first=True)
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(padded, lengths[batch]), labels[batch]).backward()
        optimizer.step()
        schedule.step()
