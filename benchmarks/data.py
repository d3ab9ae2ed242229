"""Reading data: `python benchmarks/data.py DATA [--release PYTHON]`.

DATA holds `quickdraw/` and `formats/`. With `--release`, the interpreter of an earlier release reads the same files.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import COMMAND, duration, print_table, process_cost

# Each program runs in a new process, and takes the path as its argument.
READ_SET = "import sys, sketchexplain as sx; sx.read_set(sys.argv[1], on_bad=id)"
READ_ONE = "import sys, sketchexplain as sx; next(sx.read(sys.argv[1]))"


def write_samples(data, folder):
    lines = [line for path in sorted((data / "formats/quickdraw-simplified").iterdir()) for line in path.open()]
    for count in (2_000, 20_000):
        (folder / f"{count}.ndjson").write_text("".join(lines[number % len(lines)] for number in range(count)))
    bitmaps = np.load(data / "formats/numpy-bitmap/full_numpy_bitmap_apple.npy")
    for count in (3_000, 120_000):
        np.save(folder / f"{count}.npy", np.resize(bitmaps, (count, 784)))
    (folder / "line.ndjson").write_text(json.dumps({"drawing": [[[0], [0]]] * 1_500_000}, separators=(",", ":")))
    (folder / "document.json").write_text("[" + "[[0],[0]]," * 8_000_000 + "[[0],[0]]]")


def cost(*arguments):
    elapsed, peak = process_cost(arguments)
    return f"{duration(elapsed)}, {peak:,.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--release", metavar="PYTHON")
    arguments = parser.parse_args()
    data = arguments.data.absolute()
    pythons = {"Now": sys.executable} | ({"Release": arguments.release} if arguments.release else {})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_samples(data, folder)
        compared = {
            "1,059,459 sketches in `.bin`, first time": data / "quickdraw/train",
            "The same, from the cache": data / "quickdraw/train",
            "2,000 lines of ndjson": folder / "2000.ndjson",
            "20,000 lines of ndjson": folder / "20000.ndjson",
        }
        rows = []
        for job, path in compared.items():
            rows.append([job])
            for version, python in pythons.items():
                os.environ["SKETCHEXPLAIN_CACHE"] = str(folder / f"cache-{version}")
                rows[-1].append(cost(python, "-c", READ_SET, path))
        print_table(("Job", *pythons), rows)

        jobs = {
            "Line 20,000 of ndjson, as `FILE:N`": (READ_ONE, "20000.ndjson:20000"),
            "3,000 bitmaps": (READ_SET, "3000.npy"),
            "The first of 120,000 bitmaps": (READ_ONE, "120000.npy"),
            "The last of 120,000 bitmaps": (READ_ONE, "120000.npy:120000"),
            "Refusing a 15 MB line": (READ_SET, "line.ndjson"),
            "Refusing an 80 MB drawing in JSON": (READ_SET, "document.json"),
        }
        rows = [(job, cost(sys.executable, "-c", program, folder / path)) for job, (program, path) in jobs.items()]
        rows.append(
            ("`data info` on 37,180 sketches", cost(*COMMAND, "data", "info", data / "quickdraw/valid", "--json"))
        )
        print_table(("Job", "Now"), rows)


if __name__ == "__main__":
    main()
