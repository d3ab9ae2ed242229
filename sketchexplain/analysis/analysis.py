"""The base of every analysis, and what one returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from sketchexplain.analysis.job import AnalysisJob


@dataclass(frozen=True)
class AnalysisResult:
    """What an analysis found, for programs and for people.

    `records` are the JSON objects that `--json` prints, one on each line. `header` and `rows` are the table that is
    printed otherwise. `analyze` fills in `folder`, if the analysis wrote any files.
    """

    records: Sequence[dict[str, Any]]
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    folder: Path | None = None


@dataclass(frozen=True)
class Analysis:
    """A study of a model as a whole. Subclass it as a frozen dataclass, whose fields, made with `option`, become flags.

    `needs` lists the protocols that the model must have. An analysis that keeps its work in `job.folder` and can go
    on from there sets `resumable`. One that shares its work between the processes of a `torchrun` sets `shares_work`;
    any other is run by the first process alone.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    needs: ClassVar[tuple[Any, ...]] = ()
    resumable: ClassVar[bool] = False
    shares_work: ClassVar[bool] = False

    def run(self, job: AnalysisJob) -> AnalysisResult:
        """Studies `job.model` on the sketches that the job supplies."""
        raise NotImplementedError
