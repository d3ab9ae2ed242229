"""The check for disagreements between two models."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

import sketchexplain as sx
from sketchexplain_plugins.audit.deciding import deciding_stroke

_BAR = 0.2  # the share of sketches on which two models must differ
_MOST_CLASSES, _EXAMPLES, _MOST_TAKEN_APART = 5, 4, 20


@dataclass(frozen=True)
class Disagreements(sx.AuditCheck):
    """Counts the sketches that two models name differently, and finds the stroke that each relies on there."""

    name = "disagreement"
    summary = "Where two models differ, and what each relies on there."

    def run(self, job: sx.AuditJob) -> Iterator[sx.AuditFinding]:
        if job.model_count == 1:
            job.not_checked("it takes two models")
        for other in job.others:
            pair = _Pair(job, other)
            yield pair.finding(None)
            differs = pair.differs(job.search, other.search)
            shares = {number: sx.Rate.of(differs[job.search.labels == number]).share for number in job.classes}
            for number in sorted(shares, key=lambda number: -shares[number])[:_MOST_CLASSES]:
                if shares[number] > 0 and number in job.confirm.labels and len(shares) > 1:
                    yield pair.finding(number)


@dataclass(frozen=True)
class _Pair:
    """Two models' jobs. The models may number their classes differently, so answers are compared by name."""

    one: sx.AuditJob
    other: sx.AuditJob

    def differs(self, mine: sx.AuditSample, theirs: sx.AuditSample) -> np.ndarray:
        return mine.answers != _renumbered(self.other, self.one)[theirs.answers]

    def finding(self, number: int | None) -> sx.AuditFinding:
        """About one class, or about all."""
        one, other = self.one, self.other
        among = np.ones(len(one.confirm), bool) if number is None else one.confirm.labels == number
        differs = self.differs(one.confirm, other.confirm) & among
        rate, names = sx.Rate.of(differs[among]), [job.model.info.name for job in (one, other)]
        rows = one.rng().permutation(np.flatnonzero(differs))[:_MOST_TAKEN_APART].tolist()
        examples = [[_reliance(one, other, row), _reliance(other, one, row)] for row in rows]
        class_name = None if number is None else one.name_of(number)

        remarks = []
        details: dict[str, Any] = {"other_model": names[1], "sources": [mine.sketch.source for mine, _ in examples]}
        if one.labelled and rate.affected:
            right = [int(job.confirm.read_right[differs].sum()) for job in (one, other)]
            remarks.append(f"Of those, {names[0]} reads {right[0]:,} right, and {names[1]} {right[1]:,}.")
            details |= {"right": right[0], "other_right": right[1]}
        compared = [mine.highlighted == theirs.highlighted for mine, theirs in examples if mine.highlighted]
        if compared:
            same = f"{sum(compared)} of {len(compared)}"
            remarks.append(f"Red is the stroke that each relies on most; it is the same one in {same} taken apart.")
            details["deciding_strokes"] = [[next(iter(e.highlighted), None) for e in pair] for pair in examples]
        return sx.AuditFinding(
            f"{names[0]} and {names[1]} disagree on {rate} of the {f'{class_name} ' if class_name else ''}sketches.",
            rate,
            rate.share >= _BAR and rate.exceeds(_BAR / 2, tries=1 + _MOST_CLASSES),
            class_name,
            " ".join(remarks),
            details=details,
            examples=examples[:_EXAMPLES],
            topic=names[1],
        )


def _renumbered(source: sx.AuditJob, target: sx.AuditJob) -> np.ndarray:
    """For each class of one model, its number in the other, or -1."""
    return np.array(sx.class_numbers(source.model.classes, target.model.classes))


def _reliance(job: sx.AuditJob, rival_job: sx.AuditJob, row: int) -> sx.Exhibit:
    """The sketch, with the stroke that most holds this model to its answer against the other model's."""
    sketch, answer = job.confirm.sketches[row], job.confirm.answers[row]
    stroke = deciding_stroke(job, sketch, answer, _renumbered(rival_job, job)[rival_job.confirm.answers[row]])
    return sx.Exhibit(sketch, f"{job.model.info.name}: {job.name_of(answer)}", [] if stroke is None else [stroke])


@sx.hookimpl
def sketchexplain_audit_checks() -> list[type[sx.AuditCheck]]:
    return [Disagreements]
