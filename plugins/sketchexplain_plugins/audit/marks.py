"""The check for marks: a few strokes that turn other classes' sketches into one class."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import sketchexplain as sx
from sketchexplain_plugins.audit.bar import STAMP_BAR, bar
from sketchexplain_plugins.audit.pasting import Mark
from sketchexplain_plugins.audit.pieces import Pieces
from sketchexplain_plugins.audit.repeats import Repeats
from sketchexplain_plugins.audit.screening import suspects

_MOST_MARKS, _MOST_COPIES, _EXAMPLES = 4, 8, 3  # in a class; of a mark; on the page
_FEWEST_CARRIERS, _FEWEST_HOSTS, _MOST_HOSTS, _MOST_SEARCHED = 3, 8, 100, 120  # sketches
_SAME_MARK = 0.25  # if this share of the strokes of a piece's copies belong to a flagged mark, it is that mark again


@dataclass(frozen=True)
class Marks(sx.AuditCheck):
    """Pastes pieces of each class's sketches on correctly read sketches of other classes, and counts those that turn.

    The best pieces are confirmed with copies from other sketches, on fresh sketches. docs/audit.md gives the rule for
    flagging one, and how well it does on planted marks.
    """

    name = "mark"
    summary = "Strokes that turn other classes' sketches into one class when they are pasted on."

    pieces: int = sx.option(100, "Ordinary small pieces of each class to try, beside the repeated ones.", minimum=0)

    def run(self, job: sx.AuditJob) -> Iterator[sx.AuditFinding]:
        if not job.search.has_strokes.any() and not job.confirm.has_strokes.any():
            job.not_checked("pictures have no strokes to paste")
            return
        if len(job.classes) < 2:
            job.not_checked("there is only one class, so there is nothing to paste a mark on")
            return
        wanted = job.classes if job.focus is None else [job.focus]
        able = [number for number in wanted if _has_enough(job, number)]
        if unable := [number for number in wanted if number not in able]:
            needed = (
                f"{_FEWEST_CARRIERS} of the class to search, and {_FEWEST_HOSTS} correctly read ones of other classes"
            )
            job.not_checked(f"too few sketches with strokes; it takes {needed} to confirm on", unable)
        found = job.for_each_class("looking for marks", lambda n: self._of_class(job, n) if n in able else [])
        for findings in found.values():
            yield from findings

    def _of_class(self, job: sx.AuditJob, number: int) -> list[sx.AuditFinding]:
        search, rng = job.search, job.rng(number)
        own = search[search.has_strokes & (search.labels == number)][:_MOST_SEARCHED]
        other = search.pick(search.has_strokes & (search.labels != number), _MOST_SEARCHED, rng)
        repeats = Repeats.of(Pieces.of(own.sketches), Pieces.of(other.sketches))
        hosts = search.pick(_can_host(search, number), _MOST_HOSTS, rng)
        fresh = list(job.confirm.pick(_can_host(job.confirm, number), _MOST_HOSTS, rng).sketches)

        findings: list[sx.AuditFinding] = []
        tried, flagged = repeats.own.no_strokes(), repeats.own.no_strokes()
        for piece in suspects(job, number, repeats, hosts, self.pieces):
            alike = repeats.strokes_like(piece)
            # The same mark comes back as another copy, as a part of itself, or with the stroke drawn before it.
            is_known = tried[repeats.own.span(piece)].any() or flagged[alike].mean() >= _SAME_MARK
            if not is_known and len(findings) < _MOST_MARKS:
                findings.append(_confirmed(job, number, repeats, piece, fresh))
                tried |= alike
                if findings[-1].flagged:
                    flagged |= alike
        strongest = sorted(findings, key=lambda finding: -finding.effect)[:1]
        # Beside a flagged mark, or a stronger suspect, the ordinary parts of the class are of no interest.
        return [finding for finding in findings if finding.flagged] or strongest


def _can_host(sample: sx.AuditSample, number: int) -> np.ndarray:
    return sample.has_strokes & sample.read_right & (sample.labels != number)


def _has_enough(job: sx.AuditJob, number: int) -> bool:
    own = np.count_nonzero(job.search.has_strokes & (job.search.labels == number))
    to_search, to_confirm = (np.count_nonzero(_can_host(sample, number)) for sample in (job.search, job.confirm))
    return bool(own >= _FEWEST_CARRIERS and to_search > 0 and to_confirm >= _FEWEST_HOSTS)


def _confirmed(
    job: sx.AuditJob, number: int, repeats: Repeats, piece: int, hosts: Sequence[sx.Sketch]
) -> sx.AuditFinding:
    """Pastes the mark's copies from several sketches in turn, so that one freak stroke is not taken for a shortcut."""
    nearest, distances = repeats.nearest(piece)
    copies = nearest[: np.clip((distances <= repeats.reach[piece]).sum(), _FEWEST_CARRIERS, _MOST_COPIES)]
    lifted = [repeats.mark(copy) for copy in copies]
    marks = [lifted[index % len(lifted)] for index in range(len(hosts))]
    answers = job.answers([mark.pasted_on(host) for mark, host in zip(marks, hosts, strict=True)])
    rate = sx.Rate.of(answers[answers >= 0] == number)

    name, variety = job.name_of(number), min(float(repeats.variety[piece]), 1)
    own, other = repeats.own, repeats.other
    in_class = sx.Rate(repeats.carriers(piece, own), len(own.sketches))
    elsewhere = sx.Rate(repeats.carriers(piece, other), len(other.sketches))
    needed = bar(variety, lifted, len(job.classes))
    is_strong = rate.share >= needed and rate.exceeds(needed / 2, tries=_MOST_MARKS * len(job.classes))
    flagged = is_strong and in_class.affected >= _FEWEST_CARRIERS
    remark = f"It is in {in_class} of the {name} sketches that were searched, and in {elsewhere} of the others."
    if needed > STAMP_BAR and not flagged:
        remark += " It looks more like an honest part of the class than like a stamp."

    carriers = [sx.Exhibit(own.sketch_of(copy), f"in {name}", own.stroke_numbers(copy)) for copy in copies[:_EXAMPLES]]
    turned = np.flatnonzero(answers == number)[:_EXAMPLES]
    return sx.AuditFinding(
        f"Pasting this {_shape_name(lifted[0])} turns {rate} of other sketches into {name}.",
        rate,
        flagged,
        name,
        remark,
        details={
            "drawing": lifted[0].strokes.to_drawing(),
            "class_share": in_class.share,
            "other_share": elsewhere.share,
            "variety": variety,
            "bar": needed,
            "sources": [own.sketch_of(copy).source for copy in copies],
        },
        examples=[carriers, *(_before_and_after(marks[index], hosts[index], name) for index in turned)],
    )


def _before_and_after(mark: Mark, host: sx.Sketch, name: str) -> list[sx.Exhibit]:
    before = sx.Exhibit(host, f"before: {host.label or 'another class'}")
    return [before, sx.Exhibit(mark.pasted_on(host), f"after: {name}", mark.numbers_in(host))]


def _shape_name(mark: Mark) -> str:
    """What to call the mark in a sentence, where the terminal cannot show it."""
    points = mark.strokes.points
    size = np.ptp(points, axis=0).max()
    if mark.strokes.stroke_count > 1:
        return f"mark of {mark.strokes.stroke_count} strokes"
    if size < 0.04:
        return "dot"
    if mark.is_loose_dashes:
        return "dash"
    if np.linalg.norm(points[-1] - points[0]) < 0.15 * size:
        return "triangle" if len(points) == 4 else "closed shape"
    return "stroke"


@sx.hookimpl
def sketchexplain_audit_checks() -> list[type[sx.AuditCheck]]:
    return [Marks]
