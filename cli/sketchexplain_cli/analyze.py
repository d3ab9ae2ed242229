"""`sketchexplain analyze`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain.common.files import RUN, results_folder
from sketchexplain.models.protocols import missing_protocols
from sketchexplain_cli import console, flags

classes_flag = click.option("--classes", metavar="FILE|a,b,c", help="Use only these of the model's classes.")


@click.group("analyze")
def command() -> None:
    """Study a model as a whole, as the SketchXAI paper does."""


def _model_with(protocol: Any, name: str | None) -> Any:
    model = sx.load_model(name) if name else sx.load_model()
    if objection := missing_protocols(model, [protocol]):
        raise sx.SketchExplainError(f"this analysis does not suit {model.info.name}: {objection}")
    return model


def _sketches(data: Path, splits: Sequence[str], model: sx.Classifier, classes: str | None = None) -> sx.SketchSet:
    """The model's classes in the first of `splits` that DATA has, or in all of DATA."""
    from sketchexplain.common.labels import class_number
    from sketchexplain.models.acceptance import accepted_set
    from sketchexplain.readers.discovery import split_or_whole
    from sketchexplain.readers.reading import read_files

    names = (
        model.classes
        if classes is None
        else [model.classes[class_number(name, model.classes)] for name in flags.class_list(classes)]
    )
    bad = console.BadRecords("Skipped")
    sketches = accepted_set(model, read_files(split_or_whole(data, splits, names), names, None, bad), bad)
    sketches = sketches[~sketches.records["from_image"]]
    bad.tell_count()
    if not len(sketches):
        raise sx.SketchExplainError(f"{data}: no sketch with strokes is of a class that {model.info.name} knows")
    return sketches


@command.command("transfer-map")
@flags.data
@flags.model
@classes_flag
@click.option(
    "--per-class", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="Sketches for each pair."
)
@click.option("--optimizer", type=click.Choice(["adam", "paper", "lookahead"]), default="adam", show_default=True)
@click.option("--steps", type=click.IntRange(1, 10_000), default=100, show_default=True, metavar="N")
@click.option("--resume", is_flag=True, help="Go on with the unfinished map in --out.")
@flags.seed
@flags.out
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def transfer_map(
    data: Path,
    model: str | None,
    classes: str | None,
    per_class: int,
    optimizer: str,
    steps: int,
    resume: bool,
    seed: int,
    out: Path | None,
    as_json: bool,
) -> None:
    """Transfer each class of DATA to every other."""
    from sketchexplain.analysis.sampling import sample_per_class
    from sketchexplain.analysis.transfer_map import transfer_map as compute
    from sketchexplain.common import distributed

    if resume and not out:
        raise click.UsageError("--resume needs the --out of the run")
    classifier = _model_with(sx.LayoutModel, model)
    sketches = sample_per_class(
        _sketches(data, ("test", "valid"), classifier, classes), classifier.classes, per_class, seed
    )
    folder = out if out and resume and (out / RUN).exists() else None
    folder = distributed.gathered(folder or (results_folder(out) if distributed.is_main() else Path()))[0]
    if distributed.is_main():
        console.tell(f"Working in {folder}; if this is stopped, go on with --out {folder} --resume")
    with console.progress("transferring", len(set(sketches.class_numbers(classifier.classes))), " classes") as bar:
        result = compute(sketches, classifier, folder, optimizer, steps, bar.update)
    if distributed.is_main():
        rows = [(name, f"{value:.1%}") for name, value in result["targets"].items()]
        _finish(result, as_json, folder, ("target", "mean confidence from other classes"), rows)


@command.command("primitives")
@flags.data
@flags.model
@classes_flag
@click.option(
    "--k",
    "ks",
    type=click.IntRange(2),
    multiple=True,
    default=(10, 30, 100, 300),
    metavar="N",
    help="Primitives; may be repeated. Default: 10, 30, 100, 300.",
)
@click.option(
    "--strokes",
    type=click.IntRange(10, 200_000),
    default=6000,
    show_default=True,
    metavar="N",
    help="About how many strokes to cluster.",
)
@click.option(
    "--per-class",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    metavar="N",
    help="Sketches to measure accuracy on.",
)
@flags.seed
@flags.out
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def primitives(
    data: Path,
    model: str | None,
    classes: str | None,
    ks: Sequence[int],
    strokes: int,
    per_class: int,
    seed: int,
    out: Path | None,
    as_json: bool,
) -> None:
    """Cluster stroke shapes, and classify sketches made of the clusters' means."""
    from sketchexplain.analysis.primitives import analyze_primitives
    from sketchexplain.analysis.sampling import sample_per_class

    classifier = _model_with(sx.ShapeModel, model)
    train = _sketches(data, ("train",), classifier, classes)
    test = sample_per_class(
        _sketches(data, ("test", "valid"), classifier, classes), classifier.classes, per_class, seed
    )
    folder = results_folder(out)
    with console.progress("clustering", 1 + len(ks), " steps") as bar:
        table = analyze_primitives(train, test, classifier, folder, sorted(set(ks)), strokes, seed, bar.update)
    rows = [
        (row["strokes"], *("-" if row[key] is None else f"{row[key]:.1%}" for key in ("seen", "unseen")))
        for row in table
    ]
    _finish({"accuracy": table}, as_json, folder, ("strokes", "seen classes", "unseen classes"), rows)


@command.command("order")
@flags.data
@flags.model
@flags.out
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def order(data: Path, model: str | None, out: Path | None, as_json: bool) -> None:
    """Plot the order embeddings' similarity and the stroke counts of DATA."""
    from sketchexplain.analysis.order import analyze_order

    classifier = _model_with(sx.OrderModel, model)
    sketches, folder = _sketches(data, ("train",), classifier), results_folder(out)
    result = analyze_order(sketches, classifier, folder)
    row = (f"{result['count']:,}", f"{result['mean_strokes']:.1f}", f"{result['share_up_to_10_strokes']:.1%}")
    _finish(result, as_json, folder, ("sketches", "mean strokes", "with at most 10"), [row])


def _finish(result: Any, as_json: bool, folder: Path, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if as_json:
        console.say_json(result)
    else:
        console.say_table(header, rows)
    console.tell(f"Pictures and results are in {folder}")
