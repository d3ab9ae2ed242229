"""Every drawing of a data set arrives with its right label and split, or is named."""

import gzip
import json
import os
import random
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from helpers import HOUSE, binary_record
from PIL import Image

import sketchexplain as sx
from sketchexplain.common.labels import class_number, label_key


def drawing(serial):
    """A drawing whose serial number can be read back from any format."""
    return [[[0, 255], [0, 255]], [[serial % 250], [serial // 250]]]


def serial_of(sketch):
    x, y = np.rint((sketch.points[-1] / 1.48 + 0.5) * 255)
    return int(x + 250 * y)


def stroke_3(strokes):
    points = np.array(
        [[x, y, i == len(xs) - 1] for xs, ys in strokes for i, (x, y) in enumerate(zip(xs, ys, strict=True))]
    )
    return np.column_stack([np.diff(points[:, :2], axis=0, prepend=[[0, 0]]), points[:, 2]])


def write(path, drawings=(HOUSE,), words=None):
    """The drawings in the format that the suffix names. `words` are labels inside the records."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    records = [{"word": word, "drawing": each} for each, word in zip(drawings, words or [None] * 999, strict=False)]
    if path.suffix == ".npz":
        return np.savez(path, drawings=np.stack([stroke_3(each) for each in drawings]))
    lines = "".join(json.dumps(record) + "\n" for record in records).encode()
    rows = "".join(f'"{record["drawing"]}",{record["word"] or ""}\n' for record in records)
    contents = {
        ".bin": b"".join(map(binary_record, drawings)),
        ".ndjson": lines,
        ".gz": gzip.compress(lines),
        ".csv": f"drawing,word\n{rows}".encode(),
        ".json": json.dumps(records[0] if len(records) == 1 else records).encode(),
    }
    path.write_bytes(contents.get(path.suffix, b"notes"))


def read_all(layout, on_bad=None):
    """Each sketch with its split."""
    for split in layout.splits or [None]:
        yield from ((sketch, split) for sketch in layout.read(split, need_labels=True, on_bad=on_bad or pytest.fail))


@dataclass(frozen=True)
class Truth:
    path: Path
    label: str | None
    split: str | None
    is_stray: bool = False


class Generated:
    """A random data set: classes of known or made-up names, arranged in one of the usual ways, with strays."""

    def __init__(self, rng, root):
        self.rng, self.truths = rng, {}
        self.names_are_known = rng.random() < 0.6
        names = ["sun", "car", "train", "cell phone"] if self.names_are_known else ["wug", "blick", "A", "a", "-2", "2"]
        self.classes = rng.sample(names, 3)
        if {"A", "a"} <= set(self.classes) and sys.platform != "linux":
            self.classes = ["wug", "blick", "2"]  # other file systems ignore case
        self.style = rng.choice(["files", "folders", "shards", "class/person", "person/class", "records"])
        spellings = [[None], [None], ["train", "test"], ["training", "dev", "testing"], ["Train", "val"], ["test"]]
        self.splits = rng.choice(spellings)
        self.home = root / rng.choice(["", "", "wrapper"])
        for split in self.splits:
            for name in self.classes:
                self.add_class(self.home / (split or ""), name, split)
        self.add_strays()

    def add(self, path, labels, split, words=None, is_stray=False):
        serials = range(len(self.truths), len(self.truths) + len(labels))
        write(path, [drawing(serial) for serial in serials], words)
        split = {"training": "train", "Train": "train", "dev": "valid", "val": "valid", "testing": "test"}.get(
            split, split
        )
        self.truths |= {n: Truth(path, label, split, is_stray) for n, label in zip(serials, labels, strict=True)}

    def add_class(self, folder, name, split):
        suffix = self.rng.choice([".bin", ".ndjson", ".ndjson.gz", ".csv", ".npz"])
        if self.style == "files":
            self.add(folder / f"{name}{suffix}", [name] * 2, split)
        elif self.style == "records":
            labels = self.rng.choices(self.classes, k=3)
            self.add(folder / f"{name}{self.rng.choice(['.ndjson', '.csv'])}", labels, split, labels)
        elif self.style == "shards":
            self.add(folder / name / f"part-0{suffix}", [name] * 2, split)
        else:
            for person in self.rng.sample(["alice", "bob", "carol"], 2):
                below = {"folders": name, "class/person": f"{name}/{person}", "person/class": f"{person}/{name}"}
                self.add(folder / below[self.style] / f"{len(self.truths)}.json", [name], split)

    def add_strays(self):
        strays = self.rng.sample(["notes", "meta", "part", "hidden", "results", "cut", "extra"], self.rng.randrange(4))
        if "notes" in strays:
            write(self.home / "README.md")
        if "meta" in strays:
            (self.home / "meta.json").write_text('{"version": 2}')
        if "part" in strays:
            self.add(self.home / "part.ndjson", [None], None, is_stray=True)
        if "hidden" in strays:
            self.add(self.home / ".old/sun.ndjson", [None], None, is_stray=True)
        if "results" in strays:
            self.add(sx.results_folder(self.home / "out") / "examples.ndjson", [None], None, is_stray=True)
        if "extra" in strays and len(self.splits) > 1:
            self.add(self.home / "extra/more.bin", [None], None, is_stray=True)
        last = len(self.truths) - 1
        path = self.truths[last].path
        if "cut" in strays and path.suffix in (".bin", ".ndjson", ".json"):
            path.write_bytes(path.read_bytes()[:-4])
            self.truths[last] = replace(self.truths[last], is_stray=True)


@pytest.mark.parametrize("seed", range(4))
def test_every_record_of_a_generated_layout_is_read_with_its_label_or_named(seed):
    rng = random.Random(seed)
    for number in range(60):
        data = Generated(rng, Path(str(number), "data"))
        expected_classes = rng.choice([(), data.classes])
        about = f"{number}: {data.style} {data.splits} {data.classes}, given {expected_classes}"
        errors = []
        try:
            layout = sx.data_layout(Path(str(number), "data"), expected_classes)
            arrived = list(read_all(layout, errors.append))
        except sx.SketchExplainError as error:
            nothing_tells = "person" in data.style and not (data.names_are_known or expected_classes)
            assert nothing_tells and "--classes" in str(error), f"{about}: {error}"
            continue
        serials = [serial_of(sketch) for sketch, _ in arrived]
        assert len(set(serials)) == len(serials), about
        for sketch, split in arrived:
            truth = data.truths[serial_of(sketch)]
            assert (sketch.label, split) == (truth.label, truth.split), f"{about}: {sketch.source}"
            (again,) = sx.read(sketch.source, classes=data.classes)
            assert (serial_of(again), again.label) == (serial_of(sketch), truth.label), f"{about}: {sketch.source}"
        for serial in data.truths.keys() - serials:
            truth = data.truths[serial]
            skipped = any(truth.path.is_relative_to(entry.path) for entry in layout.skipped)
            named = any(str(error).startswith(str(truth.path)) for error in errors)
            assert truth.is_stray and (skipped or named), f"{about}: {truth}"


# The files of a data set, each with the split and label that it must get; "-" for a file that must be named instead.
LAYOUTS = {
    "training/ and testing/": {"training/sun/1.json": "train sun", "testing/car/1.json": "test car"},
    "people inside classes": {"sun/alice/1.json": "sun", "car/bob/1.json": "car"},
    "the class train": {"train/1.json": "train", "wug/1.json": "wug"},
    "the class train, as a file": {"train.bin": "train", "sun.bin": "sun"},
    "the class train in a split": {"train/train/1.json": "train train", "train/sun/1.json": "train sun"},
    "only the split train": {"train/wug.bin": "train wug", "train/dax.bin": "train dax", "loose.bin": "-"},
    "splits inside classes": {"sun/train/1.json": "train sun", "sun/test/1.json": "test sun"}
    | {"car/train/1.json": "train car", "car/test/1.json": "test car"},
    "dev beside valid": {"train/sun.bin": "train sun", "valid/sun.bin": "valid sun", "dev/sun.bin": "-"},
    "test beside the rest": {"sun.bin": "train sun", "car.bin": "train car", "test/sun.bin": "test sun"},
    "shards": {"sun.ndjson": "sun", "part.ndjson": "-", "part-00001-of-00002.bin": "-", "notes.txt": "-"},
    "numbered drawings": {"sun_01.json": "sun", "sun (2).json": "sun", "car-1.json": "car"},
    "one drawing named like a class": {"good/cat.json": "good", "good/1.json": "good", "bad/dog.json": "bad"},
    "one file name in every class": {"happy/face.bin": "happy", "sad/face.bin": "sad"},
    "splits in file names": {"sun_train.bin": "train sun", "sun.test.bin": "test sun", "test_car.bin": "test car"},
    "classes that end like splits": {"toy_train.bin": "toy_train", "blood_test.bin": "blood_test"},
    "longer names of splits": {"train_data/sun.bin": "train sun", "val2017/sun.bin": "valid sun"},
    "splits with a word of their own": {"seg_train/wug/1.json": "train wug", "seg_test/dax/1.json": "test dax"},
    "a test folder with a longer name": {"sun/1.json": "train sun", "car/1.json": "train car"}
    | {"test_sketches/sun/1.json": "test sun"},
    "class and split in a folder's name": {"wug_train/1.json": "train wug", "wug_test/1.json": "test wug"}
    | {"dax_train/1.json": "train dax", "dax_test/1.json": "test dax"},
    "folders that end like splits": {"toy_train/1.json": "toy_train", "blood_test/1.json": "blood_test"},
    "a test file beside its class": {"wug.bin": "train wug", "dax.bin": "train dax", "wug_test.bin": "test wug"},
    "numbered drawings of new classes": {"wug_1.json": "wug", "wug_2.json": "wug", "dax (1).json": "dax"},
    "sessions": {"sun.ndjson": "sun", "session1.ndjson": "-", "participant_3.ndjson": "-"},
    "one class folder": {"sun/alice.bin": "sun", "sun/bob.bin": "sun"},
    "digits": {"0.bin": "0", "1.bin": "1"},
    "a subdivided class": {"wug/1.json": "wug", "dax/1.json": "dax", "fep/old/1.json": "fep", "fep/new/1.json": "fep"},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_is_read_as_its_maker_meant(name, caplog):
    for path in LAYOUTS[name]:
        write(Path("data", path))
    errors = []
    found = {
        Path(sketch.source.split(":")[0]).relative_to("data").as_posix(): f"{split or ''} {sketch.label}".strip()
        for sketch, split in read_all(sx.data_layout("data"), errors.append)
    }
    assert found == {path: meant for path, meant in LAYOUTS[name].items() if meant != "-"}
    for path in LAYOUTS[name].keys() - found.keys():
        assert str(Path("data", path)) in f"{caplog.text} {' '.join(map(str, errors))}"


AMBIGUOUS = {
    "could be (dax, wug) or (bob, alice)": ["wug/alice/1.json", "dax/bob/1.json"],
    "could be (alice, bob) or (sun, car)": ["alice/sun.bin", "bob/car.bin"],
    "could be (alice, bob) or (car, sun)": ["alice/sun_1.json", "alice/car_1.json", "bob/sun_1.json"],
    "could be (p01, p02) or (dax, wug)": ["p01/wug.json", "p01/dax.json", "p02/wug.json", "p02/dax.json"],
    "could be (new, old) or": ["wug.bin", "dax.bin", "old/wug.bin", "new/dax.bin"],
    "could be a split or a class": ["train/wug.bin", "extra/dax.bin"],
    "could be splits or classes": ["train/1.json", "test/1.json", "sun/1.json"],
    "name the same split": ["val/sun.bin", "valid/sun.bin"],
    "only part of the data is split": ["a/train/sun.bin", "a/test/sun.bin", "b/sun.bin"],
}


@pytest.mark.parametrize("cause", AMBIGUOUS)
def test_an_ambiguous_layout_is_refused_with_the_cause_but_can_still_be_streamed(cause, cli):
    for path in AMBIGUOUS[cause]:
        write(Path("data", path))
    assert cause in cli.error("data", "info", "data")
    assert len(list(sx.read("data"))) == len(AMBIGUOUS[cause])


def test_a_file_read_alone_has_the_label_that_it_has_in_its_data_set():
    for path, label in {
        "sun_test.bin": "sun",
        "train/wug.bin": "wug",
        "train/1.json": "train",
        "3/7.json": "3",
    }.items():
        write(path)
        assert next(sx.read(path, classes=["sun", "train", "3", "7"])).label == label


@pytest.mark.parametrize(
    ("train", "test"), [("train", "test"), ("train-00000-of-00002", "test-00000-of-00001"), ("doodles", "test")]
)
def test_split_files_take_their_labels_from_the_records(train, test):
    write(f"data/{train}.csv", [HOUSE] * 2, ["sun", "car"])
    write(f"data/{test}.csv", [HOUSE], ["car"])
    found = [(split, sketch.label) for sketch, split in read_all(sx.data_layout("data"))]
    assert found == [("train", "sun"), ("train", "car"), ("test", "car")]


def test_stray_files_do_not_cancel_the_splits_inside_archives():
    Path("data").mkdir()
    rows = stroke_3(HOUSE)[None]
    np.savez("data/sun.npz", train=rows.repeat(3, 0), valid=rows, test=rows, spare=rows)
    Path("data/meta.json").write_text("{}")
    Path("data/classes.csv").write_text("name\nsun\n")
    layout = sx.data_layout("data")
    assert [len(layout.read(split)) for split in layout.splits] == [3, 1, 1]
    assert {entry.path.name for entry in layout.skipped} == {"meta.json", "classes.csv", "sun.npz:spare"}
    write("data/car.bin")
    layout = sx.data_layout("data")
    assert not layout.splits and "car.bin has none" in layout.notes[0]


def test_a_file_that_holds_other_classes_does_not_label_its_unlabelled_records():
    write("data/apple.ndjson", [HOUSE] * 600, [None] * 300 + ["apple"] * 299 + ["eye"])
    write("data/sun.ndjson", [HOUSE] * 2, ["Sun", None])
    assert sx.read_set("data").label_counts() == {None: 300, "apple": 299, "eye": 1, "Sun": 1, "sun": 1}
    assert [sketch.source for sketch in sx.read_set("data", ["eye"])] == [f"{Path('data/apple.ndjson')}:600"]
    assert sx.read_set("data", ["eye", "apple"], per_class=2).label_counts() == {"apple": 2, "eye": 1}


def test_which_labels_are_one_class():
    same = [("Cell Phone", "cell_phone"), ("T-shirt", "t shirt"), ("1", "1.0"), ("-2", "-2.00"), ("é", "e\u0301")]
    different = [("2", "-2"), ("A", "a"), ("-", "_"), ("B-", "B"), ("0", "00"), ("1.1", "1.10"), ("turn_2", "turn_-2")]
    assert all(label_key(one) == label_key(other) for one, other in same)
    assert all(label_key(one) != label_key(other) for one, other in different)
    assert (class_number("a", ["A", "B"]), class_number("a", ["A", "a"])) == (0, 1)


def test_the_layout_its_classes_and_what_was_skipped_are_printed(cli):
    write("data/train/all.ndjson", [HOUSE] * 4, ["Cell Phone", "cell_phone", "A", "a"])
    write("data/test/A.bin")
    write("data/notes.txt")
    result = cli.attempt("data", "info", "data", "--json")
    for told in ("splits train, test", "3 classes (A, a, Cell Phone)", "'Cell Phone', 'cell_phone'", "notes.txt"):
        assert told in result.stderr
    facts = json.loads(result.stdout)
    assert facts["splits"]["train"]["classes"] == {"A": 1, "a": 1, "Cell Phone": 2}
    assert [Path(entry["path"]).name for entry in facts["layout"]["skipped"]] == ["notes.txt"]


def test_our_own_output_is_never_data(cli):
    write("house.ndjson", [HOUSE] * 2)
    first = cli.json("evaluate", ".", "--model", "quickdraw345", "--out", "measured")
    cli("explain", ".", "--method", "stroke-gradients", "--limit", 1)
    sx.explain("house.ndjson:1", "stroke-gradients")[0].save("saved")
    for name in ("figure.png", "figure.svg"):
        cli("figure", "saved.npz", "--out", name)
    unmarked = ["old/evaluation.json", "old/confusion.png", "results.ndjson", "index.html", "0001-sun-sli-final.png"]
    for name in [*unmarked, "model/config.json", "model/model.safetensors", "model/learning-curve.png"]:
        write(name)
    assert [sketch.source for sketch in sx.read(".")] == ["house.ndjson:1", "house.ndjson:2"]
    assert not sx.holds_pictures(".")
    assert cli.json("evaluate", ".", "--model", "quickdraw345") == first
    assert "is a result" in cli.error("predict", "saved.npz") and "not read as data" in cli.error("predict", "measured")


def test_a_stray_picture_does_not_choose_the_model(cli):
    write("data/sun.ndjson")
    Image.fromarray(np.uint8(255 * sx.render(sx.examples()[:1], 64)[0, 0].numpy())).save("data/logo.png")
    (result,) = cli.json("evaluate", "data")
    assert (result["model"], result["count"], result["unknown_label_count"]) == ("quickdraw30", 1, 1)


def test_a_users_file_may_be_called_as_ours_are():
    write("data/results.ndjson", words=["sun"])
    assert sx.read_set("data").label_counts() == {"sun": 1}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names, or links")
def test_latin_1_names_and_links_that_loop(cli):
    write(os.fsdecode(b"data/caf\xe9.ndjson"))
    Path("data/again").symlink_to("..")
    (result,) = cli.json("predict", "data")
    (sketch,) = sx.read(result["source"])
    assert sketch.label == "caf\\udce9" and sketch.source == result["source"]
    cli("data", "info", "data", "--out", "info")
