"""`sketchexplain train`."""

from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain.training.plan import TrainingPlan
from sketchexplain_cli import console, flags


@click.command("train")
@flags.data
@click.option("--arch", required=True, metavar="NAME", help="An architecture; `sketchexplain plugins` lists them.")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The new model's folder.")
@click.option("--classes", metavar="FILE|a,b,c", help="Train on these classes only.")
@click.option("--resume", is_flag=True, help="Go on from the checkpoint in DIR.")
@click.option("--width", metavar="N", help="Token size, or channels of the first layer.")
@click.option("--depth", metavar="N", help="Transformer layers, or BagNet blocks in each stage.")
@click.option("--image-size", metavar="N", help="Side of a raster model's picture.")
@click.option("--ablate", metavar="shape|location|order", help="Leave one input of SketchXAINet out.")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Any other setting of the architecture.")
def command(
    data: Path, arch: str, out: Path, classes: str | None, resume: bool, settings: tuple[str, ...], **options: Any
) -> None:
    """Train a classifier on the labelled sketches in DATA."""
    from sketchexplain.common import distributed

    options = flags.given(options)
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise click.BadParameter(f"{setting!r} is not KEY=VALUE", param_hint="--set")
        options[key.replace("-", "_")] = {"true": True, "false": False}.get(value.lower(), value)
    bad = console.BadRecords("Skipped")
    names = None if classes is None else flags.class_list(classes)
    figures = sx.train(data, arch, out, classes=names, resume=resume, on_bad=bad, **options).info.training
    if distributed.is_main():
        bad.tell_count()
        if "mean_test_accuracy" in figures:
            console.say(f"mean test accuracy over {figures['folds']} folds: {figures['mean_test_accuracy']:.2%}")
        console.say(
            f"best epoch {figures['best_epoch']}: validation accuracy {figures['valid_accuracy']:.2%}, "
            f"test accuracy {figures['test_accuracy']:.2%} on {figures['test_count']:,} sketches"
        )
        console.tell(f"The model and its learning curve are in {out}")


command.params += flags.derived_flags({"": TrainingPlan})
