"""Scores as JSON, CSV and a plot."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.common.files import spreadsheet_safe
from sketchexplain.drawing.plots import chart
from sketchexplain.methods.controls import CONTROLS
from sketchexplain.metrics.tally import Score

_CONTROL_NAMES = [control.name for control in CONTROLS]


def save_scores(scores: Sequence[Score], folder: Path) -> None:
    rows = [score.summary() for score in scores]
    (folder / "scores.json").write_text(json.dumps(rows, indent=1), encoding="utf-8")
    columns = list(dict.fromkeys(key for row in rows for key, value in row.items() if not isinstance(value, list)))
    with (folder / "scores.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerows([columns, *([spreadsheet_safe(row.get(column)) for column in columns] for row in rows)])
    measured = [score for score in scores if score.value is not None]
    if measured:
        _plot_values(measured, folder / "scores.png")
    if curves := [score for score in measured if score.figures.get("curve")]:
        _plot_curves(curves, folder / "curves.png")


def _distinct(values: Any) -> list[Any]:
    return list(dict.fromkeys(values))


def _plot_values(scores: Sequence[Score], path: Path) -> None:
    metrics, pairs = _distinct(s.metric for s in scores), _distinct((s.model, s.method) for s in scores)
    models = _distinct(model for model, _ in pairs)
    with chart(path, 2.6 + 2.4 * len(metrics), 1.1 + 0.26 * len(pairs)) as figure:
        panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
        for score in scores:
            axes, row = panels[metrics.index(score.metric)], pairs.index((score.model, score.method))
            colour = "0.75" if score.method in _CONTROL_NAMES else f"C{models.index(score.model)}"
            axes.barh(row, score.value, color=colour)
            axes.plot([score.low, score.high], [row, row], color="black", linewidth=1)
            axes.set_title(f"{score.metric}\n{'higher' if score.higher_is_better else 'lower'} is better", fontsize=9)
        panels[0].set_yticks(range(len(pairs)), [f"{Path(model).name} · {method}" for model, method in pairs])
        panels[0].invert_yaxis()


def _plot_curves(scores: Sequence[Score], path: Path) -> None:
    metrics, models = _distinct(s.metric for s in scores), _distinct(s.model for s in scores)
    methods = _distinct(score.method for score in scores)
    with chart(path, 2 + 3 * len(metrics), 0.4 + 2.6 * len(models)) as figure:
        panels = figure.subplots(len(models), len(metrics), sharey=True, squeeze=False)
        lines = {}
        for score in scores:
            axes, curve = (panels[models.index(score.model), metrics.index(score.metric)], score.figures["curve"])
            control = score.method in _CONTROL_NAMES
            style = (
                {"color": "0.4", "linestyle": (":", "--")[score.method == "ink"]}
                if control
                else {"color": f"C{methods.index(score.method)}"}
            )
            (lines[score.method],) = axes.plot(np.linspace(0, 1, len(curve)), curve, **style)
            axes.set(
                title=f"{Path(score.model).name} · {score.metric}", xlabel="share", ylabel="probability of the target"
            )
        figure.legend(list(lines.values()), list(lines), loc="outside right center", frameon=False)
