"""Each feature through the Python API and the command line, on small and large inputs."""

import os
import sys
import tempfile
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
from measuring import COMMAND, duration, print_table, process_cost, seconds

import sketchexplain as sx
from sketchexplain.registry import installed

MANY = 300
CONTROLS = ("random", "ink")


def scribble(strokes):
    rng = np.random.default_rng(0)
    return sx.Sketch.from_strokes([rng.random(2) + 0.05 * rng.normal(size=(8, 2)).cumsum(0) for _ in range(strokes)])


def methods(sketches, classes):
    def rows():
        for method in installed().all("explainers"):
            if method.name not in CONTROLS:
                model = sx.default_model(method=method())
                run = partial(sx.explain, method=method, model=model)
                (result,) = run(sketches[0])
                times = [duration(seconds(partial(run, scribble(strokes)))) for strokes in (2, 150)]
                with tempfile.TemporaryDirectory() as folder:
                    saving = duration(seconds(partial(result.save, Path(folder, "result"))))
                many = seconds(partial(deque, sx.explain_each(sketches[:MANY], method, model), maxlen=0))
                yield method.name, *times, duration(many / MANY), saving

    print_table(("Method", "2 strokes", "150 strokes", f"each of {MANY:,}", "drawing and saving"), rows())


def checkpoint(sketches, folder):
    def rows():
        model = sx.load_model(folder)
        works = {name: partial(sx.explain, method=name, model=model) for name in sx.methods_for(model)}
        for name, run in {"predicting": partial(sx.predict, model=model), **works}.items():
            if name not in CONTROLS:
                run(sketches[0])
                times = [seconds(partial(run, scribble(strokes))) for strokes in (2, 150)]
                yield name, *map(duration, [*times, seconds(partial(run, sketches[:10])) / 10])

    print(f"\nLoading the checkpoint takes {duration(seconds(partial(sx.load_model, folder), 3))}.")
    print_table(("On a checkpoint in the authors' format", "2 strokes", "150 strokes", "each of 10"), rows())


def commands(data):
    """DATA stands for the data set's folder."""
    read = "import sketchexplain as sx; sx.read_set('DATA/train')"
    scripts = {"import torch": "import torch", "read_set, first time": read, "read_set, again": read}
    lines = [
        "--help",
        "explain --method sli --limit 1",
        "explain --method grad-cam --limit 1",
        "explain DATA/test --method attention --limit 1000 --json",
        "explain DATA/test --method attention --limit 10000 --json",
        "explain DATA/test --method attention --limit 1000",
        "predict --limit 1",
        "predict DATA/test --limit 3000 --json",
        "predict DATA/test --limit 30000 --json",
        "evaluate DATA",
        "score DATA --method grad-cam --metric hi deletion --limit 50",
        "train DATA --arch sketchxainet-small --max-steps 10 --out model",
        "data info DATA",
        "analyze order DATA",
    ]
    jobs = {name: [sys.executable, "-c", script] for name, script in scripts.items()}
    jobs |= {f"`{line}`": [*COMMAND, *line.split()] for line in lines}

    def rows():
        for name, arguments in jobs.items():
            elapsed, megabytes = process_cost([word.replace("DATA", str(data)) for word in arguments])
            yield name, duration(elapsed), f"{megabytes:,.0f} MB"

    with tempfile.TemporaryDirectory() as cache:
        os.environ["SKETCHEXPLAIN_CACHE"] = cache
        print_table(("New process", "Time", "Peak memory"), rows())
