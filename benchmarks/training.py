"""Times evaluation, training and the search for copies.

usage: training.py DATA [--release PYTHON] [--million] [--copies]

DATA is QuickDraw in train/, valid/ and test/. --release compares `evaluate` with another installation's. --million
evaluates the training split instead, which takes minutes. --copies counts the copies found and the false matches.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from measuring import COMMAND, duration, print_table, process_cost, seconds

import sketchexplain as sx
from sketchexplain.sketches.copies import copies_in


def in_python(data):
    model, classes = sx.load_model(), sx.load_model().classes
    test, train = sx.read_set(data / "test", classes), sx.read_set(data / "train", classes, 2000)
    model.seen.holds(test[:1])
    for count in (6_000, 60_000):
        yield f"record {count:,} sketches", duration(seconds(lambda count=count: sx.Seen.of(train[:count])))
        yield f"seek {count:,} in a million", duration(seconds(lambda count=count: model.seen.holds(train[:count])))
    for sketches in (test[::10], test):
        yield (
            f"`evaluate`, {len(sketches):,} sketches",
            duration(seconds(lambda some=sketches: sx.evaluate(some, model))),
        )


def commands(data, release):
    yield "`evaluate DATA --json`", process_cost([*COMMAND, "evaluate", data, "--json"])
    if release:
        yield "the same, other release", process_cost([release, *COMMAND[1:], "evaluate", data, "--json"])
    train = ["train", data, "--classes", "sun,car,face", "--arch", "cnn-small", "--max-steps", "10", "--out", "m"]
    yield "`train`, 3 classes, 10 steps", process_cost([*COMMAND, *train])


def a_million(data, release):
    """A tiny network, so that the search weighs all the more. Its large record holds little of the data."""
    with tempfile.TemporaryDirectory() as folder:
        model = sx.build_model("cnn-small", sx.load_model("quickdraw345").classes, {"width": 1, "image_size": 8})
        strangers = np.random.default_rng(0).integers(2**44, size=1_000_000, dtype=np.uint64)
        model.seen = sx.Seen.of_keys(strangers, strangers[:0]) | sx.Seen.of(sx.read_set(data / "train", per_class=1))
        sx.save_model(model, folder)
        arguments = ["evaluate", data / "train", "--model", folder, "--json"]
        yield "`evaluate DATA/train --json`", process_cost([*COMMAND, *arguments])
        if release:
            config = Path(folder, "config.json")
            config.write_text(config.read_text().replace('"format_version": 3', '"format_version": 2'))
            yield "the same, other release", process_cost([release, *COMMAND[1:], *arguments])


def copies(data):
    raw, simplified = (sx.read_set(data.parent / f"formats/quickdraw-{kind}") for kind in ("raw", "simplified"))
    yield "raw drawings, among their simplified twins", len(raw), copies_in(raw, simplified).sum()
    seen, train, test = sx.load_model("quickdraw345").seen, sx.read_set(data / "train"), sx.read_set(data / "test")
    rng, simple = np.random.default_rng(0), train.class_numbers(["line", "circle", "square", "triangle"]) >= 0
    sought = {
        "training drawings, rounded": rounded(train[rng.choice(len(train), 1000)]),
        "simple ones, rounded": rounded(train[rng.choice(np.flatnonzero(simple), 1000)]),
        "test drawings": test,
        "test drawings of one stroke": test[test.stroke_counts == 1],
        "test drawings of the 30 classes": test[test.class_numbers(sx.load_model().classes) >= 0],
    }
    for name, sketches in sought.items():
        yield name, len(sketches), seen.holds(sketches).sum()


def rounded(sketches):
    drawings = ([(stroke * 500 / 1.48).round() for stroke in sketch.strokes] for sketch in sketches)
    return sx.SketchSet.of(map(sx.Sketch.from_strokes, drawings))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=lambda text: Path(text).absolute())
    parser.add_argument("--release", metavar="PYTHON")
    parser.add_argument("--million", action="store_true")
    parser.add_argument("--copies", action="store_true")
    given = parser.parse_args()
    if given.copies:
        print_table(("Sought", "Count", "Taken for copies"), copies(given.data))
        return
    if not given.million:
        print_table(("In Python", "Time"), in_python(given.data))
    costs = (a_million if given.million else commands)(given.data, given.release)
    rows = ((name, duration(time), f"{peak:,.0f} MB") for name, (time, peak) in costs)
    print_table(("New process", "Time", "Peak memory"), rows)


if __name__ == "__main__":
    main()
