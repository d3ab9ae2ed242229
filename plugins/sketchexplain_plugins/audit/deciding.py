"""The stroke that decides a sketch between two classes."""

from __future__ import annotations

import numpy as np

import sketchexplain as sx

_MOST_STROKES = 100


def deciding_stroke(job: sx.AuditJob, sketch: sx.Sketch, answer: int, rival: int) -> int | None:
    """The stroke whose removal moves the model furthest from `answer` towards `rival`, if any moves it that way.

    With a `rival` of -1, it is the stroke whose removal lowers the answer's probability most.
    """
    count = sketch.stroke_count
    if not 2 <= count <= _MOST_STROKES:
        return None
    scores = job.log_probabilities([sketch, *(sketch.keeping(np.arange(count) != left) for left in range(count))])
    leads = scores[:, answer] - scores[:, rival] if rival >= 0 else scores[:, answer]
    stroke = int(leads[1:].argmin())
    return stroke if leads[1 + stroke] < leads[0] else None


def without(sketch: sx.Sketch, stroke: int) -> sx.Sketch:
    return sketch.keeping(np.arange(sketch.stroke_count) != stroke)
