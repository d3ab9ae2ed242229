"""Checks for metrics, analyses and audit checks."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sketchexplain.analysis.analysis import Analysis
from sketchexplain.analysis.analyzing import analyze
from sketchexplain.analysis.audit.auditing import Check, audit
from sketchexplain.common.files import PathLike
from sketchexplain.methods.suitability import Method, find_explainer
from sketchexplain.metrics.metric import Metric, find_metric
from sketchexplain.metrics.scoring import score
from sketchexplain.models.loading import as_model, default_model
from sketchexplain.models.protocols import Classifier
from sketchexplain.readers.reading import examples
from sketchexplain.registry import installed
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.testing.rules import awkward_sketches, leaving_unchanged, practice_sketches, require, require_json


def check_metric(
    metric: str | Metric | type[Metric],
    method: Method = "stroke-shapley",
    model: Classifier | PathLike | None = None,
    **options: Any,
) -> None:
    """Checks that a metric scores `method`, takes a dot and a single stroke, repeats under one seed, gives each sketch
    a value that does not depend on the others, and leaves the model as it was.
    """
    measure, explainer = find_metric(metric, options), find_explainer(method)
    classifier = default_model(method=explainer, needs=measure.needs) if model is None else as_model(model)
    sketches = [
        Sketch(each.points, each.pen_up, classifier.classes[0]) for each in (examples()[3], *awkward_sketches())
    ]

    def terms(some: Sequence[Sketch]) -> dict[str, np.ndarray]:
        own = score(some, [classifier], [explainer], [measure], include_seen=True).scores[0]
        require(not own.failed, f"the metric must not fail: {own.note}")
        require_json(own.summary(), "a score")
        return dict(own.terms)

    with leaving_unchanged(classifier):
        together, again, fewer = terms(sketches), terms(sketches), terms(sketches[:2])
    for name, values in together.items():
        require(np.allclose(values, again[name], atol=1e-5, equal_nan=True), "a seed must give one score")
        is_alone_alike = np.allclose(values[:2], fewer[name], atol=1e-2, equal_nan=True)
        require(is_alone_alike, "a sketch's value must not depend on the other sketches")


def check_analysis(
    analysis: str | Analysis | type[Analysis],
    model: Classifier | PathLike | None = None,
    data: PathLike | Sequence[Sketch] | None = None,
    **options: Any,
) -> None:
    """Checks that an analysis gives JSON records and a table, repeats under one seed, and leaves the model as it was.

    `data` is by default varied copies of the examples, whose classes the bundled models know.
    """
    needs = (installed().get("analyses", analysis) if isinstance(analysis, str) else analysis).needs
    classifier = default_model(needs=needs) if model is None else as_model(model)
    data = practice_sketches(4) if data is None else data
    with tempfile.TemporaryDirectory() as folder, leaving_unchanged(classifier):
        first, second = (analyze(data, analysis, classifier, out=Path(folder, name), **options) for name in "ab")
    require(first.records, "an analysis must give at least one record")
    require_json(first.records, "an analysis's records")
    require(all(len(row) == len(first.header) for row in first.rows), "each row must be as long as the header")
    require(first.records == second.records, "a seed must give one result")


def check_audit_check(
    check: Check,
    model: Classifier | PathLike | list[Classifier | PathLike] = "quickdraw30",
    data: PathLike | Sequence[Sketch] | None = None,
    **options: Any,
) -> None:
    """Checks that an audit check gives findings that are JSON and show in the page, repeats under one seed, copes with
    two sketches, and leaves the model as it was. `data` is by default varied copies of the examples.
    """
    models = [as_model(each) for each in (model if isinstance(model, list) else [model])]
    data = practice_sketches(12) if data is None else data
    with leaving_unchanged(models[0]):
        first, second = (audit(data, models, checks=[check], **options) for _ in range(2))
        few = audit(examples()[:2], models, checks=[check], **options)
    require_json(first.records(), "the findings")
    require(first.records() == second.records(), "a seed must give one result")
    require(all(0 <= record["effect"] <= 1 for record in first.records()), "an effect must lie between 0 and 1")
    require(not few.flagged, "two sketches are too few to flag anything")
    with tempfile.TemporaryDirectory() as folder:
        first.save(folder)
