"""Times wrapping and the search for a model's preprocessing: python benchmarks/wrapping.py DATA

The CNN of outside.py is trained here for a few seconds, which is enough for the search to take its usual path.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import outside
import torch
from measuring import COMMAND, duration, print_table, seconds

import sketchexplain as sx

SCRIPT = """
import sys, torch
sys.path.append({benchmarks!r})
from outside import Cnn
network = Cnn(30)
network.load_state_dict(torch.load({weights!r}))
"""


def briefly_trained(data: Path, classes: list[str]) -> torch.nn.Module:
    torch.manual_seed(0)
    drawings, labels = outside.read_split(data, "train", classes, 250)
    network, pictures = outside.Cnn(len(classes)), torch.stack([outside.google_bitmap(each) for each in drawings])
    outside.fit(network, lambda batch: network(pictures[batch]), labels, torch.randperm(len(labels)).split(32), 5e-3)
    return network.eval()


def command(network: torch.nn.Module, data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        weights, script = Path(folder, "cnn.pt"), Path(folder, "mine.py")
        torch.save(network.state_dict(), weights)
        script.write_text(SCRIPT.format(benchmarks=str(Path(__file__).absolute().parent), weights=str(weights)))
        arguments = ["wrap", script, data / "quickdraw/valid", "--classes", data / "quickdraw/paper30.txt"]
        subprocess.run([*COMMAND, *arguments], check=True, capture_output=True)


def rows(data: Path):
    classes = (data / "quickdraw/paper30.txt").read_text().splitlines()
    network, resnet, lstm = briefly_trained(data, classes), outside.resnet(len(classes)), outside.Lstm(len(classes))
    drawings, labels = outside.read_split(data, "valid", classes, 100)
    sketches = [
        sx.Sketch.from_strokes(drawing, classes[label]) for drawing, label in zip(drawings, labels, strict=True)
    ]
    google = partial(sx.wrap_raster, classes=classes, preset="google-bitmaps")
    model, black_box = google(network), google(torch.no_grad()(network.forward))
    work = {
        "`wrap_raster`, a CNN on 28 pixels": partial(google, network),
        "`wrap_raster`, ResNet-18 on 224 pixels": partial(sx.wrap_raster, resnet, classes, preset="imagenet"),
        "`wrap_vector`, Conv1d and LSTM": partial(sx.wrap_vector, lstm, classes, pass_lengths=True),
        "`find_wrapping`, that CNN, 30 sketches": partial(sx.find_wrapping, network, classes, sketches, limit=30),
        "`find_wrapping`, 300 sketches": partial(sx.find_wrapping, network, classes, sketches),
        "`find_wrapping`, 3,000 sketches": partial(sx.find_wrapping, network, classes, sketches, limit=3000),
        "`sketchexplain wrap`, 300 sketches": partial(command, network, data),
        "predict 3,000 sketches with that CNN": partial(sx.all_logits, model, sketches),
        "the same, as a black box": partial(sx.all_logits, black_box, sketches),
        "`grad-cam` of 300 sketches": partial(sx.explain, sketches[::10], "grad-cam", model),
    }
    for name, function in work.items():
        yield name, duration(seconds(function))


if __name__ == "__main__":
    print_table(("Work", "Time"), rows(Path(sys.argv[1])))
