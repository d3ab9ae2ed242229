"""`sketchexplain train`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain_cli import console, flags

_ARGUMENTS_OF_TRAIN = {"data", "architecture", "out", "classes", "resume", "quiet", "on_bad"}


@click.command("train")
@flags.data
@click.option("--arch", required=True, metavar="NAME", help="An architecture; `sketchexplain plugins` lists them.")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The new model's folder.")
@flags.classes
@click.option("--resume", is_flag=True, help="Go on from the checkpoint in DIR.")
@click.option("--width", metavar="N", help="Token size, or channels of the first layer.")
@click.option("--depth", metavar="N", help="Transformer layers, or BagNet blocks in each stage.")
@click.option("--image-size", metavar="N", help="Side of a raster model's picture.")
@click.option("--ablate", metavar="shape|location|order", help="Leave one input of SketchXAINet out.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Any other setting of the architecture.")
@flags.device
def command(
    data: Path, arch: str, out: Path, classes: list[str] | None, resume: bool, settings: Sequence[str], **options: Any
) -> None:
    """Train a classifier on the labelled sketches in DATA."""
    options = _with_settings(flags.given(options), settings)
    bad = console.BadRecords("Skipped")
    figures = sx.train(data, arch, out, classes=classes, resume=resume, on_bad=bad, **options).info.training
    if sx.is_main():
        bad.tell_count()
        _say_figures(figures)
        console.tell(f"The model and its learning curve are in {out}")


def _with_settings(options: dict[str, Any], settings: Sequence[str]) -> dict[str, Any]:
    for setting in settings:
        key, equals, value = setting.partition("=")
        key = key.replace("-", "_")
        if not equals:
            raise click.BadParameter(f"{setting!r} is not KEY=VALUE", param_hint="--set")
        if key in _ARGUMENTS_OF_TRAIN:
            raise click.BadParameter(f"{key} is not a setting of an architecture", param_hint="--set")
        if key in options:
            raise click.BadParameter(f"{key} is given twice", param_hint="--set")
        options[key] = {"true": True, "false": False}.get(value.lower(), value)
    return options


def _say_figures(figures: Mapping[str, Any]) -> None:
    if "mean_test_accuracy" in figures:
        console.say(f"mean test accuracy over {figures['folds']} folds: {figures['mean_test_accuracy']:.2%}")
    if figures["valid_accuracy"] is None:
        epoch = f"last epoch {figures['best_epoch']}: no validation"
    else:
        epoch = f"best epoch {figures['best_epoch']}: validation accuracy {figures['valid_accuracy']:.2%}"
    if figures["test_accuracy"] is None:
        console.say(f"{epoch}, and no test accuracy, since no sketch is left that the model has not seen")
    else:
        console.say(f"{epoch}, test accuracy {figures['test_accuracy']:.2%} on {figures['test_count']:,} sketches")


command.params += flags.derived_flags({"": sx.TrainingPlan})
