"""`sketchexplain audit`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain_cli import console, flags, steps

_MOST_FLAGGED, _MOST_IN_A_TOPIC, _MOST_UNFLAGGED = 12, 3, 4


class WithCheckFlags(flags.WithMethodFlags):
    """Takes the options of every installed check, and reads `DATA --model a b` as `DATA --model a --model b`."""

    list_flags = ("--model", "--check")

    def epilog_text(self) -> str:
        return f"Checks: {', '.join(self.declarations())}."

    def declarations(self) -> dict[str, Any]:
        return {check.name: check for check in sx.installed().all("audit_checks")}


@click.command("audit", cls=WithCheckFlags)
@flags.data
@click.option("--model", "models", multiple=True, metavar="M...", help=f"{flags.MODEL_HELP} Give two to compare them.")
@click.option("--check", "checks", multiple=True, metavar="NAME...", help="Run only these checks.")
@click.option("--focus", metavar="CLASS", help="Report on this class only.")
@flags.classes
@flags.limit
@flags.include_seen
@flags.device
@flags.seed
@flags.out
@flags.as_json
def command(
    data: Path, models: Sequence[str], checks: Sequence[str], out: Path | None, as_json: bool, **options: Any
) -> None:
    """Find what a model has wrongly learnt, by editing the sketches in DATA."""
    bad = console.BadRecords("Skipped")
    with steps.step_bars() as on_step:
        audit = sx.audit(
            data, list(dict.fromkeys(models)), checks=checks, on_bad=bad, on_step=on_step, **flags.given(options)
        )
    if not sx.is_main():
        return
    bad.tell_count()
    for note in audit.notes:
        console.tell(note)
    if as_json:
        for record in audit.records():
            console.say_json(record)
    else:
        _say_summary(audit)
    for gap in audit.not_checked:
        console.tell(f"Not checked: {gap}.")
    if out or not as_json:
        console.tell(f"Every finding, with pictures, is in {audit.save(out) / 'index.html'}")


def _say_summary(audit: sx.Audit) -> None:
    def worded(finding: sx.AuditFinding) -> str:
        needs_name = len(audit.models) > 1 and finding.model not in finding.sentence
        sentence = f"{finding.model}: {finding.sentence}" if needs_name else finding.sentence
        return f"{sentence} ({finding.evidence})"

    topics = audit.topics()
    flagged = [[finding for finding in topic if finding.flagged] for topic in topics if topic[0].flagged]
    console.say("Flagged:" if flagged else "Nothing was flagged.")
    for number, (lead, *more) in enumerate(flagged[:_MOST_FLAGGED], 1):
        console.say(f"{number:3}. {worded(lead)}")
        for finding in more[: _MOST_IN_A_TOPIC - 1]:
            console.say(f"       {worded(finding)}")
    if hidden := len(audit.flagged) - sum(len(topic[:_MOST_IN_A_TOPIC]) for topic in flagged[:_MOST_FLAGGED]):
        console.say(f"     and {hidden:,} more")
    if unflagged := [topic[0] for topic in topics if not topic[0].flagged]:
        console.say("The largest effects that were not flagged:")
        for finding in unflagged[:_MOST_UNFLAGGED]:
            console.say(f"   - {worded(finding)}")
