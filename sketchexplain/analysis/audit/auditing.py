"""Running an audit: choosing the sketches, reading them once, and giving each check its turn on each model."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from sketchexplain.analysis.audit.check import AuditCheck
from sketchexplain.analysis.audit.finding import AuditFinding
from sketchexplain.analysis.audit.job import AuditJob
from sketchexplain.analysis.audit.report import Audit
from sketchexplain.analysis.audit.sample import AuditSample
from sketchexplain.analysis.audit.selection import Selection, select
from sketchexplain.analysis.progress import OnStep, reporting
from sketchexplain.common import distributed
from sketchexplain.common.errors import OnBad, SketchExplainError, refuse, unknown_name
from sketchexplain.common.files import PathLike
from sketchexplain.common.labels import class_number
from sketchexplain.common.options import configured, options_of
from sketchexplain.inference.answer_tally import AnswerTally
from sketchexplain.models.batching import all_logits
from sketchexplain.models.loading import as_model, default_classes, default_model
from sketchexplain.models.protocols import Classifier
from sketchexplain.readers.layout.data_layout import data_layout
from sketchexplain.registry import installed
from sketchexplain.sketches.sketch import Sketch
from sketchexplain.sketches.sketchset import SketchSet

Check = str | AuditCheck | type[AuditCheck]
Model = Classifier | PathLike
_READ_AT_ONCE = 1024


def audit(
    data: PathLike | Sequence[Sketch],
    model: Model | Sequence[Model] | None = None,
    *,
    checks: Sequence[Check] | None = None,
    classes: Sequence[str] | None = None,
    focus: str | None = None,
    limit: int | None = None,
    seed: int = 0,
    include_seen: bool = False,
    on_bad: OnBad = refuse,
    on_step: OnStep = lambda doing, done, total: None,
    **options: Any,
) -> Audit:
    """Looks for what a model has wrongly learnt, by editing sketches and watching its answers.

    Give a list of models to learn where they disagree, too. `checks` are by default all that are installed, and
    `options` are theirs. `classes` uses only the sketches of those classes, and `focus` reports on only one.
    `on_step(doing, done, total)` follows the progress.

        result = sx.audit(sx.examples(), "quickdraw30")
        for finding in result.flagged:
            print(finding.sentence)
        result.save("audit")
    """
    if seed < 0:
        raise SketchExplainError(f"the seed must be at least 0, not {seed}")
    if limit is not None and limit < 1:
        raise SketchExplainError(f"the limit must be at least 1, not {limit}")
    chosen = _configured_checks(checks, options)
    given = _as_list(model)
    models = [as_model(each) for each in given] or [default_model(_holds_pictures(data))]
    focus_by_model = [None if focus is None else class_number(focus, each.classes) for each in models]
    selection = select(data, models, classes=classes, limit=limit, include_seen=include_seen, seed=seed, on_bad=on_bad)

    jobs: list[AuditJob] = []
    for each, its_focus in reversed(list(zip(models, focus_by_model, strict=True))):
        search, confirm = _read_by(each, selection, on_step)
        job = AuditJob(each, search, confirm, selection.labelled, seed, its_focus, tuple(jobs), len(models), on_step)
        jobs.insert(0, job)

    settings = {"classes": classes and ",".join(classes), "limit": limit, "seed": seed, "include_seen": include_seen}
    warnings = [warning for warning in map(_logged_warning, jobs) if warning]
    findings, not_checked = [], []
    for job in jobs:
        for check in chosen:
            turn = replace(job)  # with its own list of gaps
            findings += [
                replace(
                    finding,
                    check=check.name,
                    model=job.model.info.name,
                    measured_on=selection.measured_on,
                    command=_command(data, given, settings, check, finding.class_name),
                )
                for finding in _findings_of(check, turn)
            ]
            where = check.name if len(jobs) == 1 else f"{check.name}, on {job.model.info.name}"
            not_checked += [f"{where}: {gap}" for gap in turn.gaps]
    return Audit(
        findings=findings,
        models=[each.info.name for each in models],
        data=os.fspath(data) if isinstance(data, str | os.PathLike) else f"{len(data):,} sketches",
        checks=[check.name for check in chosen],
        count=len(selection.confirm),
        left_out=selection.left_out,
        notes=selection.notes,
        warnings=warnings,
        not_checked=not_checked,
    )


def _as_list(model: Model | Sequence[Model] | None) -> list[Model]:
    if isinstance(model, Sequence) and not isinstance(model, str):
        return list(model)
    return [] if model is None else [model]


def _configured_checks(checks: Sequence[Check] | None, options: Mapping[str, Any]) -> list[AuditCheck]:
    """Each check, with those of the options that it has."""
    named = [checks] if isinstance(checks, str) else checks or installed().all("audit_checks")
    found = [installed().get("audit_checks", check) if isinstance(check, str) else check for check in named]
    defaults = [check() if isinstance(check, type) else check for check in dict.fromkeys(found)]
    declared = {check.name: {option.name for option in options_of(check)} for check in defaults}
    every_option = set().union(*declared.values())
    for name in options.keys() - every_option:
        raise unknown_name("option of these checks", name, every_option)
    return [
        configured(check, {name: options[name] for name in declared[check.name] & options.keys()}, check.name)
        for check in defaults
    ]


def _holds_pictures(data: PathLike | Sequence[Sketch]) -> bool:
    if isinstance(data, str | os.PathLike):
        return data_layout(data, default_classes()).has_pictures
    return any(sketch.from_image for sketch in data)


def _read_by(model: Classifier, selection: Selection, on_step: OnStep) -> tuple[AuditSample, AuditSample]:
    sketches = SketchSet.joined([selection.search, selection.confirm])
    mine = sketches[distributed.own_share(np.arange(len(sketches)))]
    rows = [np.zeros((0, 2))]
    for batch in reporting(list(mine.batches(_READ_AT_ONCE)), "reading the sketches", on_step):
        probabilities = softmax(all_logits(model, batch), axis=1)
        rows.append(np.column_stack([probabilities.argmax(1), probabilities.max(1)]))
    answers, confidence = distributed.joined_shares(np.concatenate(rows)).T
    answers = answers.astype(int)
    labels = sketches.class_numbers(model.classes) if selection.labelled else answers
    sample = AuditSample(sketches, labels, answers, confidence)
    return sample[: len(selection.search)], sample[len(selection.search) :]


def _findings_of(check: AuditCheck, job: AuditJob) -> Iterator[AuditFinding]:
    for finding in check.run(job):
        if not isinstance(finding, AuditFinding):
            raise SketchExplainError(f"the check {check.name} gave a {type(finding).__name__}, not an AuditFinding")
        if job.focus is None or finding.class_name == job.name_of(job.focus):
            yield finding


def _logged_warning(job: AuditJob) -> str | None:
    tally = AnswerTally(job.model)
    for label, answer in zip(job.confirm.labels, job.confirm.answers, strict=True):
        tally.add(job.name_of(label) if job.labelled else None, job.name_of(answer))
    return tally.log_warning()


def _command(
    data: object, models: Sequence[object], settings: Mapping[str, Any], check: AuditCheck, class_name: str | None
) -> str | None:
    """The command line that makes one finding again. There is none for data or models that exist only in Python."""
    paths = [os.fspath(each) for each in (data, *models) if isinstance(each, str | os.PathLike)]
    if len(paths) < 1 + len(models):
        return None
    words = ["sketchexplain", "audit", paths[0]]
    flags: list[tuple[str, Any]] = [("model", path) for path in paths[1:]]
    flags += [
        ("check", check.name),
        ("focus", class_name),
        *((name, value or None) for name, value in settings.items()),
    ]
    defaults = asdict(type(check)())
    flags += [(name, value) for name, value in asdict(check).items() if value != defaults[name]]
    for name, value in flags:
        words += _flag_words(name.replace("_", "-"), value)
    return shlex.join(words)


def _flag_words(name: str, value: Any) -> list[str]:
    if value is None:
        return []
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    return [word for each in (value if isinstance(value, tuple) else [value]) for word in (f"--{name}", str(each))]
