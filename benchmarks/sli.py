"""The time of SLI, counterfactuals and predicting with default settings, beside an older release.

python benchmarks/sli.py DATA [--release PYTHON]
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from measuring import duration, print_table, process_cost, seconds

import sketchexplain as sx

WITH_FILES = "`explain --method sli` on 300 sketches, with its files"


def compared_times(sketches):
    """Seconds for each sketch. It uses only what every release has."""
    strokes, pictures, example = sx.load_model(), sx.load_model("quickdraw30-cnn"), sx.examples()[1]
    for model in (strokes, pictures):
        sx.explain(example, "sli", model, steps=2)
    return {
        "SLI, one sketch": seconds(lambda: sx.explain(example, "sli", strokes), 5),
        "SLI, each of 300": seconds(lambda: sx.explain(sketches[:300], "sli", strokes)) / 300,
        "SLI on quickdraw30-cnn, each of 21": seconds(lambda: sx.explain(sketches[:21], "sli", pictures)) / 21,
        "Transfer, one sketch": seconds(lambda: sx.explain(example, "sli", strokes, target="sun"), 3),
        "Counterfactual, one sketch": seconds(lambda: sx.explain(example, "counterfactual", strokes)),
        "Predicting, each of 6,000": seconds(lambda: sx.predict(sketches, strokes), 2) / len(sketches),
    }


def command_time(python, data):
    """Seconds for a new process to explain 300 sketches and write their files."""
    files = [data / "quickdraw" / "test" / f"{name}.bin" for name in ("car", "bicycle")]
    words = ["explain", *(file.absolute() for file in files), "--limit", "300", "--method", "sli"]
    return process_cost([python, "-m", "sketchexplain_cli", *words])[0]


def own_times(sketches):
    """The time of one call."""
    model, example = sx.load_model(), sx.examples()[1]
    long = sx.Sketch.from_strokes(np.random.default_rng(0).random((150, 4, 2)))
    black_box = sx.wrap_function(lambda some: sx.all_logits(model, some), model.classes)
    yield "SLI, 150 strokes", seconds(lambda: sx.explain(long, "sli", model))
    yield "SLI, 1,500 sketches", seconds(lambda: sx.explain(sketches[:1500], "sli", model))
    yield "SLI on quickdraw30-plain, one sketch", seconds(lambda: sx.explain(example, "sli", "quickdraw30-plain"))
    yield "SLI on quickdraw30 as a black box, one sketch", seconds(lambda: sx.explain(example, "sli", black_box))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time SLI.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--release", metavar="PYTHON", help="the interpreter of an installation to compare with")
    parser.add_argument("--json", action="store_true", help="print the compared times only, for --release")
    arguments = parser.parse_args()
    sketches = sx.read_set(arguments.data / "quickdraw" / "test", sx.load_model().classes)
    sketches = sketches[np.random.default_rng(0).permutation(len(sketches))]
    ours = compared_times(sketches)
    if arguments.json:
        print(json.dumps(ours))
        sys.exit()
    ours[WITH_FILES] = command_time(sys.executable, arguments.data)
    if arguments.release:
        theirs = json.loads(subprocess.check_output([arguments.release, __file__, arguments.data, "--json"]))
        theirs[WITH_FILES] = command_time(arguments.release, arguments.data)
        rows = [
            (work, duration(theirs[work]), duration(now), f"{theirs[work] / now:.2g}x") for work, now in ours.items()
        ]
        print_table(("Default settings", "The release", "Now", "Faster by"), rows)
    else:
        print_table(("Default settings", "Time"), [(work, duration(now)) for work, now in ours.items()])
    print_table(("Default settings", "Time"), ((work, duration(time)) for work, time in own_times(sketches)))
