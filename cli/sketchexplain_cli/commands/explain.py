"""`sketchexplain explain`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import click

import sketchexplain as sx
from sketchexplain_cli import console, flags
from sketchexplain_cli.explain_report import Report
from sketchexplain_cli.inputs import sketches_in

_SKETCHES_TO_TRY_A_MODEL_ON = 200


@click.command("explain", cls=flags.WithMethodFlags)
@flags.inputs
@click.option("--method", "methods", metavar="NAME", multiple=True, required=True, help="May be repeated.")
@flags.models
@click.option(
    "--target", metavar="CLASS|predicted", help="The class to explain. Default: the label, else the prediction."
)
@click.option("--against", metavar="CLASS|predicted|label", help="Explain why the target, and not this class.")
@click.option("--only", type=click.Choice(["wrong", "right"]), help="Explain only the sketches that the model gets so.")
@flags.classes
@click.option("--sample", type=flags.Count(), metavar="N", help="Use a seeded random sample of N sketches.")
@flags.limit
@flags.seed
@flags.device
@flags.out
@flags.as_json
def command(
    inputs: Sequence[str],
    methods: Sequence[str],
    models: Sequence[str],
    target: str | None,
    against: str | None,
    only: Literal["wrong", "right"] | None,
    classes: list[str] | None,
    sample: int | None,
    limit: int | None,
    seed: int,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Explain the sketches in files or folders, or the bundled examples. FILE:N is one record of a file."""
    pairs = _pairs(flags.chosen_explainers(methods, options), models, sx.holds_pictures(inputs))
    classifiers = list({model.info.name: model for _, model in pairs}.values())
    bad = console.BadRecords("Error")

    sketches = sketches_in(inputs, None if only or classes or sample else limit, classifiers[0].classes, bad)
    tallies = {model.info.name: sx.AnswerTally(model) for model in classifiers}
    if only:
        sketches = _after_trying_models(sketches, list(tallies.values()))
    sketches = sx.select_sketches(
        sketches, classifiers, only=only, classes=classes, sample=sample, limit=limit, seed=seed, on_bad=bad
    )
    closing = {
        (method.name, model.info.name): sx.ClosingScore(method, model, seed)
        for method, model in pairs
        if method.closing_metric
    }
    most = min(filter(None, (limit, sample)), default=None)
    with (
        Report(out, as_json, inputs, classifiers, names_models=len(set(models)) > 1) as report,
        console.progress("explaining", most and most * len(pairs), " explanations") as bar,
    ):
        groups = sx.explain_together(
            sketches,
            pairs,
            target=target,
            against=against,
            seed=seed,
            on_bad=bad,
            on_failure=bad,
            on_progress=bar.update,
        )
        for number, group in enumerate(groups, 1):
            report.add(number, group)
            for explanation in group:
                if score := closing.get((explanation.method, explanation.model)):
                    score.add(explanation)
            if not only:
                for name, prediction in {each.model: each.prediction for each in group}.items():
                    tallies[name].add(group[0].sketch.label, prediction)
        for score in closing.values():
            report.add_scores(score.scores())
    for warning in filter(None, (tally.warning() for tally in tallies.values())):
        console.tell(f"Warning: {warning}")
        report.add_warning(warning)
    if only:
        report.add_warning(f"Only the sketches that the model gets {only} were chosen.")
    if bad.count:
        report.add_warning(f"Errors cost this run some results: {bad.count:,} in all.")
    if report.folder:
        console.tell(f"Pictures and results are in {report.folder}")
    bad.fail_if_any()


def _pairs(
    methods: Sequence[sx.Explainer], model_names: Sequence[str], pictures: bool
) -> list[tuple[sx.Explainer, sx.Classifier]]:
    """Each method with each named model that it suits, or else with its default model."""
    if not model_names:
        return [(method, sx.default_model(pictures, method)) for method in methods]
    models = [sx.load_model(name) for name in dict.fromkeys(model_names)]
    pairs: list[tuple[sx.Explainer, sx.Classifier]] = []
    for method in methods:
        suits_some = any(not method.objection(model) for model in models)
        for model in models:
            if suits_some and (objection := method.objection(model)):
                console.tell(f"{method.name} is left out for {model.info.name}: {objection}")
            else:
                pairs.append((method, model))  # if it suits none, `explain_together` says why
    return pairs


def _after_trying_models(sketches: Iterator[sx.Sketch], tallies: Sequence[sx.AnswerTally]) -> Iterator[sx.Sketch]:
    """Sketches that were chosen for being right or wrong say nothing of a model, so it is tried before the choice."""
    first = list(islice(sketches, _SKETCHES_TO_TRY_A_MODEL_ON))
    for tally in tallies:
        tally.try_on(sx.SketchSet.of(first))
    return chain(first, sketches)
