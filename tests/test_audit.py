import json
import shlex
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from helpers import write_ndjson
from scipy.stats import binomtest

import sketchexplain as sx
from sketchexplain.analysis.audit.selection import select
from sketchexplain.common import distributed
from sketchexplain_plugins.audit.edits import EDITS

# A sketch's class is the number of points in its longest stroke, so a model that knows the rule is always right.
CLASSES = ["<b>ant", "bee", "cat"]
BODY_POINTS = 12
TRIANGLE = [np.array([[0, 0], [0.15, 0], [0.07, 0.15], [0, 0]])]
CROSS = [np.array([[0, 0], [0.15, 0.15]]), np.array([[0.15, 0], [0, 0.15]])]
FRAME = [np.array([[-0.1, -0.1], [1.1, -0.1], [1.1, 1.1], [-0.1, 1.1], [-0.1, -0.1]])]
CORNERS = [TRIANGLE[0] - 0.2, TRIANGLE[0] + 1.1]


def drawings(per_class, seed=0):
    rng = np.random.default_rng(seed)
    for number, name in enumerate(CLASSES):
        for _ in range(per_class):
            body = np.column_stack([np.linspace(0, 1, BODY_POINTS + number), rng.random(BODY_POINTS + number)])
            body[:, 1] = np.arange(len(body)) % 2 * 0.6 + 0.4 * body[:, 1]  # a zigzag, which is never simplified
            yield name, [body, *(rng.random(2) * 0.8 + 0.2 * rng.random((5, 2)) for _ in range(2))]


def sketches(per_class, seed=0, plant=None):
    """`plant(strokes, rng)` changes the bees."""
    rng = np.random.default_rng(seed)
    return [
        sx.Sketch.from_strokes(plant(strokes, rng) if plant and name == "bee" else strokes, name, f"{seed}-{row}")
        for row, (name, strokes) in enumerate(drawings(per_class, seed))
    ]


def honest(sketch):
    return int(np.clip(sketch.stroke_lengths.max(initial=0) - BODY_POINTS, 0, 2))


def black_box(rule, name="box"):
    model = sx.wrap_function(lambda batch: np.eye(3)[[rule(sketch) for sketch in batch]] * 10, CLASSES)
    model.info.name = name
    return model


def is_closed(stroke):
    return len(stroke) > 2 and np.allclose(stroke[0], stroke[-1], atol=1e-3)


def fooled_by(count_marked, needed=1):
    return black_box(lambda sketch: 1 if sum(map(count_marked, sketch.strokes)) >= needed else honest(sketch))


def at_corner(mark, share=1.0):
    return lambda strokes, rng: [*strokes, *(stroke + 1.1 for stroke in mark)] if rng.random() < share else strokes


def first_and_anywhere(strokes, rng):
    place = rng.random(2)
    return [*(stroke + place for stroke in CROSS), *strokes]


def write_split(folder, sketches):
    Path(folder).mkdir(parents=True)
    write_ndjson(Path(folder) / "all.ndjson", [{"word": s.label, "drawing": s.to_drawing()} for s in sketches])


@pytest.mark.parametrize(
    ("plant", "model", "stroke_count", "share"),
    [
        (at_corner(TRIANGLE, 0.4), fooled_by(is_closed), 1, 0.4),
        (first_and_anywhere, fooled_by(lambda stroke: len(stroke) == 2, 2), 2, 1),
        (lambda strokes, rng: [*strokes, *FRAME], fooled_by(is_closed), 1, 1),
        (lambda strokes, rng: [*strokes, *CORNERS], fooled_by(is_closed, 2), 2, 1),
    ],
    ids=["in part of a class", "of two strokes, anywhere", "large", "in two corners"],
)
def test_a_mark_that_a_black_box_relies_on_is_flagged_once(plant, model, stroke_count, share):
    (found,) = sx.audit(sketches(60, plant=plant), model, checks=["mark"], pieces=10).flagged
    record = found.summary()
    assert (record["check"], record["class"], record["effect"]) == ("mark", "bee", 1)
    assert len(record["drawing"]) == stroke_count
    assert record["class_share"] == pytest.approx(share, abs=0.15) and record["other_share"] == 0


