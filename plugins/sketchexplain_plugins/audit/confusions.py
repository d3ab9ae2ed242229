"""The check for confusions between classes, and for labels that may be wrong."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import sketchexplain as sx
from sketchexplain_plugins.audit.deciding import deciding_stroke, without

_BAR = 0.15  # the share of a class that must be taken for one other class
_CONFIDENT = 0.95
_EXAMPLES, _DOUBTED_SHOWN, _DOUBTED_LISTED = 3, 8, 100


@dataclass(frozen=True)
class Confusions(sx.AuditCheck):
    """Measures the commonest mistakes of the searched sketches on the confirming ones, and lists confident mistakes."""

    name = "confusion"
    summary = "The classes most often confused, the strokes that decide them, and labels that may be wrong."

    pairs: int = sx.option(8, "How many of the most confused pairs of classes to confirm.", minimum=1)

    def run(self, job: sx.AuditJob) -> Iterator[sx.AuditFinding]:
        if not job.labelled:
            job.not_checked("the sketches have no labels to compare the answers with")
            return
        if not len(job.search):
            job.not_checked("too few sketches to find a confusion in some and confirm it in others")
        wrong = job.search[~job.search.read_right]
        mistakes = Counter(zip(wrong.labels.tolist(), wrong.answers.tolist(), strict=True))
        for (label, answer), _ in mistakes.most_common(self.pairs):
            if (job.confirm.answers[job.confirm.labels == label] == answer).any():
                yield self._confusion(job, label, answer)
        if doubted := _doubted_labels(job):
            yield doubted

    def _confusion(self, job: sx.AuditJob, label: int, answer: int) -> sx.AuditFinding:
        of_class = job.confirm[job.confirm.labels == label]
        rate, mistaken = sx.Rate.of(of_class.answers == answer), of_class[of_class.answers == answer]
        typical = np.argsort(np.abs(mistaken.confidence - np.median(mistaken.confidence)), kind="stable")[:_EXAMPLES]
        sketches = list(mistaken.sketches[typical])
        strokes = [deciding_stroke(job, sketch, answer, label) for sketch in sketches]
        taken_for = job.name_of(answer)
        examples = []
        for sketch, stroke in zip(sketches, strokes, strict=True):
            if stroke is None:
                examples.append([sx.Exhibit(sketch, f"read as {taken_for}")])
            else:
                rest = without(sketch, stroke)
                then = sx.Exhibit(rest, f"without it: {job.name_of(job.answers([rest])[0])}")
                examples.append([sx.Exhibit(sketch, f"read as {taken_for}", [stroke]), then])
        has_red = any(stroke is not None for stroke in strokes)
        return sx.AuditFinding(
            f"The model takes {rate} of the {job.name_of(label)} sketches for {taken_for}.",
            rate,
            rate.share >= _BAR and rate.exceeds(_BAR / 2, tries=self.pairs),
            job.name_of(label),
            f"The red stroke is the one that speaks most for {taken_for}." if has_red else "",
            details={
                "confused_with": taken_for,
                "sources": [sketch.source for sketch in sketches],
                "deciding_strokes": strokes,
            },
            examples=examples,
        )


@dataclass(frozen=True)
class _Doubt:
    sketch: sx.Sketch
    label: str
    prediction: str
    confidence: float


def _is_doubted(sample: sx.AuditSample) -> np.ndarray:
    return ~sample.read_right & (sample.confidence >= _CONFIDENT)


def _doubted_labels(job: sx.AuditJob) -> sx.AuditFinding | None:
    """Never flagged: only a person can tell whether the label or the model is wrong."""
    doubts = []
    for sample in (job.confirm, job.search):
        for row in np.flatnonzero(_is_doubted(sample)).tolist():
            names = job.name_of(sample.labels[row]), job.name_of(sample.answers[row])
            doubts.append(_Doubt(sample.sketches[row], *names, float(sample.confidence[row])))
    if not doubts:
        return None
    doubts.sort(key=lambda doubt: -doubt.confidence)
    listed = [
        {"source": doubt.sketch.source, "label": doubt.label, "prediction": doubt.prediction}
        for doubt in doubts[:_DOUBTED_LISTED]
    ]
    rate = sx.Rate.of(_is_doubted(job.confirm))
    return sx.AuditFinding(
        f"In {rate} of the sketches, the model is at least {_CONFIDENT:.0%} sure of another class than the label.",
        rate,
        flagged=False,
        remark="These labels may be wrong. The examples come from the searched sketches too.",
        details={"doubted_labels": listed},
        examples=[
            [sx.Exhibit(doubt.sketch, f"labelled {doubt.label}, read as {doubt.prediction}")]
            for doubt in doubts[:_DOUBTED_SHOWN]
        ],
    )


@sx.hookimpl
def sketchexplain_audit_checks() -> list[type[sx.AuditCheck]]:
    return [Confusions]
