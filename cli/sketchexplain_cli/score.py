"""`sketchexplain score`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain.common.files import results_folder
from sketchexplain_cli import console, flags

_LIST_FLAGS = ("--model", "--method", "--metric")


class WithLists(flags.WithMethodFlags):
    """Reads `score DATA --method a b` as `--method a --method b`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for word in args:
            follows_value = len(spelled) > 2 and spelled[-2] in _LIST_FLAGS and not args[0].startswith("-")
            spelled += [spelled[-2], word] if follows_value and not word.startswith("-") else [word]
        return super().parse_args(ctx, spelled)


def _stroke_range(ctx: click.Context, parameter: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    low, _, high = text.partition("-")
    if not (low.isdecimal() and high.isdecimal()):
        raise click.BadParameter(f"{text!r} is not a range such as 3-14")
    return int(low), int(high)


@click.command("score", cls=WithLists)
@flags.data
@click.option("--model", "models", multiple=True, metavar="M...", help="Default: the bundled ones that suit.")
@click.option("--method", "methods", multiple=True, required=True, metavar="NAME...", help="The controls are added.")
@click.option(
    "--metric", "metrics", multiple=True, required=True, metavar="NAME...", help="See `sketchexplain plugins`."
)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Use a seeded sample of N sketches.")
@click.option("--strokes", metavar="MIN-MAX", callback=_stroke_range, help="Use only sketches of so many strokes.")
@click.option("--target", metavar="CLASS|random", help="Explain this class, or a random other one per sketch.")
@click.option("--judge", metavar="M", help="The model that judges readability. Default: quickdraw30-cnn.")
@flags.seed
@flags.out
@flags.as_json
def command(
    data: Path,
    models: Sequence[str],
    methods: Sequence[str],
    metrics: Sequence[str],
    limit: int | None,
    strokes: tuple[int, int] | None,
    target: str | None,
    judge: str | None,
    seed: int,
    out: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure how far explanations can be trusted, on DATA or its test split."""
    explainers = flags.chosen_explainers(_names(methods), options)

    from sketchexplain.common import distributed
    from sketchexplain.metrics.report import save_scores

    bad = console.BadRecords("Skipped")
    with console.progress("scoring", unit=" explanations") as bar:
        board = sx.score(
            data, list(dict.fromkeys(models)), explainers, _names(metrics),
            limit=limit, strokes=strokes, target=target, judge=judge, seed=seed, on_bad=bad, on_progress=bar.update,
        )  # fmt: skip
    if not distributed.is_main():
        return
    bad.tell_count()
    console.tell_data_caveats(board.unknown_label_count, board.trained_on)
    if as_json:
        for result in board.scores:
            console.say_json(result.summary())
    else:
        say_scores(board.scores)
    if out or not as_json:
        folder = results_folder(out)
        save_scores(board.scores, folder)
        console.tell(f"Tables and plots are in {folder}")


def _names(values: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name.strip() for value in values for name in value.split(",")))


def say_scores(scores: Sequence[sx.Score]) -> None:
    rows = []
    for score in sorted(scores, key=lambda score: score.metric):
        terms = [f"{name} {value:.3f}" for name, value in score.figures.items() if isinstance(value, float)]
        value = "n/a" if score.value is None else f"{score.value:.3f} [{score.low:.3f}, {score.high:.3f}]"
        better = "higher" if score.higher_is_better else "lower"
        details = ", ".join(filter(None, [*terms, score.note]))
        rows.append((score.metric, better, score.model, score.method, value, score.count, details))
    console.say_table(("metric", "better", "model", "method", "value [95%]", "sketches", ""), rows)
