"""The part-naming study. Every answer here is model-written: no person took part."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import HOUSE, ROOT

import sketchexplain as sx
from sketchexplain.analysis.study.part_list import Meaning, PartList
from sketchexplain.analysis.study.pictures import shaded_segments

SAVED = ROOT / "tests/saved/version-3/study"
QUESTIONS = [(name, method) for name in ("cup", "axe") for method in ("grad-cam", "random", "ink")]
PARTS = """class,part,synonyms,descriptions
cup,handle,grip; ear,where you hold it
cup,rim,lip,place for mouth
cup,base,,
cup,body,,
cup,,no idea,
Axe,blade,head,
Axe,handle,,
"""


def write_study(parts=PARTS):
    questions = [
        {"class_name": name, "method": method, "is_control": method != "grad-cam", "source": name}
        for name, method in QUESTIONS
    ]
    Path("study").mkdir()
    key = {"version": 1, "study": "s", "model": "m", "options": {}, "questions": questions}
    Path("study/key.json").write_text(json.dumps(key))
    Path("study/parts.csv").write_text(parts, "utf-8")


def write_answers(file, texts, **changes):
    answers = [{"question": number, "text": text} for number, text in enumerate(texts)]
    sheet = {"version": 1, "study": "s", "reader": file, "save": 1, "answers": answers[::-1]} | changes
    Path("answers").mkdir(exist_ok=True)
    Path("answers", file).write_text(json.dumps(sheet))


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


@pytest.fixture
def two_readers():
    write_study()
    write_answers("a.json", ["The Handles\ngrip, place for mouth", "no idea", "rim", "blade; handle", "", "head"])
    write_answers("b.json", ["handle\nbottom part of the cup", "=1+1", "", "axe head", "Sharp bit", "sharp bit!"])


def test_the_figures_are_those_counted_by_hand(two_readers, cli):
    rows = {(row["class"], row["method"]): row for row in cli.json("study", "score", "study", "answers")}
    cup, axe, both = (rows[name, "grad-cam"] for name in ("cup", "axe", None))
    assert (cup["identified"], cup["identified_low"], cup["identified_high"]) == (3 / 8, 1 / 4, 2 / 4)
    assert (cup["labels"], cup["unmatched"], cup["descriptions"]) == (5, 1, 2 / 5)
    assert (axe["identified"], axe["descriptions"]) == (3 / 4, 0)
    assert (both["identified"], both["descriptions"], both["readers"]) == (9 / 16, 2 / 8, 2)
    assert (rows[None, "random"]["identified"], rows[None, "ink"]["identified"]) == (0, 3 / 16)
    # Each reader's own difference is 3/8, so the paired interval has no width.
    assert (both["control"], both["difference_low"], both["difference_high"]) == ("ink", 3 / 8, 3 / 8)


def test_unmatched_labels_are_listed_without_their_method_and_can_be_sorted(two_readers, cli):
    assert "56% [38%, 75%]" in cli("study", "score", "study", "answers", "--out", "out")
    assert [list(row.values()) for row in rows_of("out/unmatched.csv")] == [
        ["axe", "sharp bit!", "2"],
        ["cup", "'=1+1", "1"],
        ["cup", "bottom part of the cup", "1"],
    ]
    assert "'=1+1" in [row["label"] for row in rows_of("out/labels.csv")]
    Path("sorted.csv").write_text(PARTS + "axe,blade,,sharp bit\ncup,base,,bottom part of the cup\ncup,,'=1+1,\n")
    scores = sx.score_study("study", "answers", parts="sorted.csv")
    assert not scores.unmatched() and scores.figures[0].identified.value == 10 / 16


@pytest.mark.parametrize(
    ("label", "meaning"),
    [
        ("the HANDLES.", Meaning("handle", False)),
        ("cup's handle", Meaning("handle", False)),
        ("handle of the cup", Meaning("handle", True)),
        ("Where you hold it", Meaning("handle", True)),
        ("no idea", Meaning(None, False)),
        ("not the handle", Meaning(None, False, is_matched=False)),
        ("the bit under the handle", Meaning(None, True, is_matched=False)),
        ("把手", Meaning(None, False, is_matched=False)),
    ],
)
def test_what_a_label_means(label, meaning):
    write_study()
    assert PartList(Path("study/parts.csv"), ["axe", "cup"]).meaning_of(label, "cup") == meaning


def test_damaged_and_repeated_files_are_named_and_not_counted(two_readers, cli):
    before = cli.json("study", "score", "study", "answers")
    whole, blank = Path("answers/a.json").read_bytes(), [""] * 6
    Path("answers/copy.json").write_bytes(whole)
    Path("answers/cut.json").write_bytes(whole[:-9])
    Path("answers/binary.json").write_bytes(b"\xff\xfe\0")
    Path("answers/deep.json").write_text("[" * 100_000)
    write_answers("0-earlier.json", blank, reader="b.json", save=0)
    write_answers("short.json", blank[1:])
    write_answers("foreign.json", blank, study="t")
    write_answers("numbers.json", range(6))
    write_answers("long.json", ["x" * 1001] * 6)
    result = cli.attempt("study", "score", "study", "answers", "--json")
    assert [json.loads(line) for line in result.stdout.splitlines()] == before
    named = {Path(line.split(": ")[1]).stem for line in result.stderr.splitlines() if line.startswith("Not counted")}
    assert named == {"copy", "cut", "binary", "deep", "0-earlier", "short", "foreign", "numbers", "long"}
    assert "no file of answers to count; answers/cut.json" in cli.error("study", "score", "study", "answers/cut.json")


def test_one_reader_gives_no_interval_and_a_class_without_parts_no_share():
    write_study("class,part\ncup,rim\naxe,\n")
    write_answers("a.json", ["rim", "", "", "blade", "", ""])
    scores = sx.score_study("study", ["answers/a.json"])
    both, axe = (each.summary() for each in scores.figures[:4:3])
    assert (both["identified"], both["identified_low"], axe["class"], axe["identified"]) == (1, None, "axe", None)
    assert scores.classes_without_parts == ["axe"]


def test_the_interval_is_the_normal_one_for_many_readers():
    write_study("class,part\ncup,rim\n")
    for reader in range(100):
        write_answers(f"{reader}.json", ["rim" if reader < 30 else ""] * 6)
    identified, half_width = sx.score_study("study", "answers").figures[0].identified, 1.96 * (0.3 * 0.7 / 100) ** 0.5
    assert (identified.low, identified.high) == pytest.approx((0.3 - half_width, 0.3 + half_width), abs=0.012)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (b"class;part\ncup;rim", "the first line must be class,part,synonyms,descriptions"),
        (b"class,part,synonyms\ncup,rim,lip,edge", "parts.csv:2: too many cells"),
        (b"class,part,synonyms\ncup,rim,edge\ncup,base,edges", "parts.csv:3: 'edges' has two meanings"),
        (b"class,part\ncup,r\xe9", "not a CSV file in UTF-8"),
    ],
)
def test_a_faulty_list_of_parts_is_refused(two_readers, cli, parts, message):
    Path("study/parts.csv").write_bytes(parts)
    assert message in cli.error("study", "score", "study", "answers")


def test_a_saved_study_and_its_answers_open():
    (first, *_) = sx.score_study(SAVED, SAVED / "model-written-answers.json").figures
    assert (first.method, first.identified.value, first.descriptions.value) == ("grad-cam", 0.5, 0.5)


def test_a_study_asks_about_correct_predictions_by_each_method_and_control():
    wrong = [replace(sketch, label="car", source="wrong") for sketch in sx.examples() if sketch.label != "car"]
    right = [sketch for sketch in sx.examples() if sketch.label in ("sun", "bicycle")]
    right[0] = replace(right[0], parts=("disc", *["ray"] * (right[0].stroke_count - 1)))
    study = sx.make_study([*wrong, *right], ["grad-cam"])
    asked = [(question.class_name, question.method, question.is_control) for question in study.key.questions]
    assert sorted(asked) == [
        (name, method, method != "grad-cam") for name in ("bicycle", "sun") for method in ("grad-cam", "ink", "random")
    ]
    folder = study.save("study")
    page = (folder / "questionnaire.html").read_text()
    assert not [word for word in ("grad-cam", '"ink"', '"random"', "quickdraw30", "ndjson", "://") if word in page]
    listed = [(row["class"], row["part"]) for row in rows_of(folder / "parts.csv")]
    assert listed == [("bicycle", ""), ("sun", "disc"), ("sun", "ray")]
    assert sx.make_study([*wrong, *right], ["grad-cam"]).key == study.key
    assert sx.make_study([*wrong, *right], ["grad-cam"], look="own").key.study != study.key.study


def test_the_shading_takes_the_best_rated_ink_and_its_share_of_it():
    house = sx.Sketch.from_drawing(HOUSE)
    (result,) = sx.explain(house, "ink")
    shaded = shaded_segments(replace(result, parts=(sx.StrokeScores(np.array([0, 1, 2.0])),)), 0.3, seed=0)
    assert set(shaded.strokes) == {1, 2} and shaded.ink.sum() / house.ink_lengths.sum() == pytest.approx(0.3, abs=0.04)


def test_the_command_passes_options_on_and_refuses_a_method_that_highlights_nothing(cli):
    data = ROOT / "sketchexplain/bundled/examples.ndjson"
    cli("study", "make", data, "--method", "layer-cam", "--layer", "features.2", "--classes", "sun", "--out", "s")
    assert json.loads(Path("s/key.json").read_text())["options"]["methods"]["layer-cam"] == {"layer": "features.2"}
    assert "gives no scores" in cli.error("study", "make", data, "--method", "shape-inversion", "--steps", "1")
