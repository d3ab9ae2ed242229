"""The check for changes that should not matter, such as the order of the strokes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import sketchexplain as sx
from sketchexplain_plugins.audit.edits import EDITS, Edit

_SEARCHED_PER_CLASS, _EXAMPLES, _FEW = 12, 4, 20  # sketches
# The shares of answers that a change must spoil to be flagged: of all, of one class, and in favour of one class.
_OVERALL_BAR, _LOSS_BAR, _GAIN_BAR = 0.03, 0.25, 0.15
_BEYOND_DOUBT = 0.15  # more answers than this are not just the doubtful ones


@dataclass(frozen=True)
class _Outcome:
    """What one edit did to a sample: the `edited` sketches and the model's new `answers` [sketches]."""

    edit: Edit
    sample: sx.AuditSample
    edited: sx.SketchSet
    answers: np.ndarray

    @property
    def at_stake(self) -> np.ndarray:
        """A mask of the sketches that the model read right, and could take after the edit."""
        return self.sample.read_right & (self.answers >= 0)

    @property
    def spoilt(self) -> np.ndarray:
        return self.at_stake & (self.answers != self.sample.labels)

    @property
    def mended(self) -> np.ndarray:
        return ~self.sample.read_right & (self.answers == self.sample.labels)

    def spoilt_among(self, among: np.ndarray | bool = True) -> sx.Rate:
        return sx.Rate.of(self.spoilt[self.at_stake & among])

    def turned_into(self, number: int) -> sx.Rate:
        return sx.Rate.of(self.answers[self.at_stake & (self.sample.labels != number)] == number)


@dataclass(frozen=True)
class Changes(sx.AuditCheck):
    """Makes each change to correctly read sketches, and counts the answers that it spoils.

    It reports the share overall, the classes that lose most, and the classes that other sketches turn into.
    """

    name = "change"
    summary = "Changes that should not matter: stroke order, pen direction, cuts, a stray mark and more."

    per_class: int = sx.option(40, "Sketches of each class to confirm each change on.", minimum=1)

    def run(self, job: sx.AuditJob) -> Iterator[sx.AuditFinding]:
        has_strokes = job.confirm.has_strokes.any()
        edits = [edit for edit in EDITS if has_strokes or not edit.needs_strokes]
        if not has_strokes:
            job.not_checked("pictures have no strokes to reorder, reverse, cut, join or resample")
        if len(job.confirm) < _FEW:
            job.not_checked(f"too few sketches to confirm any but the largest effects on ({len(job.confirm)})")
        searched = _outcomes(job, job.search, edits, _SEARCHED_PER_CLASS, "trying changes")
        strongest: dict[str, _Outcome] = {}
        for outcome in sorted(searched, key=lambda outcome: -outcome.spoilt_among().share):
            strongest.setdefault(outcome.edit.change, outcome)
        edits = [edit for edit in edits if strongest[edit.change].edit == edit]
        untried = []
        for outcome in _outcomes(job, job.confirm, edits, self.per_class, "confirming changes"):
            if outcome.at_stake.any():
                yield _overall(job, outcome, tries=len(edits))
                yield from _by_class(job, strongest[outcome.edit.change], outcome)
            else:
                untried.append(outcome.edit.change)
        if untried:
            job.not_checked(f"{', '.join(untried)}: the model reads no sketch right that it could take once changed")


def _outcomes(
    job: sx.AuditJob, sample: sx.AuditSample, edits: Sequence[Edit], per_class: int, doing: str
) -> list[_Outcome]:
    def chosen_rows(number: int) -> np.ndarray:
        return np.flatnonzero(sample.labels == number)[:per_class]

    def edited_and_read(number: int) -> tuple[sx.SketchSet, np.ndarray]:
        """The class's sketches under each edit in turn, and the answers [edits, sketches]."""
        sketches, edited = list(sample.sketches[chosen_rows(number)]), []
        applies = np.array([[not (e.needs_strokes and s.from_image) for s in sketches] for e in edits], bool)
        for edit, applies_to in zip(edits, applies, strict=True):
            rng = job.rng(number, EDITS.index(edit))
            edited += [edit.apply(s, rng) if can else s for s, can in zip(sketches, applies_to, strict=True)]
        together = sx.SketchSet.of(edited)
        return together, np.where(applies, job.answers(together).reshape(applies.shape), -1)

    results = job.for_each_class(doing, edited_and_read).values()
    chosen = sample[np.concatenate([chosen_rows(number) for number in job.classes])]
    outcomes = []
    for place, edit in enumerate(edits):
        parts = [edited[place * answers.shape[1] :][: answers.shape[1]] for edited, answers in results]
        answers = np.concatenate([answers[place] for _, answers in results])
        outcomes.append(_Outcome(edit, chosen, sx.SketchSet.joined(parts), answers))
    return outcomes


