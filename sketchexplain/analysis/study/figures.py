"""The study's figures for each method and class, with intervals."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sketchexplain.analysis.study.files import Key

_RESAMPLES = 2000


@dataclass(frozen=True)
class Counts:
    """For each reader and question, [readers, questions]: how many labels of each sort, and how many parts named.

    `listed_parts` [questions] is how many parts the list has for each question's class.
    """

    labels: np.ndarray
    descriptions: np.ndarray
    unmatched: np.ndarray
    identified_parts: np.ndarray
    listed_parts: np.ndarray


@dataclass(frozen=True)
class Estimate:
    """A `value` and its 95% interval. The value is None if nothing was counted, and the interval with one reader."""

    value: float | None = None
    low: float | None = None
    high: float | None = None

    def summary(self, name: str) -> dict[str, float | None]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


@dataclass(frozen=True)
class StudyFigures:
    """What readers made of one method's pictures of one class, or of all classes if `class_name` is None.

    `identified` is the share of the class's listed parts that a reader names, as a mean over readers and pictures.
    `descriptions` is the share of the `labels` that describe a part rather than name it, and `unmatched` counts those
    that the list does not know. `difference` is `identified` less that of the best `control`, for the same readers.
    """

    method: str
    class_name: str | None
    is_control: bool
    readers: int
    labels: int
    unmatched: int
    identified: Estimate
    descriptions: Estimate
    control: str | None = None
    difference: Estimate = Estimate()

    def summary(self) -> dict[str, Any]:
        """The row of `scores.csv`, which is also the object that `--json` prints."""
        return {
            "method": self.method,
            "class": self.class_name,
            "is_control": self.is_control,
            "readers": self.readers,
            "labels": self.labels,
            "unmatched": self.unmatched,
            **self.identified.summary("identified"),
            **self.descriptions.summary("descriptions"),
            "control": self.control,
            **self.difference.summary("difference"),
        }


def figures_of(counts: Counts, key: Key, seed: int) -> list[StudyFigures]:
    """Whole readers are resampled, because one person's answers are not independent of each other."""
    readers = len(counts.labels)
    resamples = np.random.default_rng(seed).multinomial(readers, np.full(readers, 1 / readers), _RESAMPLES)
    # How often each reader counts. The first row is the study as it was, and one reader allows no other.
    weights = np.vstack([np.ones(readers), resamples]) if readers > 1 else np.ones((1, 1))
    return [each for name in (None, *key.classes) for each in _of_class(counts, key, name, weights)]


def _of_class(counts: Counts, key: Key, class_name: str | None, weights: np.ndarray) -> list[StudyFigures]:
    figures, identified = [], {}
    for is_control, method in sorted({(question.is_control, question.method) for question in key.questions}):
        asked = np.array([each.method == method and class_name in (None, each.class_name) for each in key.questions])
        listed = asked & (counts.listed_parts > 0)
        shares = counts.identified_parts[:, listed] / counts.listed_parts[listed]
        identified[method] = _ratios(shares, np.ones_like(shares), weights)
        figures.append(
            StudyFigures(
                method,
                class_name,
                is_control,
                readers=len(counts.labels),
                labels=int(counts.labels[:, asked].sum()),
                unmatched=int(counts.unmatched[:, asked].sum()),
                identified=_estimate(identified[method]),
                descriptions=_estimate(_ratios(counts.descriptions[:, asked], counts.labels[:, asked], weights)),
            )
        )
    controls = [each.method for each in figures if each.is_control and each.identified.value is not None]
    if not controls:
        return figures
    best = max(controls, key=lambda method: identified[method][0])
    return [
        each
        if each.is_control
        else replace(each, control=best, difference=_estimate(identified[each.method] - identified[best]))
        for each in figures
    ]


def _ratios(part: np.ndarray, whole: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of `weights`, the sum of `part` over that of `whole`, or NaN. Both are [readers, questions]."""
    with np.errstate(invalid="ignore"):
        return (weights @ part.sum(1)) / (weights @ whole.sum(1))


def _estimate(values: np.ndarray) -> Estimate:
    """From the figure of the study as it was, followed by those of the resamples."""
    if np.isnan(values[0]):
        return Estimate()
    if len(values) == 1:
        return Estimate(float(values[0]))
    return Estimate(float(values[0]), *np.nanpercentile(values[1:], [2.5, 97.5]).tolist())
