"""Times the audit and the analyses.

    python benchmarks/audit.py QUICKDRAW [--all-classes]

`--all-classes` adds the audit of 345 classes, which takes a few minutes.
"""

import argparse
import tempfile
from pathlib import Path

from measuring import COMMAND, duration, print_table, process_cost, seconds

import sketchexplain as sx


def audit_rows(data, all_classes):
    models = [("quickdraw30", 30), *[("quickdraw345", 345)] * all_classes]
    for name, class_count in models:
        elapsed, peak = process_cost([*COMMAND, "audit", data, "--model", f"bundled:{name}"])
        yield f"`audit`, `{name}`", class_count, duration(elapsed), duration(elapsed / class_count), f"{peak:.0f} MB"
    model = sx.load_model("bundled:quickdraw30")
    three = [sketch for name in model.classes[:3] for sketch in sx.read(data / "test" / f"{name}.bin")]
    sx.audit(three[:3], model)  # for the imports
    for what, sketches in (("600 sketches", three), ("60 sketches", three[::10])):
        elapsed = seconds(lambda sketches=sketches: sx.audit(sketches, model))
        yield f"`sx.audit`, {what}", 3, duration(elapsed), duration(elapsed / 3), ""


def analysis_rows(data):
    model = sx.load_model("bundled:quickdraw30")
    sketches = [sketch for name in model.classes[:5] for sketch in sx.read(data / "test" / f"{name}.bin", 40)]
    named = [
        sx.Sketch(s.points, s.pen_up, s.label, parts=("first", *["rest"] * (s.stroke_count - 1))) for s in sketches
    ]
    jobs = {
        "transfer-map, 25 transfers": lambda out: sx.analyze(sketches, "transfer-map", model, out=out, per_class=1),
        "parts, 200 sketches": lambda out: sx.analyze(named, "parts", model, out=out),
    }
    for name, job in jobs.items():
        with tempfile.TemporaryDirectory() as out:
            yield name, duration(seconds(lambda job=job, out=out: job(out)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("quickdraw", type=Path)
    parser.add_argument("--all-classes", action="store_true")
    given = parser.parse_args()
    data = given.quickdraw.absolute()
    print_table(["Audit", "Classes", "Time", "For each class", "Peak memory"], audit_rows(data, given.all_classes))
    print_table(["Analysis, from Python", "Time"], analysis_rows(data))


if __name__ == "__main__":
    main()
