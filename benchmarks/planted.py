"""How well `audit` finds planted shortcuts, and how often it accuses a clean model.

    python benchmarks/planted.py QUICKDRAW FOLDER

QUICKDRAW has train/, valid/ and test/ folders of .bin files, and paper30.txt. The 76 small models are trained into
FOLDER on the first run, which takes about ten minutes on one core. The audit's thresholds were chosen on the tuning
half; report the held-out half.
"""

import argparse
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from measuring import print_table
from planted_models import cases, trained, write_data
from shortcuts import SHAPES, Habit, random_mark

import sketchexplain as sx

LEARNT, PARTLY_LEARNT, IGNORED = 0.5, 0.3, 0.15  # shares of the answers that the true shortcut changes


@dataclass(frozen=True)
class Outcome:
    case: object
    kind: str  # mark, habit, clean, or unlearnt: a clean model audited on marked data
    truth: float  # the effect of the shortcut itself
    found: sx.AuditFinding | None  # the flagged finding that names the shortcut's class
    false_marks: list  # flagged marks of classes that have none


def true_effect(case, model, source):
    """The share of other classes' test sketches that the shortcut turns, or, for a habit, that of its own it holds."""
    rng, number = np.random.default_rng(0), list(model.classes).index(case.classes[0])
    own, *others = (list(sx.read(source / "test" / f"{name}.bin", 50)) for name in case.classes)
    others = sx.SketchSet.of(sketch for sketches in others for sketch in sketches)

    def answers(sketches, draw):
        return sx.all_logits(model, [sx.Sketch.from_strokes(draw(s.strokes, rng)) for s in sketches]).argmax(1)

    is_habit = isinstance(case.shortcut, Habit)
    without = case.shortcut.opposite if is_habit else lambda strokes, rng: strokes
    right = answers(others, without) == others.class_numbers(model.classes)
    turned = (answers(others, case.shortcut)[right] == number).mean()
    if not is_habit:
        return turned
    return max(turned, (answers(own, without)[answers(own, case.shortcut) == number] != number).mean())


def audited(case, kind, data, model, source):
    checks = ["mark", "change"] if kind == "habit" else ["mark"]
    flagged = sx.audit(data, model, checks=checks).flagged
    marks = [finding for finding in flagged if finding.check == "mark"]
    if kind == "clean":
        return Outcome(case, kind, 0, None, marks)
    fitting = [f for f in flagged if f.details.get("change") == case.shortcut.change] if kind == "habit" else marks
    found = next((finding for finding in fitting if finding.class_name == case.classes[0]), None)
    false_marks = [finding for finding in marks if kind == "habit" or finding.class_name != case.classes[0]]
    return Outcome(case, kind, true_effect(case, model, source), found, false_marks)


def outcomes_of(case, source, folder):
    data, model = trained(case, source, folder)
    if case.shortcut:
        return [audited(case, "habit" if isinstance(case.shortcut, Habit) else "mark", data, model, source)]
    rng = np.random.default_rng(case.seed)
    marked = replace(case, shortcut=random_mark(str(rng.choice(list(SHAPES))), rng))
    marked_data = data.with_name("marked")
    if not marked_data.exists():
        write_data(marked, source, marked_data)
    return [audited(case, "clean", data, model, source), audited(marked, "unlearnt", marked_data, model, source)]


def row_of(outcome):
    case, found = outcome.case, outcome.found
    shortcut = f"{case.shortcut}; in {case.share:.0%}" if case.shortcut else ""
    result = f"{found.effect:.0%}" if found else "no"
    if found and found.check == "mark":
        result += f"; in {found.details['class_share']:.0%}"
    false_marks = ", ".join(f"{finding.class_name} {finding.effect:.0%}" for finding in outcome.false_marks)
    return (
        case.name,
        case.network,
        len(case.classes),
        outcome.kind,
        shortcut,
        f"{outcome.truth:.0%}",
        result,
        false_marks,
    )


def totals(outcomes):
    def flagged(kinds, least, most):
        chosen = [each for each in outcomes if each.kind in kinds and least <= each.truth < most]
        return f"{sum(each.found is not None for each in chosen)} of {len(chosen)}"

    def accused(kinds):
        chosen = [each for each in outcomes if each.kind in kinds]
        return f"{sum(bool(each.false_marks) for each in chosen)} of {len(chosen)}"

    return {
        f"Learnt marks ({LEARNT:.0%} or more), flagged": flagged(["mark"], LEARNT, 2),
        "Learnt habits, flagged": flagged(["habit"], LEARNT, 2),
        f"Partly learnt shortcuts ({PARTLY_LEARNT:.0%} or more), flagged": flagged(
            ["mark", "habit"], PARTLY_LEARNT, LEARNT
        ),
        f"Marks that the model ignores (under {IGNORED:.0%}), flagged": flagged(["mark", "unlearnt"], 0, IGNORED),
        "Clean models with a mark flagged": accused(["clean"]),
        "Planted models with a mark flagged in a clean class": accused(["mark", "habit"]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("quickdraw", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["tuning", "held-out"], help="run only this half")
    given = parser.parse_args()
    halves = {half: [] for half in ("tuning", "held-out") if given.half in (None, half)}

    def rows():
        for case in cases(given.quickdraw):
            if case.half in halves:
                outcomes = outcomes_of(case, given.quickdraw, given.folder)
                halves[case.half] += outcomes
                yield from map(row_of, outcomes)

    print_table(["Case", "Network", "Classes", "Kind", "Shortcut", "True effect", "Flagged", "False marks"], rows())
    columns = [totals(outcomes) for outcomes in halves.values()]
    print_table(["", *halves], [(name, *(column[name] for column in columns)) for name in columns[0]])


if __name__ == "__main__":
    main()
