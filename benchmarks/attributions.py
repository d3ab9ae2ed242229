"""Times Shapley values, integrated gradients and `score`, beside release 0.3.0, captum and Quantus.

usage: python benchmarks/attributions.py DATA [--release PYTHON]

DATA holds quickdraw/ and tuberlin/. PYTHON is the interpreter of an installation of 0.3.0. Quantus must be installed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import quantus
import torch
from captum.attr import IntegratedGradients, ShapleyValueSampling
from measuring import COMMAND, duration, print_table, process_cost, seconds

import sketchexplain as sx

LONG_DRAWING = "tuberlin/svg/angel/164.svg"
# Both releases run this. The spread of the values between seeds is their sampling error.
SHAPLEY_PROGRAM = """
import json, sys, time
import numpy as np
import sketchexplain as sx

model, sketches, times, values = sx.load_model(), list(sx.read(sys.argv[1])), [], []
for seed in range(4):
    start = time.perf_counter()
    values.append(sx.explain(sketches, "stroke-shapley", model, seed=seed)[0].part(sx.StrokeScores).values)
    times.append(time.perf_counter() - start)
error = np.sqrt(np.var(values, axis=0, ddof=1).sum()) / np.linalg.norm(np.mean(values, axis=0))
print(json.dumps([min(times), float(error)]))
"""


def against_release(drawing, release):
    rows = []
    for name, python in (("0.3.0", release), ("now", sys.executable)):
        with tempfile.TemporaryDirectory() as folder:
            output = subprocess.check_output([python, "-c", SHAPLEY_PROGRAM, drawing], cwd=folder)
        rows.append((name, *json.loads(output)))
    table = [(name, duration(time), f"{rows[0][1] / time:.1f}x", f"{error:.0%}") for name, time, error in rows]
    print_table(("stroke-shapley on 65 strokes", "Time", "Gain", "Error, as a share of the values"), table)


def captum_shapley(model, sketch, target):
    """32 random orders, which give about the error of our defaults."""
    sketches, count = sx.SketchSet.of([sketch]), sketch.stroke_count

    def worth(kept):
        probabilities = sx.subset_probabilities(model, sketches, np.zeros(len(kept), int), kept.numpy() > 0.5)
        return torch.from_numpy(probabilities[:, target])

    ShapleyValueSampling(worth).attribute(torch.ones(1, count), n_samples=32, perturbations_per_eval=count)


def captum_gradients(model, sketches):
    """captum's inputs have one length, so it takes a sketch at a time, with all 32 steps in one pass."""
    for sketch, target in zip(sketches, sketches.class_numbers(model.classes).tolist(), strict=True):
        logits_at = model.presence_function([sketch] * 32)
        method = IntegratedGradients(lambda presence, logits_at=logits_at: logits_at(presence.flatten()).softmax(1))
        method.attribute(torch.ones(1, sketch.stroke_count), target=target, n_steps=32)


class Pixels(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.pixel_logits = model.pixel_logits

    def forward(self, ink):
        return self.pixel_logits(ink)


def quantus_deletion(model, trial, pixels_in_step):
    ink = model.render(trial.sketches).numpy()
    heat = (1 + sx.heatmaps_of(trial.explanations, model).numpy()) * (ink > 0)
    metric = quantus.PixelFlipping(pixels_in_step, normalise=False, perturb_baseline=0.0, disable_warnings=True)
    with warnings.catch_warnings(action="ignore"):
        metric(Pixels(model).eval(), ink, trial.targets, heat, channel_first=True)


def against_libraries(long_sketch, sketches):
    vector, raster = sx.load_model(), sx.load_model("quickdraw30-cnn")
    few, target = sketches[:16], int(sx.all_logits(vector, [long_sketch]).argmax())
    explanations = sx.explain(few, "random", raster)
    trial = sx.Trial(raster, sx.find_explainer("random"), few, explanations, few.class_numbers(raster.classes), 0, None)

    def our_curves():
        sx.find_metric("pixel-deletion").terms(trial)

    comparisons = {
        "Shapley values of 65 strokes, to the same error (captum)": (
            lambda: sx.explain(long_sketch, "stroke-shapley", vector),
            lambda: captum_shapley(vector, long_sketch, target),
        ),
        "Integrated gradients of 16 sketches, quickdraw30 (captum)": (
            lambda: sx.explain(few, "stroke-gradients", vector),
            lambda: captum_gradients(vector, few),
        ),
        "Integrated gradients of 16 sketches, quickdraw30-cnn (captum)": (
            lambda: sx.explain(few, "stroke-gradients", raster),
            lambda: captum_gradients(raster, few),
        ),
        # Quantus steps through paper as well as ink. 32 pixels are about a twentieth of a sketch's ink.
        "16 deletion curves of 20 steps through the ink (Quantus)": (
            our_curves,
            lambda: quantus_deletion(raster, trial, 32),
        ),
        "The same, with Quantus's 16 steps through the whole picture": (
            our_curves,
            lambda: quantus_deletion(raster, trial, 256),
        ),
    }
    rows = []
    for name, (ours, theirs) in comparisons.items():
        our_time, their_time = (min(seconds(work), seconds(work)) for work in (ours, theirs))
        rows.append((name, duration(our_time), duration(their_time), f"{their_time / our_time:.1f}x"))
    print_table(("Work", "Ours", "Theirs", "Gain"), rows)


def our_features(long_sketch, sketches, quickdraw):
    rows = []
    for model in (sx.load_model(), sx.load_model("quickdraw30-cnn")):

        def explaining(inputs, model=model):
            return seconds(lambda: sx.explain(inputs, "segment-shapley", model)) / len(inputs)

        times = map(explaining, (sketches[:1], [long_sketch], sketches[:30]))
        rows.append((model.info.name, *map(duration, times)))
    print_table(("segment-shapley", "One sketch", "65 strokes", "Each of 30"), rows)

    rows = []
    for count in (10, 100):
        time = seconds(lambda count=count: sx.score(sketches[:count], [], ["grad-cam"], ["deletion", "ink-hi"]))
        rows.append((f"`sx.score` of grad-cam and the controls, deletion and ink-hi, {count} sketches", duration(time)))
    arguments = ["--method", "segment-shapley", "--metric", "deletion", "insertion", "--limit", "20"]
    time, _ = process_cost([*COMMAND, "score", quickdraw, *arguments])
    print_table(("Scoring", "Time"), [*rows, (f"`score DATA {' '.join(arguments)}`", duration(time))])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--release")
    given = parser.parse_args()
    data = given.data.absolute()
    if given.release:
        against_release(data / LONG_DRAWING, given.release)
    (long_sketch,) = sx.read(data / LONG_DRAWING)
    sketches = sx.held_out(data / "quickdraw").sketches
    sketches = sketches[np.random.default_rng(0).permutation(len(sketches))]
    against_libraries(long_sketch, sketches)
    our_features(long_sketch, sketches, data / "quickdraw")
