"""What each named part of a drawing is worth to its class, beside its share of the ink."""

import csv
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.analysis.analysis import AnalysisResult
from sketchexplain.analysis.job import AnalysisJob
from sketchexplain.analysis.sampling import sampled_rows
from sketchexplain.common.errors import SketchExplainError
from sketchexplain.common.safe_text import spreadsheet_safe
from sketchexplain.drawing.plots import chart
from sketchexplain.explanations.attribution import stroke_scores_of
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.methods.explaining import explain_each
from sketchexplain.methods.suitability import find_explainer
from sketchexplain.sketches.sketchset import SketchSet

_MOST_PLOTTED_CLASSES, _MOST_PLOTTED_PARTS, _COLUMNS = 24, 10, 4


@dataclass
class _Totals:
    """One part's sums over the sketches of one class."""

    value: float = 0.0
    ink_share: float = 0.0
    sketches: int = 0


def analyze_parts(job: AnalysisJob, method: str, per_class: int | None) -> AnalysisResult:
    """A part's value is the sum of its strokes' scores, averaged over the class. A sketch without it counts as 0."""
    explainer = find_explainer(method)
    if not explainer.is_attribution:
        raise SketchExplainError(f"{explainer.name} does not score strokes for a class; try stroke-shapley")
    sketches = _with_named_parts(job)
    labels = sketches.class_numbers(job.model.classes)
    chosen = sampled_rows(labels, per_class or len(labels), job.seed)
    records = []
    for label in job.progress(np.unique(labels).tolist(), "scoring each class's parts"):
        of_class = sketches[chosen[labels[chosen] == label]]
        name = job.model.classes[label]
        explanations = list(explain_each(of_class, explainer, job.model, seed=job.seed, on_bad=job.on_bad))
        common = {"model": job.model.info.name, "method": explainer.name, "left_out": job.left_out}
        records += [{"class": name} | record | common for record in _class_records(explanations)]
    if not records:
        raise SketchExplainError(f"{explainer.name} could explain none of the sketches")
    _write_tables(records, job.folder)
    _plot(records, job.folder / "parts.png")
    rows = [
        (row["class"], row["part"], f"{row['value']:+.3f}", f"{row['ink_share']:.0%}", f"{row['present']:.0%}")
        for row in records
    ]
    return AnalysisResult(records, ("class", "part", "value", "share of the ink", "sketches with it"), rows)


def _with_named_parts(job: AnalysisJob) -> SketchSet:
    sketches = job.sketches()
    named = sketches.records["parts"] != 0
    if not named.any():
        raise SketchExplainError(
            f'{sketches[0].source}: no sketch names its parts; a record needs "parts", a list with one name per stroke'
        )
    if not named.all():
        job.tell(f"{(~named).sum():,} sketches were left out, because they do not name their parts.")
    return sketches[named]


def _class_records(explanations: Sequence[Explanation]) -> list[dict[str, Any]]:
    totals: dict[str, _Totals] = defaultdict(_Totals)
    for explanation in explanations:
        names, scores = np.array(explanation.sketch.parts), stroke_scores_of(explanation)
        ink = explanation.sketch.ink_lengths
        shares = ink / ink.sum() if ink.any() else np.full(len(ink), 1 / len(ink))  # a sketch of dots has no length
        for name in np.unique(names).tolist():
            totals[name].value += float(scores[names == name].sum())
            totals[name].ink_share += float(shares[names == name].sum())
            totals[name].sketches += 1
    count = len(explanations)
    return [
        {
            "part": name,
            "value": total.value / count,
            "ink_share": total.ink_share / count,
            "present": total.sketches / count,
            "count": count,
        }
        for name, total in sorted(totals.items(), key=lambda item: -item[1].value)
    ]


def _write_tables(records: Sequence[dict[str, Any]], folder: Path) -> None:
    (folder / "parts.json").write_text(json.dumps(records, indent=1), encoding="utf-8")
    with (folder / "parts.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([records[0].keys(), *(map(spreadsheet_safe, row.values()) for row in records)])


def _plot(records: Sequence[dict[str, Any]], path: Path) -> None:
    """Values are shown as shares of their class's total, so that they can stand beside the shares of ink."""
    classes = [list(rows) for _, rows in groupby(records, lambda row: row["class"])][:_MOST_PLOTTED_CLASSES]
    columns = min(_COLUMNS, len(classes))
    lines = -(-len(classes) // columns)
    with chart(path, max(5, 3.3 * columns), 2.3 * lines + 0.4) as figure:
        for number, rows in enumerate(classes, 1):
            total = sum(abs(row["value"]) for row in rows) or 1
            shown = rows[:_MOST_PLOTTED_PARTS]
            places, axes = np.arange(len(shown)), figure.add_subplot(lines, columns, number)
            axes.barh(places - 0.2, [row["value"] / total for row in shown], 0.4, color="#d64027", label="of the value")
            axes.barh(places + 0.2, [row["ink_share"] for row in shown], 0.4, color="#adb5bd", label="of the ink")
            axes.set_yticks(places, [row["part"][:24] for row in shown])
            axes.xaxis.set_major_formatter("{x:.0%}")
            axes.set_title(rows[0]["class"][:30])
            axes.invert_yaxis()
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, title="each part's share")
