"""The base of every audit check."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from sketchexplain.analysis.audit.finding import AuditFinding
    from sketchexplain.analysis.audit.job import AuditJob


@dataclass(frozen=True)
class AuditCheck:
    """One kind of experiment for `audit`. Subclass it as a frozen dataclass; fields made with `option` become flags."""

    name: ClassVar[str]
    summary: ClassVar[str]

    def run(self, job: AuditJob) -> Iterable[AuditFinding]:
        """Looks for suspects in `job.search`, and measures them on `job.confirm`.

        If the check cannot run on this data, it says why with `job.not_checked` and yields nothing.
        """
        raise NotImplementedError
