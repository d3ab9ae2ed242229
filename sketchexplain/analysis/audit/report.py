"""The result of an audit, and its two files."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sketchexplain.analysis.audit.finding import AuditFinding
from sketchexplain.analysis.audit.page import audit_page
from sketchexplain.common.files import PathLike, results_folder


@dataclass
class Audit:
    """The `findings` of the `checks` on the `models`: flagged ones first, and larger effects before smaller.

    Effects were measured on `count` sketches, and `left_out` more were not used for that because a model has seen
    them. `notes` say which sketches were used, `warnings` name a model that does not seem to work at all, and
    `not_checked` says what could not be tried, and why.
    """

    findings: Sequence[AuditFinding] = field(repr=False)
    models: Sequence[str]
    data: str
    checks: Sequence[str]
    count: int
    left_out: int
    notes: Sequence[str]
    warnings: Sequence[str]
    not_checked: Sequence[str]

    def __post_init__(self) -> None:
        self.findings = sorted(self.findings, key=_rank)

    @property
    def flagged(self) -> list[AuditFinding]:
        """The findings that show a fault."""
        return [finding for finding in self.findings if finding.flagged]

    def topics(self) -> list[list[AuditFinding]]:
        """The findings in ranked groups that belong together. In each, those that affect most sketches lead."""
        groups = defaultdict(list)
        for place, finding in enumerate(self.findings):
            groups[finding.model, finding.check, finding.topic or place].append(finding)
        for group in groups.values():
            group.sort(
                key=lambda finding: (not finding.flagged, finding.class_name is not None, -finding.rate.affected)
            )
        return sorted(groups.values(), key=lambda group: _rank(group[0]))

    def records(self) -> list[dict[str, Any]]:
        """One JSON object for each finding, as `audit --json` prints them."""
        return [finding.summary() | {"left_out": self.left_out} for finding in self.findings]

    def save(self, out: PathLike | None = None) -> Path:
        """Writes `audit.json` and the page `index.html`, which opens offline. Returns their folder.

        That is `out`, or a numbered folder inside it if it holds anything already.
        """
        folder = results_folder(out)
        document = vars(self) | {"findings": self.records()}
        (folder / "audit.json").write_text(json.dumps(document, indent=1), encoding="utf-8")
        page = audit_page(self.topics(), document)
        (folder / "index.html").write_text(page, encoding="utf-8", errors="backslashreplace")
        return folder


def _rank(finding: AuditFinding) -> tuple[bool, float]:
    return not finding.flagged, -finding.effect
