"""Showing another of a search's runs."""

from dataclasses import replace

from sketchexplain.common.errors import SketchExplainError
from sketchexplain.explanations.explanation import Explanation
from sketchexplain.explanations.parts.trajectory import Trajectory


def with_restart(explanation: Explanation, run: int) -> Explanation:
    """The explanation with restart `run`, counted from 0, first in its trajectory, and with that run's verdict."""
    old = explanation.part(Trajectory)
    if not 0 <= run < len(old.locations):
        raise SketchExplainError(f"there is no restart {run} among the {len(old.locations)} of {explanation.method}")
    if run == 0:
        return explanation
    new = old.with_first(run)
    other_notes = [note for note in explanation.notes if note not in old.verdict_notes()]
    return replace(
        explanation,
        parts=tuple(new if part is old else part for part in explanation.parts),
        notes=(*new.verdict_notes(), *other_notes),
        details=explanation.details | new.verdict_keys(),
    )