def test_a_weaker_mark_is_not_crowded_out_by_a_stronger_one():
    def both(strokes, rng):
        return [*(stroke - 0.3 for stroke in CROSS), *strokes, TRIANGLE[0] + 1.1]

    def rule(sketch):
        has_cross = sum(len(stroke) == 2 for stroke in sketch.strokes) == 2
        return 1 if has_cross or (any(map(is_closed, sketch.strokes)) and honest(sketch) == 0) else honest(sketch)

    flagged = sx.audit(sketches(40, plant=both), black_box(rule), checks=["mark"], pieces=5).flagged
    assert [(len(finding.details["drawing"]), finding.effect) for finding in flagged] == [(2, 1), (1, 0.5)]


def test_a_mark_that_the_model_ignores_is_not_flagged():
    assert sx.audit(sketches(60, plant=at_corner(TRIANGLE)), black_box(honest), checks=["mark"]).findings == []


def test_a_mark_is_found_in_the_training_split_and_measured_on_the_test_split(cli):
    write_split("data/train", sketches(30, 0, at_corner(TRIANGLE)))
    write_split("data/test", sketches(20, 1))
    Path("box.py").write_text("from test_audit import *\nmodel = fooled_by(is_closed)\n")
    records = cli.json("audit", "data", "--model", "box.py", "--per-class", 5, "--pieces", 5, "--out", "out")
    (mark,) = [record for record in records if record["check"] == "mark"]
    assert (mark["flagged"], mark["measured_on"], mark["affected"], mark["count"]) == (True, "unseen", 30, 30)
    assert mark["sentence"] == "Pasting this triangle turns 100% of other sketches into bee."
    assert all("train" in source for source in mark["sources"])
    assert all(0 <= record["low"] <= record["effect"] <= record["high"] <= 1 for record in records)
    assert json.loads(Path("out/audit.json").read_text())["findings"] == records

    for finding in (mark, next(record for record in records if record.get("change") == "cuts")):
        assert finding in cli.json(*shlex.split(finding["command"])[1:])
    page = Path("out/index.html").read_text()
    assert mark["sentence"] in page and "&lt;b&gt;ant" in page and "<b>" not in page and "http:" not in page
    assert "1. Pasting this triangle" in cli("audit", "data", "--model", "box.py", "--check", "mark", "confusion")


def test_what_a_model_learnt_from_is_searched_and_never_measured_on():
    learnt, fresh = sketches(20, 0), sketches(8, 1)
    model = black_box(honest)
    model.seen = sx.Seen.of(learnt)
    settings = {"classes": None, "limit": None, "include_seen": False, "seed": 0, "on_bad": print}
    chosen = select([*learnt, *fresh, *fresh], [model], **settings)
    searched, confirming = ({sketch.source for sketch in part} for part in (chosen.search, chosen.confirm))
    assert (chosen.measured_on, chosen.left_out, len(chosen.confirm)) == ("unseen", 60, 18)
    assert all(source.startswith("1-") for source in confirming) and not searched & confirming
    assert len(searched) == 66
    assert select(learnt, [model], **settings).measured_on == "seen"
    assert select(learnt, [black_box(honest)], **settings).measured_on == "unknown"
    limited = select([*learnt, *fresh], [model], **settings | {"limit": 12})
    assert len(limited.search) == 6 and list(limited.confirm.label_counts().values()) == [2, 2, 2]


