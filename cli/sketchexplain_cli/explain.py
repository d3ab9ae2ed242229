"""`sketchexplain explain`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain.common.files import results_folder, safe_name
from sketchexplain_cli import console, flags
from sketchexplain_cli.inputs import hold_images, sketches_in
from sketchexplain_cli.score import say_scores
from sketchexplain_cli.web.report import add_to_report


@click.command("explain", cls=flags.WithMethodFlags)
@flags.inputs
@click.option("--method", "methods", metavar="NAME", multiple=True, required=True, help="May be repeated.")
@flags.model
@click.option("--target", metavar="CLASS", help="The class to explain. Default: the label, else the prediction.")
@flags.limit
@flags.seed
@flags.out
@flags.as_json
def command(
    inputs: Sequence[str],
    methods: Sequence[str],
    model: str | None,
    target: str | None,
    limit: int | None,
    seed: int,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Explain the sketches in files or folders, or the bundled examples."""
    images = hold_images(inputs)
    explainers = flags.chosen_explainers(methods, options)

    from sketchexplain.methods.explaining import default_model_for, explain_together
    from sketchexplain.metrics.closing import ClosingScore

    chosen = sx.load_model(model) if model else None
    pairs = [(explainer, chosen or default_model_for(explainer, images)) for explainer in explainers]
    bad = console.BadRecords("Error")
    sketches = sketches_in(inputs, limit, pairs[0][1].classes, bad)
    report = Report(out, as_json)
    closing = {each.name: ClosingScore(each, its_model, seed) for each, its_model in pairs if each.closing_metric}
    with console.progress("explaining", limit and limit * len(pairs), " explanations") as bar:
        groups = explain_together(sketches, pairs, target=target, seed=seed, on_bad=bad, on_progress=bar.update)
        for number, group in enumerate(groups, 1):
            for explanation in group:
                report.add(number, explanation)
                if explanation.method in closing:
                    closing[explanation.method].add(explanation)
    for tally in closing.values():
        report.add_scores(tally.scores())
    if report.folder:
        console.tell(f"Pictures and results are in {report.folder}")
    bad.fail_if_any()


class Report:
    """Prints explanations and saves them. The folder is made only once there is something to put in it."""

    def __init__(self, out: Path | None, as_json: bool) -> None:
        self.out, self.as_json = out, as_json
        self.folder: Path | None = None

    def add(self, number: int, explanation: sx.Explanation) -> None:
        summary = explanation.summary()
        if self.out or not self.as_json:
            self.folder = self.folder or results_folder(self.out)
            name = f"{number:04}-{safe_name(explanation.source_class)}-{safe_name(explanation.method)}"
            summary["files"] = [path.name for path in explanation.save(self.folder / name)]
            add_to_report(self.folder, f"sketch-{number}", explanation.view() | {"files": summary["files"]})
        self._record(summary)
        if not self.as_json:
            console.say("  ".join(_description(explanation)))

    def add_scores(self, scores: Sequence[sx.Score]) -> None:
        own, *controls = scores
        if own.count:
            if self.folder:
                add_to_report(self.folder, "scores", [score.summary() for score in scores])
            self._record(own.summary() | {"controls": {control.method: control.summary() for control in controls}})
            if not self.as_json:
                say_scores(scores)

    def _record(self, summary: dict[str, Any]) -> None:
        if self.folder:
            with (self.folder / "results.ndjson").open("a", encoding="utf-8") as results:
                results.write(json.dumps(summary) + "\n")
        if self.as_json:
            console.say_json(summary)


def _description(explanation: sx.Explanation) -> Iterator[str]:
    yield explanation.sketch.source
    yield f"{explanation.method} for {explanation.target}"
    if trajectory := explanation.find(sx.Trajectory):
        yield f"confidence {trajectory.confidence[0, 0]:.1%} -> {trajectory.confidence[0, -1]:.1%}"
    else:
        yield f"predicted {explanation.prediction}"
    yield from explanation.notes
