"""Times training and prediction with the four networks of docs/networks.md, and the study's two commands.

usage: networks.py DATA [--paper-size]

DATA is QuickDraw in train/, valid/ and test/. --paper-size times the default sizes instead, which takes minutes.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from measuring import COMMAND, duration, print_table, process_cost, seconds

import sketchexplain as sx
from sketchexplain.training.step import Stepper

SMALL_CNN = {"cnn": "small", "image_size": 48, "line_width": 1.25}
SMALL = {  # as in recipes/ablations.sh
    "sketch-r2cnn": SMALL_CNN | {"width": 32, "depth": 1},
    "sketchformer": {"width": 64, "depth": 3, "decoder_depth": 1, "heads": 4, "dropout": 0},
    "sketchmate": SMALL_CNN | {"width": 32, "depth": 1},
    "sketchaa": SMALL_CNN | {"width": 64},
}
STEPS = 8


def network_row(name, settings, sketches, classes, batch_size):
    model = sx.build_model(name, classes, settings)
    model.move_to(model.device)
    shuffled = sketches[np.random.default_rng(0).permutation(len(sketches))]
    few, many = shuffled[: 2 * batch_size], shuffled[: 20 * batch_size]
    sx.all_logits(model, few)
    rates = [len(some) / seconds(lambda some=some: sx.all_logits(model, some)) for some in (few, many)]
    one = seconds(lambda: model.logits(shuffled[:1]), repeats=5)

    stepper = Stepper(model, sx.TrainingPlan(optimizer="muon"), STEPS)
    stepper.begin_epoch()
    batches = shuffled.batches(batch_size)

    def step():
        batch = next(batches)
        stepper(0, batch, batch.class_numbers(classes))

    training = batch_size / seconds(step, repeats=STEPS)
    return f"`{name}`", f"{training:,.0f}", duration(one), *(f"{rate:,.0f}" for rate in rates)


def study_rows(data):
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch, "study")
        make = [*COMMAND, "study", "make", data, "--method", "grad-cam", "--out", study]
        yield "`study make`, 21 questions", duration(process_cost(make)[0])
        key = json.loads((study / "key.json").read_text())
        (study / "parts.csv").write_text(f"class,part\n{key['questions'][0]['class_name']},wheel\n")
        answers = [{"question": number, "text": "wheel\nthe bit on top"} for number in range(len(key["questions"]))]
        for readers in (45, 450):
            folder = Path(scratch, str(readers))
            folder.mkdir()
            for reader in map(str, range(readers)):
                sheet = {"version": 1, "study": key["study"], "reader": reader, "save": 1, "answers": answers}
                (folder / f"{reader}.json").write_text(json.dumps(sheet))
            cost = process_cost([*COMMAND, "study", "score", study, folder])
            yield f"`study score`, {readers} model-written files", duration(cost[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--paper-size", action="store_true")
    arguments = parser.parse_args()
    data, batch_size = arguments.data.absolute(), 8 if arguments.paper_size else 128
    classes = sx.load_model().classes
    sketches = sx.read_set(data / "test", classes)
    rows = (
        network_row(name, {} if arguments.paper_size else settings, sketches, classes, batch_size)
        for name, settings in SMALL.items()
    )
    predicting = [f"Predicting {count * batch_size:,}, sketches/s" for count in (2, 20)]
    print_table(["Network", "Training, sketches/s", "Predicting one", *predicting], rows)
    print_table(["Command", "Time"], study_rows(data))


if __name__ == "__main__":
    main()