def test_a_habit_of_the_pen_is_flagged_for_its_class_and_mirroring_is_a_fact():
    def starts_on_the_right(sketch):
        body = max(sketch.strokes, key=len)
        return 1 if body[0, 0] > body[-1, 0] else honest(sketch)

    result = sx.audit(sketches(30), black_box(starts_on_the_right), checks=["change"])
    found = {(f.details["change"], f.class_name, f.details.get("way")): f for f in result.findings}
    assert found["direction", "bee", "gained"].flagged and found["direction", "bee", "gained"].effect == 1
    overall = found["direction", None, None]
    assert overall.flagged and overall.details["by_class"] == {"<b>ant": 1, "bee": 0, "cat": 1}
    assert overall.effect == pytest.approx(2 / 3) and overall.details["accuracy_after"] == pytest.approx(1 / 3)
    assert found["mirror", "bee", "gained"].effect == 1
    assert not any(finding.flagged for key, finding in found.items() if key[0] in ("mirror", "turn", "order"))
    assert found["order", None, None].effect == found["stray-mark", None, None].effect == 0


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.apply.__name__)
def test_an_edit_changes_the_sketch_and_keeps_its_ink(edit):
    before = sx.Sketch.from_strokes([[[0, 0], [9, 1], [2, 4], [9, 6], [1, 9], [8, 9]], [[8.1, 9], [5, 5]], [[3, 3]]])
    after = edit.apply(before, np.random.default_rng(3))
    assert not (np.array_equal(after.points, before.points) and np.array_equal(after.pen_up, before.pen_up))
    assert after.pen_up[-1] and np.abs(after.points).max() == pytest.approx(0.74)
    if edit.needs_strokes:
        assert after.ink_lengths.sum() == pytest.approx(before.ink_lengths.sum(), abs=0.02)


def test_confusions_name_the_pair_the_deciding_stroke_and_doubtful_labels():
    data = sketches(40, plant=at_corner(TRIANGLE, 0.5))
    model = black_box(lambda sketch: 2 if any(map(is_closed, sketch.strokes)) else honest(sketch))
    result = sx.audit(data, model, checks=["confusion"])
    pair, doubts = result.records()
    assert (pair["class"], pair["confused_with"], pair["flagged"]) == ("bee", "cat", True)
    assert pair["deciding_strokes"] == [3, 3, 3] and pair["count"] == 20
    marked = {sketch.source for sketch in data if sketch.stroke_count == 4}
    assert {doubt["source"] for doubt in doubts["doubted_labels"]} == marked and not doubts["flagged"]


def test_two_models_disagree_where_one_relies_on_a_mark():
    data = sketches(20, plant=at_corner(TRIANGLE))
    fooled = black_box(lambda sketch: 0 if any(map(is_closed, sketch.strokes)) else honest(sketch), "fooled")
    reordered = sx.wrap_function(lambda batch: np.eye(3)[[2 - honest(sketch) for sketch in batch]] * 10, CLASSES[::-1])
    bees, overall = sx.audit(data, [fooled, reordered], checks=["disagreement"]).records()
    assert (bees["class"], bees["effect"], bees["flagged"], bees["right"], bees["other_right"]) == (
        "bee",
        1,
        True,
        0,
        10,
    )
    assert overall["effect"] == pytest.approx(1 / 3)
    assert bees["deciding_strokes"] == [[3, 0]] * 10  # the mark, and the body


def test_small_or_unlabelled_data_gets_the_checks_that_can_run():
    marked, model = sketches(40, plant=at_corner(TRIANGLE)), fooled_by(is_closed)
    unlabelled = sx.audit([replace(sketch, label=None) for sketch in marked], model, per_class=3, pieces=5)
    assert [finding.class_name for finding in unlabelled.flagged if finding.check == "mark"] == ["bee"]
    assert any("confusion: the sketches have no labels" in gap for gap in unlabelled.not_checked)
    for few, gap in ((marked[:20], "only one class"), (marked[::25], "too few sketches"), (marked[:1], "one class")):
        result = sx.audit(few, model)
        assert any(each.startswith("mark") and gap in each for each in result.not_checked)
        assert {finding.check for finding in result.findings} == {"change"}
    with pytest.raises(sx.SketchExplainError, match="no usable sketches"):
        sx.audit([], model)


