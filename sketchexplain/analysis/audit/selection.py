"""Dividing the data into sketches to search on and sketches to confirm on."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sketchexplain.analysis.sampling import places_in_class, sampled_rows
from sketchexplain.common.errors import OnBad, SketchExplainError
from sketchexplain.common.files import PathLike
from sketchexplain.common.labels import class_number
from sketchexplain.models.acceptance import accepted_set
from sketchexplain.models.protocols import Classifier
from sketchexplain.models.seen import has_record, seen_by
from sketchexplain.readers.layout.data_layout import data_layout
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

# Of each class. They bound the cost of an audit, whatever the size of the data.
SEARCH_PER_CLASS, CONFIRM_PER_CLASS = 120, 100
_MOST_UNLABELLED = 20  # times as many, since their classes are not known before the model has read them
_MOST_BITMAPS = 2000  # of each class are read, since converting them is slow

MeasuredOn = Literal["unseen", "seen", "unknown"]
_MEASURED_ON: dict[MeasuredOn, str] = {
    "unseen": "that were kept out of training",
    "seen": "that a model learnt from, so its figures may be too good",
    "unknown": "that a model may have learnt from",
}


@dataclass(frozen=True)
class Selection:
    """No sketch is in both `search` and `confirm`. `left_out` counts the seen sketches that were not measured on."""

    search: SketchSet
    confirm: SketchSet
    labelled: bool
    measured_on: MeasuredOn
    left_out: int
    notes: list[str]


@dataclass(frozen=True)
class _Pool:
    """One split of the data. `usable` is a mask [sketches] of those whose class every model knows."""

    split: str | None
    sketches: SketchSet
    usable: np.ndarray


def select(
    data: PathLike | Sequence[Sketch],
    models: Sequence[Classifier],
    *,
    classes: Sequence[str] | None,
    limit: int | None,
    include_seen: bool,
    seed: int,
    on_bad: OnBad,
) -> Selection:
    """Shortcuts lie in what a model learnt from, so those sketches are searched. Effects are measured on the others."""
    known = models[0].classes
    wanted = None if classes is None else [known[class_number(name, known)] for name in classes]
    splits = _read(data, known, wanted, on_bad)
    if not any(map(len, splits.values())):
        raise SketchExplainError("the data holds no usable sketches" + (f" of {', '.join(wanted)}" if wanted else ""))
    labelled = any((sketches.class_numbers(known) >= 0).any() for sketches in splits.values())
    pools = [_pool(split, sketches, models, labelled) for split, sketches in splits.items()]
    if not any(pool.usable.any() for pool in pools):
        raise SketchExplainError("no class of the data is known to all the models")
    source, measurable, measured_on = _what_to_measure_on(pools, models, include_seen)

    def sampled(pool: _Pool, among: np.ndarray, per_class: int) -> SketchSet:
        rows = np.flatnonzero(among)
        most = per_class if labelled else _MOST_UNLABELLED * per_class
        return pool.sketches[rows[sampled_rows(pool.sketches.class_numbers(known)[rows], most, seed)]]

    fresh = sampled(source, measurable, SEARCH_PER_CLASS + CONFIRM_PER_CLASS)
    rest = SketchSet.joined(
        sampled(pool, pool.usable & ~measurable if pool is source else pool.usable, SEARCH_PER_CLASS) for pool in pools
    )
    search, confirm = _divided(fresh, rest, known, labelled, seed)
    if limit is not None:
        search, confirm = _limited(search, confirm, known, limit)
    for model in models:
        search, confirm = accepted_set(model, search, on_bad), accepted_set(model, confirm, on_bad)
    if not len(confirm):
        raise SketchExplainError("the models can take too few of the sketches to measure anything")

    left_out = int((source.usable & ~measurable).sum())
    notes = [f"Searched {len(search):,} sketches, and measured on {len(confirm):,} others {_MEASURED_ON[measured_on]}."]
    if measured_on == "unknown" and not include_seen:
        notes.append("A model keeps no record of its training sketches, and the data has no test split.")
    if left_out:
        notes.append(f"{left_out:,} sketches were left out of the measurements, because a model saw them in training.")
    if unknown := int((~source.usable).sum()):
        notes.append(f"{unknown:,} sketches were left out, being of classes that a model does not know.")
    if not labelled:
        notes.append(f"No sketch has a label that {models[0].info.name} knows, so its own answers stand in for labels.")
    return Selection(search, confirm, labelled, measured_on, left_out, notes)


def _read(
    data: PathLike | Sequence[Sketch], known: Sequence[str], wanted: Sequence[str] | None, on_bad: OnBad
) -> dict[str | None, SketchSet]:
    """The split to measure on, or all the data, and then the training split if there is one."""
    if not isinstance(data, str | os.PathLike):
        sketches = SketchSet.of(data)
        return {None: sketches if wanted is None else sketches[sketches.class_numbers(wanted) >= 0]}
    layout = data_layout(data, known)
    first = layout.first_split("test", "valid", "train")
    most = _MOST_BITMAPS if layout.is_bitmaps else None
    splits = {first: layout.read(first, wanted, most, on_bad=on_bad)}
    if first != "train" and "train" in layout.splits:
        has_known_labels = (splits[first].class_numbers(known) >= 0).any()
        splits["train"] = layout.read("train", wanted or (known if has_known_labels else None), most, on_bad=on_bad)
    return splits


def _pool(split: str | None, sketches: SketchSet, models: Sequence[Classifier], labelled: bool) -> _Pool:
    usable = np.ones(len(sketches), bool)
    if labelled:
        usable = np.all([sketches.class_numbers(model.classes) >= 0 for model in models], axis=0)
    return _Pool(split, sketches, usable)


def _what_to_measure_on(
    pools: Sequence[_Pool], models: Sequence[Classifier], include_seen: bool
) -> tuple[_Pool, np.ndarray, MeasuredOn]:
    """The first split with sketches that no model has seen, and a mask of those. Failing that, seen ones must do."""
    pools = [pool for pool in pools if pool.usable.any()]
    if include_seen:
        return pools[0], pools[0].usable, "unknown"
    for pool in pools:
        seen = np.any([seen_by(model, pool.sketches, pool.usable) for model in models], axis=0)
        unseen = pool.usable & ~seen
        if unseen.any():
            is_known = all(map(has_record, models)) or pool.split in ("test", "valid")
            return pool, unseen, "unseen" if is_known else "unknown"
    return pools[0], pools[0].usable, "seen"


def _divided(
    fresh: SketchSet, rest: SketchSet, known: Sequence[str], labelled: bool, seed: int
) -> tuple[SketchSet, SketchSet]:
    """`rest` can only be searched. A part of `fresh` joins it: a quarter, or a half if there is little else."""
    scale = 1 if labelled else _MOST_UNLABELLED
    fresh = _without_repeats(fresh)
    places = places_in_class(fresh.class_numbers(known))
    searched_every = 4 if len(rest) > len(fresh) / 2 else 2
    confirming = places % searched_every != searched_every - 1
    confirming[confirming] = places_in_class(fresh.class_numbers(known)[confirming]) < scale * CONFIRM_PER_CLASS
    confirm = fresh[confirming]
    search = _without_repeats(SketchSet.joined([fresh[~confirming], rest]))
    search = search[~np.isin(search.fingerprints(), confirm.fingerprints())]
    search = search[places_in_class(search.class_numbers(known)) < scale * SEARCH_PER_CLASS]
    return search[np.random.default_rng(seed).permutation(len(search))], confirm


def _without_repeats(sketches: SketchSet) -> SketchSet:
    """A drawing that is in the data twice would count as two experiments, and each of its strokes as a mark."""
    return sketches[np.sort(np.unique(sketches.fingerprints(), return_index=True)[1])]


def _limited(search: SketchSet, confirm: SketchSet, known: Sequence[str], limit: int) -> tuple[SketchSet, SketchSet]:
    """At most `limit` sketches in all, half of them for each purpose, and even over the classes."""

    def firsts(sketches: SketchSet, count: int) -> SketchSet:
        return sketches[np.sort(np.argsort(places_in_class(sketches.class_numbers(known)), kind="stable")[:count])]

    confirm = firsts(confirm, limit - min(limit // 2, len(search)))
    return firsts(search, limit - len(confirm)), confirm
