"""How often a judge recognises SLI's results: the table of docs/methods/sli.md.

    python benchmarks/outside.py DATA FOLDER
    python benchmarks/readability.py DATA FOLDER [--split valid] [--rows 1 2 3]

It takes about five minutes of one core. Tune on `--split valid`, and keep the test split for the docs.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import outside
from measuring import print_table

import sketchexplain as sx


class Row(NamedTuple):
    model: str
    count: int
    optimizer: str = "adam"
    target: str | None = None


ROWS = [
    Row("quickdraw30", 400),
    Row("quickdraw30-plain", 400),
    Row("quickdraw30-cnn", 200),
    Row("outside cnn", 400),
    Row("outside lstm", 200),
    Row("outside resnet", 100),
    Row("outside cnn as a black box", 100),
    Row("quickdraw30", 200, optimizer="paper"),
    Row("quickdraw30-plain", 200, optimizer="paper"),
    Row("quickdraw30", 400, target="random"),
]


class BlackBox:
    """A model of which only the class scores can be had."""

    def __init__(self, model):
        self.classes, self.info, self.device, self.logits = model.classes, model.info, model.device, model.logits


def model_named(name, folder):
    if not name.startswith("outside"):
        return sx.load_model(name)
    model = outside.load(name.split()[1], folder)
    return BlackBox(model) if name.endswith("black box") else model


def measured(row, sketches, folder):
    method = sx.find_explainer("sli", {"optimizer": row.optimizer})
    choice = {"limit": row.count, "strokes": (3, 14), "target": row.target, "include_seen": True}
    (score,) = sx.score(sketches, [model_named(row.model, folder)], [method], ["readability"], **choice).scores
    figures = score.figures
    run = "transfer" if row.target else "recovery" if row.optimizer == "adam" else f"recovery, {row.optimizer}"
    return (
        row.model,
        run,
        score.count,
        f"{score.value:.1%} [{100 * score.low:.0f}, {100 * score.high:.0f}]",
        "" if row.target else f"{score.value / figures['original']:.0%}",
        f"{figures['start']:.0%}",
        f"{figures['confident']:.0%}",
        f"{figures['ink_kept']:.0%}",
        f"{figures['distance']:.2f}",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Print SLI's readability on each model.")
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path, help="where outside.py saved its models")
    parser.add_argument("--split", default="test")
    parser.add_argument("--rows", type=int, nargs="*", default=range(1, len(ROWS) + 1), help="counted from 1")
    arguments = parser.parse_args()
    sketches = sx.read_set(arguments.data / "quickdraw" / arguments.split, sx.load_model().classes)
    print_table(
        ("Model", "Run", "Sketches", "Judged right [95%]", "Relative", "Start", "Confident", "Ink kept", "Distance"),
        (measured(ROWS[number - 1], sketches, arguments.folder) for number in arguments.rows),
    )
