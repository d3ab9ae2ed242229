"""`sketchexplain evaluate`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

import sketchexplain as sx
from sketchexplain_cli import console, flags

_MISTAKES_SHOWN = 10


@click.command("evaluate")
@flags.data
@flags.models
@flags.classes
@click.option("--per-class", type=flags.Count(), metavar="N", help="Read only the first N sketches of each class.")
@flags.include_seen
@click.option("--method", metavar="NAME", help="The method for the gallery of mistakes. Default: one that suits.")
@flags.device
@flags.out
@flags.as_json
def command(
    data: Path,
    models: Sequence[str],
    classes: list[str] | None,
    per_class: int | None,
    include_seen: bool,
    method: str | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """Measure accuracy on DATA, or on its test split, without the sketches that a model learnt from."""
    if not data.exists():
        sx.holds_pictures(data)  # reports a mistyped path before torch is loaded
    bad = console.BadRecords("Skipped")
    held = sx.held_out(
        data, list(dict.fromkeys(models)), classes=classes, per_class=per_class, include_seen=include_seen, on_bad=bad
    )
    explainers = [sx.gallery_explainer(model, method) for model in held.models]
    with console.progress("evaluating", len(held.rows) * len(held.models)) as bar:
        results = sx.evaluate_together(held, bar.update)
    if not sx.is_main():
        return
    bad.tell_count()
    for note in held.notes():
        console.tell(note)

    first = results[0]
    extras: list[dict[str, object]] = [{"bad_record_count": bad.count}]
    extras += [extras[0] | {"difference": result.difference_from(first)} for result in results[1:]]
    if as_json:
        for result, extra in zip(results, extras, strict=True):
            console.say_json(result.summary() | extra)
    else:
        _say_tables(results)
    if out or not as_json:
        top = sx.results_folder(out)
        for place, result in enumerate(results):
            folder = top / f"{place + 1}-{sx.safe_name(result.model)}" if len(results) > 1 else top
            result.save(folder, **extras[place])
            if gallery := sx.mistake_gallery(result, held.models[place], explainers[place]):
                gallery.save(folder / "mistakes.png")
        console.tell(f"Pictures and results are in {top}")


def _say_tables(results: Sequence[sx.Evaluation]) -> None:
    tables = [result.per_class for result in results]
    headings = [result.model for result in results] if len(results) > 1 else ["accuracy"]
    # Models may list, and spell, the classes in their own ways.
    columns = [
        [table[result.classes[sx.class_number(name, result.classes)]]["accuracy"] for name in tables[0]]
        for result, table in zip(results, tables, strict=True)
    ]
    rows = [
        (name, *(f"{column[place]:.1%}" for column in columns), row["count"])
        for place, (name, row) in enumerate(tables[0].items())
    ]
    console.say_table(("class", *headings, "sketches"), rows)
    for result in results:
        _say_mistakes(result)
    console.say("")
    for result in results:
        low, high = result.interval
        name = f"{result.model}: " if len(results) > 1 else ""
        console.say(
            f"{name}top-1 {result.accuracy:.2%}, top-5 {result.top5_accuracy:.2%}, on {result.count:,} sketches; "
            f"95% interval of top-1: {low:.2%} to {high:.2%}"
        )
    for result in results[1:]:
        _say_difference(result, results[0])


def _say_mistakes(result: sx.Evaluation) -> None:
    if mistakes := result.worst_mistakes(_MISTAKES_SHOWN):
        console.say("")
        console.say(f"The most confident mistakes of {result.model}, out of {(~result.right).sum():,}:")
        rows = [
            (mistake["source"], mistake["label"], mistake["prediction"], f"{mistake['confidence']:.1%}")
            for mistake in mistakes
        ]
        console.say_table(("record", "label", "taken for", "confidence"), rows)


def _say_difference(result: sx.Evaluation, first: sx.Evaluation) -> None:
    difference = result.difference_from(first)
    low, high = difference["interval"]
    verdict = ", so these sketches do not tell them apart" if low <= 0 <= high else ""
    console.say(
        f"{result.model} less {first.model}: {100 * difference['accuracy']:+.2f} points; "
        f"95% interval {100 * low:+.2f} to {100 * high:+.2f}{verdict}"
    )
