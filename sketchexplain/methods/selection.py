"""Choosing the sketches to explain: by class, by whether the model is right, and at random."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from typing import Literal

import numpy as np

from sketchexplain.common.errors import BadOption, OnBad, SketchExplainError, refuse, unknown_name
from sketchexplain.common.labels import class_numbers
from sketchexplain.models.acceptance import acceptable
from sketchexplain.models.batching import all_logits, chunked
from sketchexplain.models.protocols import Classifier
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

Outcome = Literal["wrong", "right"]
_WINDOW = 512


def select_sketches(
    sketches: Iterable[Sketch],
    models: Sequence[Classifier],
    *,
    only: Outcome | None = None,
    classes: Sequence[str] | None = None,
    sample: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    on_bad: OnBad = refuse,
) -> Iterator[Sketch]:
    """The sketches that pass each filter in turn, in the order given. It is an error if none does.

    `classes` keeps those labels. `only="wrong"` keeps what any of the models gets wrong, and `"right"` what all get
    right; a sketch whose label the models do not know is neither. `sample` then draws that many at random, and `limit`
    keeps the first so many.
    """
    if only not in (None, "wrong", "right"):
        raise BadOption("only", f"must be wrong or right, not {only!r}")
    for name, count in (("sample", sample), ("limit", limit)):
        if count is not None and count < 1:
            raise BadOption(name, f"must be at least 1, not {count}")
    if classes:
        sketches = _of_classes(sketches, [classes] if isinstance(classes, str) else classes)
    if only:
        sketches = _with_outcome(sketches, models, only, on_bad)
    if sample:
        sketches = _sampled(sketches, sample, seed)
    return islice(sketches, limit)


def _of_classes(sketches: Iterable[Sketch], classes: Sequence[str]) -> Iterator[Sketch]:
    places: dict[str | None, int] = {}
    for sketch in sketches:
        if sketch.label not in places:
            (places[sketch.label],) = class_numbers([sketch.label], classes)
        if places[sketch.label] >= 0:
            yield sketch
    found = [label for label in places if label is not None]
    for name, place in zip(classes, class_numbers(classes, found), strict=True):
        if place < 0:
            raise SketchExplainError(f"no sketch has that label: {unknown_name('class', name, found)}")


def _with_outcome(
    sketches: Iterable[Sketch], models: Sequence[Classifier], outcome: Outcome, on_bad: OnBad
) -> Iterator[Sketch]:
    judged_count = kept_count = 0
    for chunk in chunked(sketches, _WINDOW):
        window = SketchSet.of(chunk)
        judged, wrong = np.zeros(len(window), bool), np.zeros(len(window), bool)
        for model in models:
            labels = window.class_numbers(model.classes)
            known = np.flatnonzero(labels >= 0)
            known = known[acceptable(model, window[known], on_bad)]
            judged[known] = True
            wrong[known] |= all_logits(model, window[known]).argmax(1) != labels[known]
        kept = wrong if outcome == "wrong" else judged & ~wrong
        judged_count += int(judged.sum())
        kept_count += int(kept.sum())
        yield from compress(chunk, kept)
    names = " or ".join(model.info.name for model in models)
    if not judged_count:
        raise SketchExplainError(f"--only {outcome} needs labels, and no sketch has one that {names} knows")
    if not kept_count:
        raise SketchExplainError(
            f"there is nothing to explain: {names} gets none of {judged_count:,} sketches {outcome}"
        )


def _sampled(sketches: Iterable[Sketch], count: int, seed: int) -> Iterator[Sketch]:
    """Each sketch draws a lot and the lowest lots win, so only the winners so far are held in memory."""
    rng = np.random.default_rng(seed)
    winners = heapq.nsmallest(count, ((rng.random(), place, sketch) for place, sketch in enumerate(sketches)))
    yield from (sketch for _, _, sketch in sorted(winners, key=lambda winner: winner[1]))
