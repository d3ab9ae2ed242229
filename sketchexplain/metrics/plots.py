"""Charts of scores."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from sketchexplain.drawing.plots import chart
from sketchexplain.metrics.result import Score

T = TypeVar("T")
_METHOD_COLOUR, _CONTROL_COLOUR = "#0072b2", "0.75"
_CONTROL_DASHES = (":", "--", "-.")


def plot_values(scores: Sequence[Score], path: Path) -> None:
    """A panel of bars for each metric. A method that does not beat the best control has a hatched bar."""
    from matplotlib.patches import Patch

    metrics, pairs = _distinct(s.metric for s in scores), _distinct((s.model, s.method) for s in scores)
    styles: dict[str, dict[str, Any]] = {
        "beats the controls": {"facecolor": _METHOD_COLOUR},
        "does not beat a control": {"facecolor": "white", "edgecolor": _METHOD_COLOUR, "hatch": "////"},
        "not compared": {"facecolor": "#9ecae1"},
        "control": {"facecolor": _CONTROL_COLOUR},
    }
    with chart(path, 3 + 2.2 * len(metrics), 1.4 + 0.26 * len(pairs)) as figure:
        panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False)[0]
        for score in scores:
            axes, row = panels[metrics.index(score.metric)], pairs.index((score.model, score.method))
            axes.barh(row, score.value, **styles[_standing(score)])
            axes.plot([score.low, score.high], [row, row], color="black", linewidth=1)
            axes.set_title(f"{score.metric}\n{'higher' if score.higher_is_better else 'lower'} is better", fontsize=9)
        panels[0].set_yticks(range(len(pairs)), [f"{Path(model).name} · {method}" for model, method in pairs])
        panels[0].invert_yaxis()
        shown = set(map(_standing, scores))
        key = [Patch(label=standing, **style) for standing, style in styles.items() if standing in shown]
        figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)


def _standing(score: Score) -> str:
    if score.is_control:
        return "control"
    if score.beats_control is None:
        return "not compared"
    return "beats the controls" if score.beats_control else "does not beat a control"


def plot_curves(scores: Sequence[Score], path: Path) -> None:
    """A panel for each model and metric, with the mean curve of each method."""
    metrics, models = _distinct(s.metric for s in scores), _distinct(s.model for s in scores)
    methods = _distinct(score.method for score in scores if not score.is_control)
    controls = _distinct(score.method for score in scores if score.is_control)
    styles: dict[str, dict[str, Any]] = {method: {"color": f"C{place}"} for place, method in enumerate(methods)}
    for place, control in enumerate(controls):
        styles[control] = {"color": "0.4", "linestyle": _CONTROL_DASHES[place % len(_CONTROL_DASHES)]}
    with chart(path, 2 + 3 * len(metrics), 0.4 + 2.6 * len(models)) as figure:
        panels = figure.subplots(len(models), len(metrics), sharey=True, squeeze=False)
        lines = {}
        for score in scores:
            axes, curve = panels[models.index(score.model), metrics.index(score.metric)], score.figures["curve"]
            (lines[score.method],) = axes.plot(np.linspace(0, 1, len(curve)), curve, **styles[score.method])
            title = f"{Path(score.model).name} · {score.metric}"
            axes.set(title=title, xlabel="share taken", ylabel="probability of the target")
        figure.legend(list(lines.values()), list(lines), loc="outside right center", frameon=False)


def _distinct(values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))
