"""`sketchexplain score`."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain_cli import console, flags
from sketchexplain_cli.score_table import say_scores


class ScoreCommand(flags.WithMethodFlags):
    """Takes the options of every installed metric too."""

    list_flags = ("--model", "--method", "--metric")

    def declarations(self) -> dict[str, Any]:
        declarations = super().declarations()
        for metric in sx.installed().all("metrics"):
            if sx.metric_options(metric):
                declarations[f"metric {metric.name}" if metric.name in declarations else metric.name] = metric
        return declarations

    def epilog_text(self) -> str:
        return f"{super().epilog_text()}\n\nMetrics: {', '.join(sx.installed().entries('metrics'))}."


def _stroke_range(ctx: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    low, _, high = text.partition("-")
    if not (low.isdecimal() and high.isdecimal()):
        raise click.BadParameter(f"{text!r} is not a range such as 3-14")
    return int(low), int(high)


@click.command("score", cls=ScoreCommand)
@flags.data
@click.option("--model", "models", multiple=True, metavar="M...", help="Default: the bundled ones that suit.")
@click.option("--method", "methods", multiple=True, required=True, metavar="NAME...", help="The controls are added.")
@click.option("--metric", "metrics", multiple=True, required=True, metavar="NAME...", help="They are listed below.")
@click.option("--limit", type=flags.Count(), metavar="N", help="Use a seeded sample of N sketches.")
@flags.classes
@click.option("--strokes", metavar="MIN-MAX", callback=_stroke_range, help="Use only sketches of so many strokes.")
@flags.include_seen
@click.option(
    "--target",
    metavar="CLASS|predicted|random",
    help="Explain this class, the model's answer, or a random other class per sketch. Default: the label.",
)
@click.option("--judge", metavar="M", help="The model that judges readability. Default: quickdraw30-cnn.")
@flags.device
@flags.seed
@flags.out
@flags.as_json
def command(
    data: Path,
    models: Sequence[str],
    methods: Sequence[str],
    metrics: Sequence[str],
    limit: int | None,
    classes: list[str] | None,
    strokes: tuple[int, int] | None,
    include_seen: bool,
    target: str | None,
    judge: str | None,
    seed: int,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure how far explanations can be trusted, on DATA or its test split."""
    explainers, measures = _configured(_names(methods), _names(metrics), flags.given(options))
    bad = console.BadRecords("Skipped")
    with console.progress("scoring", unit=" explanations") as bar:
        board = sx.score(
            data,
            list(dict.fromkeys(models)),
            explainers,
            measures,
            limit=limit,
            classes=classes,
            strokes=strokes,
            target=target,
            judge=judge,
            include_seen=include_seen,
            seed=seed,
            on_bad=bad,
            on_progress=bar.update,
        )
    if not sx.is_main():
        return
    bad.tell_count()
    for note in board.notes():
        console.tell(note)
    if as_json:
        for result in board.scores:
            console.say_json(result.summary())
    else:
        say_scores(board.scores)
    if out or not as_json:
        folder = sx.results_folder(out)
        board.save(folder)
        console.tell(f"Tables and plots are in {folder}")
    failures = dict.fromkeys(f"Error: on {score.model}, {score.note}" for score in board.scores if score.failed)
    for failure in failures:
        console.tell(failure)
    if failures:
        sys.exit(1)


def _names(values: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name.strip() for value in values for name in value.split(",")))


def _configured(
    methods: Sequence[str], metrics: Sequence[str], options: Mapping[str, Any]
) -> tuple[list[sx.Explainer], list[sx.Metric]]:
    """The methods and the metrics, each with those of the given options that it has."""
    declared = [sx.options_of(sx.installed().get("explainers", name)) for name in methods]
    declared += [sx.metric_options(sx.installed().get("metrics", name)) for name in metrics]
    settings = [{option.name: options[option.name] for option in own if option.name in options} for own in declared]
    if unused := set(options).difference(*settings):
        raise sx.BadOption(min(unused), f"is not an option of {' or '.join([*methods, *metrics])}")
    explainers = list(map(sx.find_explainer, methods, settings[: len(methods)]))
    return explainers, list(map(sx.find_metric, metrics, settings[len(methods) :]))
