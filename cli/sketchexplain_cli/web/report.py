"""A run's `index.html`: the explorer and all of its data, in one file that opens offline."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import sketchexplain as sx
from sketchexplain_cli.web.assets import explorer_head, script_json
from sketchexplain_cli.web.private_paths import PathHider

_MAY_HOLD_PATHS = ("source", "model", "notes")
_SOUGHT_AT_ONCE = 512
_ROW_FIELDS = ("source", "label", "prediction", "confidence", "right", "method", "model", "notes")


class RunPage:
    """Appends results as they come, so memory stays flat and a run that is stopped leaves a page that works.

    `inputs` are the run's input paths as they were typed. The page hides where they, and the `models`, lie.
    """

    def __init__(self, folder: Path, inputs: Sequence[str], models: Sequence[sx.Classifier]) -> None:
        self._path = folder / "index.html"
        self._hider = PathHider([*inputs, *(model.info.name for model in models)])
        self._models = {model.info.name: model for model in models}
        # For each model, the sketches by number that have yet to be sought among those that it learnt from.
        self._unsought: dict[str, dict[int, sx.Sketch]] = {name: {} for name in self._models}
        self._path.write_text(explorer_head(), encoding="utf-8")

    def add(self, number: int, explanation: sx.Explanation, file_names: Sequence[str]) -> None:
        """One explanation of the run's sketch `number`, and the files that were saved for it."""
        entry = explanation.view()
        entry |= {name: self._hider.hidden(entry[name]) for name in _MAY_HOLD_PATHS}
        entry |= {"options": _without_folders(entry["options"]), "files": list(file_names)}
        row = {name: entry[name] for name in _ROW_FIELDS} | {"sketch": number}
        if explanation.right is not None:
            row["label"] = explanation.source_class  # as the model spells it
            self._unsought[explanation.model][number] = explanation.sketch
        self._append("entry", entry)
        self._append("row", row)
        if len(self._unsought[explanation.model]) >= _SOUGHT_AT_ONCE:
            self._mark_seen(explanation.model)

    def add_scores(self, scores: Sequence[sx.Score]) -> None:
        """Rows for the overview's table of scores."""
        self._append("scores", [self._hider.hidden(_score_row(score)) for score in scores])

    def add_warning(self, text: str) -> None:
        """A sentence about the whole run, for the top of the overview."""
        self._append("warning", self._hider.hidden(text))

    def finish(self) -> None:
        """Call it after the last result, however the run ends."""
        for name, sketches in self._unsought.items():
            if sketches:
                self._mark_seen(name)

    def _mark_seen(self, model_name: str) -> None:
        """Tells the page which sketches the model learnt from, so that its accuracy can leave them out."""
        unsought = self._unsought[model_name]
        self._unsought[model_name] = {}
        sketches = sx.SketchSet.of(unsought.values())
        try:
            seen = sx.seen_by(self._models[model_name], sketches)
        except sx.SketchExplainError as error:
            self.add_warning(str(error))
        else:
            self._append("seen", {"model": self._hider.hidden(model_name), "sketches": list(compress(unsought, seen))})

    def _append(self, kind: str, data: Any) -> None:
        with self._path.open("a", encoding="utf-8") as page:
            page.write(f'<script type="application/json" data-kind="{kind}">{script_json(data)}</script>\n')


def _score_row(score: sx.Score) -> dict[str, str]:
    return {
        "metric": f"{score.metric} ({'higher' if score.higher_is_better else 'lower'} is better)",
        "model": score.model,
        "method": score.method,
        "value": "n/a" if score.value is None else f"{score.value:.3f}",
        "95% interval": "" if score.low is None or score.high is None else f"{score.low:.3f} to {score.high:.3f}",
        "sketches": f"{score.count:,}",
        "verdict": score.verdict,
        "options": _listed(_without_folders(score.options)),
        "figures": _listed(score.figures),
        "note": score.note,
    }


def _listed(values: dict[str, Any]) -> str:
    shown = {name: round(value, 3) if isinstance(value, float) else value for name, value in values.items()}
    return " · ".join(f"{name.replace('_', ' ')} {value}" for name, value in shown.items() if value is not None)


def _without_folders(settings: dict[str, Any]) -> dict[str, Any]:
    """An option may name a file of its own."""
    return dict(PathHider(value for value in settings.values() if isinstance(value, str)).hidden(settings))
