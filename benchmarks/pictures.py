"""How well and how fast pictures and SVGs are read.

python benchmarks/pictures.py DATA [--release PYTHON]    times, beside those of another release's interpreter
python benchmarks/pictures.py DATA --accuracy 5          accuracy, on so many validation drawings of each class
"""

import argparse
import io
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import simulated_photos as simulated
from measuring import COMMAND, duration, print_table, process_cost, seconds
from PIL import Image

import sketchexplain as sx

# Run by either release. It prints the best time for one file, over three passes.
TIMER = """
import sys, timeit, sketchexplain as sx
read = lambda: [list(sx.read(name, on_bad=lambda error: None)) for name in sys.argv[1:]]
print(min(timeit.repeat(read, number=1, repeat=3)) / len(sys.argv[1:]))
"""


def one_line_per_step(sketch):
    """An SVG such as a signature pad writes, with a width for each piece."""
    lines = [
        f'<line x1="{a[0]:.4f}" y1="{a[1]:.4f}" x2="{b[0]:.4f}" y2="{b[1]:.4f}" stroke-width="{0.01 + i % 3 / 300}"/>'
        for stroke in sketch.strokes
        for i, (a, b) in enumerate(zip(stroke, stroke[1:] if len(stroke) > 1 else stroke, strict=False))
    ]
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-1 -1 2 2" stroke="black">{"".join(lines)}</svg>'


def png(image):
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def npy(bitmaps):
    file = io.BytesIO()
    np.save(file, np.stack(bitmaps).reshape(len(bitmaps), -1))
    return file.getvalue()


def read_back(contents, name):
    """The sketches in files of these contents. A file that is refused gives none."""
    with tempfile.TemporaryDirectory() as folder:
        path, sketches = Path(folder, name), []
        for content in contents:
            path.write_bytes(content)
            sketches.append(list(sx.read(path, on_bad=lambda error: None)))
        return sketches


def print_accuracy(data, per_class):
    models = [sx.load_model(name) for name in ("quickdraw30-cnn", "quickdraw30")]
    drawings = list(sx.read_set(data / "quickdraw/valid", models[0].classes, per_class))

    def row(name, read, truths=drawings):
        """A refusal counts as wrong."""
        sketches = [replace(found[0], label=truth.label) for found, truth in zip(read, truths, strict=True) if found]
        cells = []
        for model in models:
            results = sx.predict_each(sketches, model, on_bad=lambda error: None)
            right = sum(
                sx.class_number(each.sketch.label, model.classes) == model.classes.index(each.prediction)
                for each in results
            )
            cells.append(f"{right / len(truths):.1%}")
        return name, len(truths), *cells, len(truths) - len(sketches)

    def rows():
        yield row("the strokes as drawn", [[drawing] for drawing in drawings])
        yield row("clean picture", read_back((png(simulated.clean_picture(d)) for d in drawings), "a.png"))
        for number, (name, troubles) in enumerate(simulated.CONDITIONS.items()):
            rng = np.random.default_rng([2024, number])
            yield row(f"photo: {name}", read_back((simulated.photo(d, troubles, rng) for d in drawings), "a.jpg"))
        yield row(
            "SVG, a `<line>` for each step", read_back((one_line_per_step(d).encode() for d in drawings), "a.svg")
        )
        bicycles = list(sx.read(data / "quickdraw/valid/bicycle.bin"))
        (bitmaps,) = read_back([npy([simulated.quickdraw_bitmap(bicycle) for bicycle in bicycles])], "a.npy")
        yield row("28-pixel bitmaps of bicycles", [[bitmap] for bitmap in bitmaps], bicycles)
        for path in sorted((data / "formats/numpy-bitmap").glob("*.npy")):
            real = list(sx.read(path))
            yield row(f"Google's bitmaps: {real[0].label}", [[bitmap] for bitmap in real], real)

    print_table(["Input", "Drawings", *(f"`{model.info.name}`" for model in models), "Refused"], rows())


def print_times(data, release, folder):
    def per_file(python, paths):
        done = subprocess.run([python, "-c", TIMER, *paths], cwd=folder, capture_output=True, text=True, check=True)
        return duration(float(done.stdout))

    clean = {
        "TU-Berlin PNG, 150 pixels": sorted(data.glob("tuberlin/png150/*/*.png"))[::80],
        "TU-Berlin PNG, 1111 pixels": sorted(data.glob("tuberlin/png1111/*/*.png")),
        "TU-Berlin SVG": sorted(data.glob("tuberlin/svg/*/*.svg")),
        "icon SVG": sorted(data.glob("formats/svg/[fl]*/*.svg")),
    }
    pythons = [sys.executable, release] if release else [sys.executable]
    rows = [(name, *(per_file(python, paths) for python in pythons)) for name, paths in clean.items()]
    print_table(["Clean file", "This release", "The other"][: len(pythons) + 1], rows)

    bicycle, rows = sx.examples()[1], []
    for name, troubles in {"on a desk": {"desk", "shadow"}, "squared paper": {"squared", "light"}}.items():
        small = Image.open(io.BytesIO(simulated.photo(bicycle, troubles, np.random.default_rng(1), 1200)))
        path = folder / "photo.jpg"
        small.resize((small.width * 10 // 3, small.height * 10 // 3)).save(path, quality=92)
        wall, megabytes = process_cost([*COMMAND, "read", path, "--json"])
        rows.append(
            (f"12-megapixel photo, {name}", per_file(sys.executable, [path]), duration(wall), f"{megabytes:.0f}")
        )
    bitmaps = np.load(next(data.glob("formats/numpy-bitmap/*.npy")))
    for count in (1_000, 10_000):
        np.save(path := folder / "bitmaps.npy", np.resize(bitmaps, (count, 784)))
        rows.append((f"{count:,} bitmaps", duration(seconds(lambda path=path: list(sx.read(path)))), "", ""))
    for steps in (2_000, 20_000):
        turn = np.linspace(0, 60, steps + 1)
        spiral = sx.Sketch(np.column_stack([np.cos(turn), np.sin(turn)]) * turn[:, None] / 80, turn == 60)
        (path := folder / "pieces.svg").write_text(one_line_per_step(spiral))
        rows.append((f"SVG of {steps:,} pieces", duration(seconds(lambda path=path: list(sx.read(path)))), "", ""))
    picture = sx.sketch_from_image(simulated.clean_picture(bicycle))
    rows.append(("tracing one picture", duration(seconds(lambda: sx.traced(picture), 9)), "", ""))
    print_table(["Job", "In Python", "`sketchexplain read`", "Its peak, MB"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--release", metavar="PYTHON")
    parser.add_argument("--accuracy", type=int, metavar="N")
    arguments = parser.parse_args()
    if arguments.accuracy:
        print_accuracy(arguments.data.absolute(), arguments.accuracy)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            print_times(arguments.data.absolute(), arguments.release, Path(scratch))
