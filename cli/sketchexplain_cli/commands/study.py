"""`sketchexplain study`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain_cli import console, flags

_MOST_UNMATCHED = 10


class MakeCommand(flags.WithMethodFlags):
    list_flags = ("--method",)


@click.group("study")
def command() -> None:
    """Ask people to name the parts that methods highlight."""


@command.command("make", cls=MakeCommand)
@flags.data
@click.option("--method", "methods", multiple=True, required=True, metavar="NAME...", help="The controls are added.")
@flags.model
@flags.classes
@flags.include_seen
@flags.device
@flags.seed
@flags.out
def make(data: Path, methods: Sequence[str], out: Path | None, **options: Any) -> None:
    """Write an offline questionnaire on drawings from DATA or its test split.

    Without --classes, it asks about seven classes, drawn at random.
    """
    own = ["model", "classes", "include_seen", "seed", *(field.name for field in fields(sx.StudyOptions))]
    settings = flags.given({name: options.pop(name) for name in own})
    names = dict.fromkeys(name.strip() for listed in methods for name in listed.split(","))
    bad = console.BadRecords("Skipped")
    study = sx.make_study(data, flags.chosen_explainers(names, options), on_bad=bad, **settings)
    bad.tell_count()
    folder = study.save(out)
    console.say(f"{len(study.pictures)} questions on {', '.join(study.key.classes)}.")
    console.say(f"Send out {folder / 'questionnaire.html'}, and no other file: key.json names the methods.")
    console.say(f"List each class's parts in {folder / 'parts.csv'}.")


make.params += flags.derived_flags({"": sx.StudyOptions})


@command.command("score")
@click.argument("study", type=click.Path(path_type=Path))
@click.argument("answers", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--parts", type=click.Path(path_type=Path), metavar="FILE", help="Default: STUDY/parts.csv.")
@flags.seed
@flags.out
@flags.as_json
def score(study: Path, answers: Sequence[Path], parts: Path | None, seed: int, out: Path | None, as_json: bool) -> None:
    """Score the ANSWERS, which are files or folders, to the questionnaire in the folder STUDY."""
    scores = sx.score_study(study, answers, parts=parts, seed=seed)
    for refusal in scores.refused:
        console.tell(f"Not counted: {refusal}")
    console.tell(f"Readers counted: {scores.readers:,}.")
    if as_json:
        for figures in scores.figures:
            console.say_json(figures.summary())
    else:
        _say_figures(scores)
    if scores.classes_without_parts:
        console.tell(f"No parts are listed yet for {', '.join(scores.classes_without_parts)}.")
    _tell_unmatched(scores.unmatched())
    if out or not as_json:
        console.tell(f"scores.csv, unmatched.csv and labels.csv are in {scores.save(out)}")


def _say_figures(scores: sx.StudyScores) -> None:
    def cell(row: dict[str, Any], name: str, form: str = ".0%") -> str:
        return console.with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"], form)

    header = ("class", "method", "identified [95%]", "less the best control", "descriptions", "labels", "unmatched")
    rows = [
        (
            row["class"] or "(all)",
            row["method"],
            cell(row, "identified") or "n/a",
            cell(row, "difference", "+.0%"),
            cell(row, "descriptions") or "n/a",
            row["labels"],
            row["unmatched"],
        )
        for row in (figures.summary() for figures in scores.figures)
    ]
    console.say_table(header, rows)


def _tell_unmatched(unmatched: Sequence[dict[str, Any]]) -> None:
    if unmatched:
        console.tell(f"Unmatched labels: {len(unmatched):,}. Sort them into the list of parts, and score again.")
    for row in unmatched[:_MOST_UNMATCHED]:
        console.tell(f"  {row['class']}: {row['label']} ({row['count']})")
