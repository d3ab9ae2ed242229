"""`sketchexplain wrap`."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain_cli import console, flags


def _settings(context: click.Context, parameter: click.Parameter, texts: Sequence[str]) -> dict[str, Any]:
    """Each value is a Python literal, or else plain text."""
    settings: dict[str, Any] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"{text!r} is not NAME=VALUE")
        if name in ("network", "classes", "data", "limit", "seed", "on_bad", "on_progress"):
            raise click.BadParameter(f"{name} is not a setting of the model")
        try:
            settings[name.replace("-", "_")] = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            settings[name.replace("-", "_")] = value
    return settings


@click.command("wrap")
@click.argument("network", metavar="FILE.py[:NAME]|FILE.onnx")
@flags.data
@click.option(
    "--classes", metavar="FILE|a,b,c", help="In the order of the model's scores. Default: the script's `classes`."
)
@click.option(
    "--set",
    "fixed",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_settings,
    help="A setting that you know, such as image_size=28; may be repeated.",
)
@click.option("--limit", type=flags.Count(), default=300, metavar="N", help="Use at most N sketches. Default: 300.")
@flags.seed
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE.py", help="Write a script to give to --model.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@flags.device
def command(
    network: str,
    data: Path,
    classes: str | None,
    fixed: dict[str, Any],
    limit: int,
    seed: int,
    out: Path | None,
    as_json: bool,
) -> None:
    """Find the preprocessing that your own model was trained with, from the labelled sketches in DATA.

    FILE.py is run, and must set `network` (or NAME) to the model with its weights loaded.
    """
    if out and out.suffix != ".py":
        raise sx.SketchExplainError(f"{out}: --out must end in .py")
    if out and out.exists():
        raise sx.SketchExplainError(f"{out}: this file exists; choose another --out")
    opened = sx.open_network(network)
    names = flags.class_list(classes) if classes else opened.classes
    if not names:
        raise sx.SketchExplainError("give the model's class names, in the order of its scores, with --classes")
    bad = console.BadRecords("Skipped")
    with console.progress("searching", unit=" settings") as bar:
        found = sx.find_wrapping(
            opened.network, names, data, limit=limit, seed=seed, on_bad=bad, on_progress=bar.update, **fixed
        )
    bad.tell_count()
    methods = sx.methods_for(found.model)
    if as_json:
        console.say_json(found.summary() | {"methods": methods})
    else:
        _say(found, opened, methods)
    if found.warning:
        raise sx.SketchExplainError("even with the best settings, the model does not read these sketches")
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(_script(found, opened, names), encoding="utf-8")
        console.tell(f"Next: sketchexplain explain --model {out}")


def _say(found: sx.Wrapping, opened: sx.OpenedNetwork, methods: list[str]) -> None:
    console.say(f"# {found.accuracy:.1%} right on {found.count:,} sketches, the best of {found.tried} settings tried")
    if found.classes_were_sorted:
        console.say("# The model's scores are in alphabetical order, not in the order given.")
    console.say(found.code(opened.variable or repr(str(opened.path))))
    console.tell(f"Methods for this model: {', '.join(methods)}")


def _script(found: sx.Wrapping, opened: sx.OpenedNetwork, classes: list[str]) -> str:
    source = f"{opened.path.absolute()}:{opened.variable}" if opened.variable else str(opened.path.absolute())
    return (
        "import sketchexplain as sx\n\n"
        f"network = sx.open_network({source!r}).network\n"
        f"classes = {classes!r}\n"
        f"{found.code()}\n"
    )