def _overall(job: sx.AuditJob, outcome: _Outcome, tries: int) -> sx.AuditFinding:
    rate, labels = outcome.spoilt_among(), outcome.sample.labels
    # Any change tips some doubtful answers over, both ways. A fault spoils more than it mends, or a great many.
    does_harm = sx.Rate.of(outcome.spoilt[outcome.spoilt | outcome.mended]).exceeds(0.5, tries)
    flagged = (does_harm and _clears(rate, _OVERALL_BAR, tries)) or rate.exceeds(_BEYOND_DOUBT, tries)
    counted = outcome.answers >= 0
    before, after = sx.Rate.of(outcome.sample.read_right[counted]), sx.Rate.of((outcome.answers == labels)[counted])
    by_class = {job.name_of(number): outcome.spoilt_among(labels == number) for number in job.classes}
    details: dict[str, Any] = {"by_class": {name: each.share for name, each in by_class.items() if each.count}}
    if job.labelled:
        details |= {"accuracy_before": before.share, "accuracy_after": after.share}
    remark = f"Accuracy goes from {before} to {after}." if job.labelled else ""
    sentence = f"changes {rate} of the {'correct ' if job.labelled else ''}answers."
    return _finding(job, outcome, sentence, rate, flagged, outcome.spoilt, None, remark, details)


def _by_class(job: sx.AuditJob, searched: _Outcome, outcome: _Outcome) -> Iterator[sx.AuditFinding]:
    """Confirms the classes that lost or gained many of the searched sketches."""
    if len(job.classes) < 2:
        return
    for number in job.classes:
        if searched.spoilt_among(searched.sample.labels == number).share >= _LOSS_BAR / 2:
            yield from _own_sketches(job, outcome, number)
        if searched.turned_into(number).share >= _GAIN_BAR / 2:
            yield from _other_sketches(job, outcome, number)


def _own_sketches(job: sx.AuditJob, outcome: _Outcome, number: int) -> Iterator[sx.AuditFinding]:
    """A class that is known by a habit of the pen is lost when the habit is undone.

    If only the training sketches have the habit, the confirming ones are lost already, and the change recovers them.
    """
    of_class, name, tries = outcome.sample.labels == number, job.name_of(number), 2 * len(job.classes)
    lost, others = outcome.spoilt_among(of_class), outcome.spoilt_among(~of_class)
    if lost.share >= _LOSS_BAR / 2 and lost.share > others.share:
        flagged = _clears(lost, _LOSS_BAR, tries) and lost.exceeds(others.share, tries)
        does, remark = f"makes the model lose {lost} of its {name} sketches.", f"It loses {others} of the others."
        yield _finding(job, outcome, does, lost, flagged, outcome.spoilt & of_class, name, remark, {"way": "lost"})
    recovered = sx.Rate.of(outcome.mended[of_class])
    if recovered.share >= _LOSS_BAR / 2 and recovered.affected > lost.affected:
        does = f"corrects the model's answer for {recovered} of the {name} sketches."
        flagged, shown = _clears(recovered, _LOSS_BAR, tries), outcome.mended & of_class
        yield _finding(job, outcome, does, recovered, flagged, shown, name, "", {"way": "recovered"})


def _other_sketches(job: sx.AuditJob, outcome: _Outcome, number: int) -> Iterator[sx.AuditFinding]:
    """Other classes' sketches turn into a class when the change gives them its habit."""
    rate, name = outcome.turned_into(number), job.name_of(number)
    if rate.share >= _GAIN_BAR / 2:
        does, shown = f"turns {rate} of other sketches into {name}.", outcome.spoilt & (outcome.answers == number)
        flagged = _clears(rate, _GAIN_BAR, len(job.classes))
        yield _finding(job, outcome, does, rate, flagged, shown, name, "", {"way": "gained"})


def _clears(rate: sx.Rate, bar: float, tries: int) -> bool:
    return rate.share >= bar and rate.exceeds(bar / 2, tries)


def _finding(
    job: sx.AuditJob,
    outcome: _Outcome,
    does: str,
    rate: sx.Rate,
    flagged: bool,
    shown: np.ndarray,
    class_name: str | None,
    remark: str,
    details: dict[str, Any],
) -> sx.AuditFinding:
    edit = outcome.edit
    if not edit.is_fault:
        remark = f"{remark} This is a fact, not a fault: the change does matter for some classes.".strip()
    rows = job.rng().permutation(np.flatnonzero(shown))[: _EXAMPLES if flagged or class_name is None else 1].tolist()
    return sx.AuditFinding(
        f"{edit.doing} {does}",
        rate,
        flagged and edit.is_fault,
        class_name,
        remark,
        details={"change": edit.change} | details,
        examples=[_before_and_after(job, outcome, row) for row in rows],
        topic=edit.change,
    )


def _before_and_after(job: sx.AuditJob, outcome: _Outcome, row: int) -> list[sx.Exhibit]:
    before, after, edit = outcome.sample.sketches[row], outcome.edited[row], outcome.edit
    return [
        sx.Exhibit(before, f"before: {job.name_of(outcome.sample.answers[row])}", shows_pen=edit.needs_strokes),
        sx.Exhibit(
            after,
            f"after: {job.name_of(outcome.answers[row])}",
            [after.stroke_count - 1] if edit.change == "stray-mark" else [],
            shows_pen=edit.needs_strokes,
        ),
    ]


@sx.hookimpl
def sketchexplain_audit_checks() -> list[type[sx.AuditCheck]]:
    return [Changes]
