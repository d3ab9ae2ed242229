"""Prints the tables of docs/speed.md. Run it on an idle machine."""

import os
from pathlib import Path

os.environ["CUDA_VISIBLE_DEVICES"] = ""  # the plain procedures are written for the CPU

import against_plain
import click
import features
import numpy as np
import torch

import sketchexplain as sx

ON_SKETCHES = {
    "papers": against_plain.papers,
    "cams": against_plain.cams,
    "methods": features.methods,
}
TABLES = [*ON_SKETCHES, "checkpoint", "commands"]


@click.command()
@click.argument("data", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("tables", nargs=-1, type=click.Choice(TABLES))
@click.option("--checkpoint", type=click.Path(exists=True), help="A folder saved by the SketchXAI authors' code.")
def main(data, tables, checkpoint):
    """DATA is a QuickDraw folder with train/, valid/ and test/; test/ needs 5,000 sketches of the paper's classes."""
    classes = sx.load_model().classes
    sketches = sx.read_set(data / "test", classes)
    sketches = sketches[np.random.default_rng(0).permutation(len(sketches))]
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}")
    for name in tables or TABLES:
        if name in ON_SKETCHES:
            ON_SKETCHES[name](sketches, classes)
        elif name == "commands":
            features.commands(data)
        elif checkpoint:
            features.checkpoint(sketches, checkpoint)
        else:
            print("\nGive --checkpoint to time one in the authors' format.")


if __name__ == "__main__":
    main()
