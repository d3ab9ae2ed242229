"""Scores as a table in the terminal."""

from __future__ import annotations

from collections.abc import Sequence

import sketchexplain as sx
from sketchexplain_cli import console


def say_scores(scores: Sequence[sx.Score]) -> None:
    """Prints a table with a row for each score, grouped by metric."""
    header = ("metric", "better", "model", "method", "value [95%]", "sketches", "less the best control [95%]", "")
    console.say_table(header, map(_row, sorted(scores, key=lambda score: score.metric)))


def _row(score: sx.Score) -> tuple[object, ...]:
    figures = [f"{name} {value:.3f}" for name, value in score.figures.items() if isinstance(value, float)]
    return (
        score.metric,
        "higher" if score.higher_is_better else "lower",
        score.model,
        score.method,
        console.with_interval(score.value, score.low, score.high, ".3f") or "n/a",
        score.count,
        console.with_interval(score.difference, score.difference_low, score.difference_high, "+.3f"),
        ", ".join(filter(None, [score.verdict, *figures, score.note])),
    )
