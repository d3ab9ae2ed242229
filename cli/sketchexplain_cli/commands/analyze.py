"""`sketchexplain analyze`: one subcommand for each installed analysis."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain_cli import console, flags, steps


class Analyses(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(sx.installed().entries("analyses"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name.startswith("-"):
            return None  # click asks about flags such as --help too
        return _subcommand(sx.installed().get("analyses", cmd_name))


@click.group("analyze", cls=Analyses)
def command() -> None:
    """Study a model as a whole, as the SketchXAI paper does."""


def _subcommand(analysis: type[sx.Analysis]) -> click.Command:
    @click.command(analysis.name, help=analysis.summary)
    @flags.data
    @flags.model
    @flags.classes
    @flags.include_seen
    @flags.device
    @flags.seed
    @flags.out
    @click.option("--json", "as_json", is_flag=True, help="Print JSON.")
    def subcommand(data: Path, model: str | None, as_json: bool, **options: Any) -> None:
        bad = console.BadRecords("Skipped")
        with steps.step_bars() as on_step:
            result = sx.analyze(data, analysis, model, on_bad=bad, on_step=on_step, **flags.given(options))
        if sx.is_main():
            bad.tell_count()
            _say(result, as_json)

    own_flags = flags.derived_flags({"": analysis})
    if analysis.resumable:
        own_flags.append(click.Option(["--resume"], is_flag=True, help="Go on with the unfinished run in --out."))
    taken = {parameter.name for parameter in subcommand.params}  # the registry reports an option with such a name
    after_model = 2
    subcommand.params[after_model:after_model] = [flag for flag in own_flags if flag.name not in taken]
    return subcommand


def _say(result: sx.AnalysisResult, as_json: bool) -> None:
    if as_json or not result.header:
        for record in result.records:
            console.say_json(record)
    else:
        console.say_table(result.header, result.rows)
    if result.folder:
        console.tell(f"Pictures and results are in {result.folder}")
