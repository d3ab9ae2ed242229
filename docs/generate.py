"""Rewrites commands.md and api.md from the code, and with --pictures the methods' pictures from the examples."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from api_reference import api_reference
from PIL import Image

import sketchexplain as sx
from sketchexplain.drawing.encoding import encoded
from sketchexplain.drawing.panels import sheet
from sketchexplain_cli.main import main

DOCS = Path(__file__).parent
CAMS = ["grad-cam", "grad-cam++", "xgrad-cam", "ablation-cam", "eigengrad-cam", "layer-cam", "fullgrad"]
# File name: the example, the method, the picture, and what else `explain` is given.
PICTURES = {
    "sli-recovery": ("bicycle", "sli", "filmstrip", {}),
    "sli-plain": ("bicycle", "sli", "filmstrip", {"model": "quickdraw30-plain", "optimizer": "paper"}),
    "sli-transfer": ("sun", "sli", "filmstrip", {"target": "spider"}),
    "counterfactual": ("table", "counterfactual", "filmstrip", {}),
    "shape-inversion": ("table", "shape-inversion", "filmstrip", {}),
    "attention": ("smiley face", "attention", "attention", {}),
    "stroke-shapley": ("car", "stroke-shapley", "strokes", {}),
    "segment-shapley": ("smiley face", "segment-shapley", "segments", {"model": "quickdraw30-cnn"}),
    "stroke-gradients": ("car", "stroke-gradients", "strokes", {}),
    "patch-heatmap": ("car", "patch-heatmap", "heatmap", {}),
    "hi": ("flower", "hi", "heatmap", {}),
}


def command_reference():
    def sections(command, context):
        yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
        for name in command.list_commands(context) if isinstance(command, click.Group) else ():
            child = command.get_command(context, name)
            yield from sections(child, click.Context(child, context, name))

    root = click.Context(main, info_name="sketchexplain", terminal_width=100, **main.context_settings)
    return "\n".join(["# Commands\n\nGenerated from `--help` by `python docs/generate.py`.\n", *sections(main, root)])


def pictures():
    examples = {sketch.label: sketch for sketch in sx.examples()}
    for name, (example, method, picture, options) in PICTURES.items():
        yield name, sx.explain(examples[example], method, **options)[0].pictures()[picture]
    car = examples["car"]
    yield "cam", sheet([sx.explain(car, name)[0].part(sx.Heatmap).panel(car, 140).finish(name) for name in CAMS])
    with TemporaryDirectory() as folder:
        methods = ("segment-shapley", "grad-cam", "sli")
        results = [each for method in methods for each in sx.explain(sx.examples()[:4], method, "quickdraw30-cnn")]
        sx.figure(results, Path(folder, "figure.png"))
        with Image.open(Path(folder, "figure.png")) as figure:
            yield "figure", figure.convert("RGB").reduce(2)
    recoveries = sx.explain([examples[name] for name in ("bicycle", "smiley face", "car")])
    yield "sli", [sheet(frames) for frames in zip(*(each.pictures()["animation"] for each in recoveries), strict=True)]


if __name__ == "__main__":
    (DOCS / "commands.md").write_text(command_reference(), encoding="utf-8")
    (DOCS / "api.md").write_text(api_reference(), encoding="utf-8")
    for name, picture in pictures() if "--pictures" in sys.argv else ():
        suffix, data = encoded(picture)
        (DOCS / "pictures" / f"{name}.{suffix}").write_bytes(data)