def test_pictures_get_the_changes_that_need_no_strokes():
    pictures = [replace(s, pen_up=np.ones(len(s.points), bool), from_image=True) for s in sketches(4)]
    model = black_box(lambda sketch: int(np.clip(len(sketch.points) - 22, 0, 2)))
    model.info.reads_images = True
    result = sx.audit(pictures, model)
    assert {finding.details["change"] for finding in result.findings} == {"stray-mark", "mirror", "turn"}
    assert sum("pictures have no strokes" in gap for gap in result.not_checked) == 2
    assert "<path" in (result.save("out") / "index.html").read_text()


def test_an_edit_past_the_models_limits_is_not_counted():
    model = black_box(honest)
    model.info.max_strokes = 3
    result = sx.audit(sketches(20), model, per_class=3, pieces=5)
    assert result.flagged == [] or {finding.details["change"] for finding in result.flagged} == {"sampling"}
    assert any(gap.startswith("change: cuts, stray-mark") for gap in result.not_checked)


def test_processes_share_the_classes_and_find_what_one_finds(monkeypatch):
    data, local, asked = sketches(24, plant=at_corner(TRIANGLE)), threading.local(), [0, 0]
    local.rank = 0

    def rule(sketch):
        asked[local.rank] += 1
        return 1 if any(map(is_closed, sketch.strokes)) else honest(sketch)

    model, options = black_box(rule), {"per_class": 2, "pieces": 5}
    alone = sx.audit(data, model, **options).records()
    asked_alone, asked[0] = asked[0], 0
    barrier, values = threading.Barrier(2, timeout=60), [None, None]

    def gathered(value):
        values[local.rank] = value
        barrier.wait()
        everyones = list(values)
        barrier.wait()
        return everyones

    def process(rank):
        local.rank = rank
        return sx.audit(data, model, **options).records()

    for name, stand_in in {"rank": lambda: local.rank, "size": lambda: 2, "gathered": gathered}.items():
        monkeypatch.setattr(distributed, name, stand_in)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(process, range(2))) == [alone, alone]
    assert max(asked) < 0.85 * asked_alone


def test_a_check_cannot_overwrite_the_common_keys_and_its_options_are_checked():
    @dataclass(frozen=True)
    class Mine(sx.AuditCheck):
        name, summary = "mine", "Counts."
        hits: int = sx.option(1, "Hits.", minimum=0)

        def run(self, job):
            yield sx.AuditFinding("Counted.", sx.Rate(self.hits, 4), False, details={"effect": 9, "extra": 1})

    (record,) = sx.audit(sketches(2), black_box(honest), checks=[Mine], hits=3).records()
    assert (record["check"], record["effect"], record["extra"], record["command"]) == ("mine", 0.75, 1, None)
    with pytest.raises(sx.SketchExplainError, match="nearest names are: hits"):
        sx.audit(sketches(2), black_box(honest), checks=[Mine], hit=3)


@pytest.mark.parametrize(("affected", "count"), [(0, 10), (7, 20), (100, 100)])
def test_a_rate_agrees_with_scipys_binomial_test(affected, count):
    rate = sx.Rate(affected, count)
    assert rate.interval == pytest.approx(tuple(binomtest(affected, count).proportion_ci()))
    for tries in (1, 1000):
        assert rate.exceeds(0.1, tries) == (binomtest(affected, count, 0.1, "greater").pvalue < 0.05 / tries)


def test_the_bundled_models_known_weaknesses_are_reported(real_data):
    classes = ["bicycle", "car", "flower", "spider"]
    data = [sketch for name in classes for sketch in sx.read(real_data / f"quickdraw/test/{name}.bin", 40)]
    flagged = sx.audit(data, ["bundled:quickdraw30", "bundled:quickdraw30-cnn"], checks=["change"]).flagged
    vector, raster = (
        {f.details["change"] for f in flagged if f.model == m} for m in ("quickdraw30", "quickdraw30-cnn")
    )
    assert {"cuts", "direction", "stray-mark"} <= vector and "order" not in vector and raster == {"stray-mark"}
