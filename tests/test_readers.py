import gzip
import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import HOUSE, binary_record, random_sketches, same_drawing, write_ndjson

import sketchexplain as sx

LINE = json.dumps({"word": "house", "drawing": HOUSE})
CELL = json.dumps(HOUSE)
FILES = {
    "plain.ndjson": LINE + "\n",
    "windows.ndjson": f"\ufeff\r\n{LINE}\r\n\r\n",
    "capitals.NDJSON": json.dumps({"Word": "house", "DRAWING": HOUSE}),
    "house.json": json.dumps(HOUSE, indent=2),
    "listed.json": f"[{LINE}]",
    "full_simplified_house.ndjson": json.dumps({"drawing": HOUSE}),
    "points.json": json.dumps({"label": "house", "drawing": [list(zip(*stroke, strict=True)) for stroke in HOUSE]}),
    "kaggle.csv": f'countrycode,drawing,key_id,word\nUS,"{CELL}",1,house\n',
    "excel.csv": f"\ufeffDrawing;Word\r\n\r\n{CELL};house\r\n",
    "packed.ndjson.gz": gzip.compress(LINE.encode()),
    "packed.csv.gz": gzip.compress(f'drawing,word\n"{CELL}",house\n'.encode()),
    "house.bin": binary_record(HOUSE),
    "house.svg": '<svg xmlns="http://www.w3.org/2000/svg"><path fill="none" stroke="red" '
    'd="M0 50V130H100V50ZM0 50L50 0L100 50M40 130v-35h20"/></svg>',
}


def as_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


@pytest.mark.parametrize("name", FILES)
def test_one_drawing_in_every_format(name, cli):
    Path(name).write_bytes(as_bytes(FILES[name]))
    (sketch,) = sx.read(name)
    assert sketch.label == "house" and same_drawing(sketch, sx.Sketch.from_drawing(HOUSE))
    (piped,) = cli.json("predict", "-", stdin=as_bytes(FILES[name]))
    assert piped["confidence"] == pytest.approx(sx.predict(sketch)[0].confidence, abs=1e-4)


def test_stroke_3_and_stroke_5_arrays_and_archives():
    sketch = sx.Sketch.from_drawing(HOUSE)
    three = np.column_stack([np.diff(sketch.points * 90, axis=0, prepend=[[0, 0]]), sketch.pen_up])
    five = np.vstack(
        [np.column_stack([three[:, :2], 1 - three[:, 2], three[:, 2], 0 * three[:, 2]]), [[0, 0, 0, 0, 1]] * 3]
    )
    np.savez("house.npz", train=np.array([three, three[:5]], object), test=five[None])
    first, short, last = sx.read("house.npz")
    arrays = [result.sketch for result in sx.predict([three, five])]
    assert short.stroke_count == 1 and all(same_drawing(each, sketch) for each in (first, last, *arrays))


def test_an_archive_cannot_run_code():
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    with zipfile.ZipFile("bad.npz", "w") as archive, archive.open("train.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "|O", "fortran_order": False, "shape": (1,)})
        pickle.dump(Payload(), member)
    with pytest.raises(sx.SketchExplainError, match="only NumPy arrays"):
        list(sx.read("bad.npz"))
    assert not Path("ran").exists()


def test_scale_offset_and_density_change_nothing():
    rng = np.random.default_rng(0)
    for sketch in random_sketches([2, 3, 8]):
        scale, offset = 10 ** rng.uniform(-3, 6), rng.normal(size=2)
        assert same_drawing(sx.Sketch.from_strokes([(s + offset) * scale for s in sketch.strokes]), sketch)
    house = sx.Sketch.from_drawing(HOUSE)
    dense = [np.concatenate(np.linspace(s[:-1], s[1:], 30, axis=1)) for s in house.strokes]
    assert same_drawing(sx.Sketch.from_strokes(dense), house)


def test_simplifying_keeps_a_stroke_that_doubles_back():
    xs = np.array([*range(200), *range(200, 99, -1)], np.int16) * 150
    assert sx.Sketch.from_drawing([[xs, 0 * xs]]).points[:, 0].tolist() == pytest.approx([-0.74, 0.74, 0])


BAD = {
    "empty.ndjson": ("", "empty"),
    "cut.ndjson": (LINE[:40], "cut short"),
    "cut.bin": (binary_record(HOUSE)[:-3], "truncated"),
    "cut.json.gz": (gzip.compress(LINE.encode())[:-12], "truncated"),
    "nan.json": ("[[[0, NaN, 1], [0, 1, 2]]]", "NaN"),
    "uneven.json": ("[[[0, 1, 2], [0, 1]]]", "equal length"),
    "utf16.csv": ("drawing\n".encode("utf-16"), "UTF-8"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "many.json": (json.dumps([[[i], [0]] for i in range(200)]), "200 strokes, but quickdraw30 takes at most 196"),
    "too-many.json": (json.dumps([[[i], [0]] for i in range(5001)]), "limit of 5,000 strokes"),
    "bomb.ndjson.gz": (gzip.compress((b" " * 9999 + b"\n") * 4000), "unpacks past the limit"),
    "other.csv": ("a,b\n1,2\n", '"drawing" column'),
    "notes.txt": ("hello", "not a known kind"),
    "cut.png": (b"\x89PNG\r\n\x1a\n", "damaged"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_gets_one_message_with_its_name_and_the_cause(name, cli):
    content, cause = BAD[name]
    Path(name).write_bytes(as_bytes(content))
    (message,) = cli.error("predict", name).splitlines()
    assert name in message and any(part in message for part in cause.split("|"))


def test_a_bad_record_is_named_and_counted_while_the_rest_go_on(cli):
    Path("sun.ndjson").write_text(f'{{"drawing": {CELL}}}\n\nnonsense\n{{"drawing": {CELL}}}\n')
    predicted, evaluated = (cli.attempt(command, "sun.ndjson", "--json") for command in ("predict", "evaluate"))
    assert len(predicted.stdout.splitlines()) == 2 and predicted.exit_code and "sun.ndjson:3" in predicted.stderr
    assert json.loads(evaluated.stdout)["bad_record_count"] == 1 and "sun.ndjson:3" in evaluated.stderr


def test_a_limit_stops_reading_early():
    Path("a.ndjson").write_text(f"{LINE}\nnonsense\n")
    Path("b.bin").write_bytes(binary_record(HOUSE) + b"cut")
    assert len(list(sx.read("a.ndjson", 1))) == len(list(sx.read("b.bin", 1))) == 1


def test_spellings_of_a_label_mean_one_class():
    Path("data/Cell Phone").mkdir(parents=True)
    Path("data/Cell Phone/1.json").write_text(CELL)
    write_ndjson("data/full_simplified_cell phone.ndjson", [{"drawing": HOUSE}])
    write_ndjson("data/mixed.ndjson", [{"drawing": HOUSE, "word": "cell_phone"}])
    assert sx.read_set("data").class_numbers(["sun", "cell phone"]).tolist() == [1, 1, 1]


def test_real_sketch_rnn_archive_and_its_splits(real_data, cli):
    (facts,) = cli.json("data", "info", real_data / "formats/sketch-rnn/aaron_sheep.npz")
    assert [part["count"] for part in facts["splits"].values()] == [7400, 300, 300]


def test_data_info_finds_raw_drawings_among_their_simplified_copies(real_data):
    for split, kind in {"train": "raw", "test": "simplified"}.items():
        Path("data", split).mkdir(parents=True)
        for path in (real_data / f"formats/quickdraw-{kind}").iterdir():
            Path("data", split, path.name).write_bytes(path.read_bytes())
    assert 240 <= sx.data_info("data").copies.shared["train", "test"] <= 246


@pytest.mark.parametrize("exact_only", [False, True])
def test_data_info_finds_duplicates_across_splits(exact_only, cli, monkeypatch):
    monkeypatch.setattr("sketchexplain.data.info._MOST_BINARY_SEARCHED", 0 if exact_only else 100)
    for split, drawings in {"train": [HOUSE, HOUSE[:2]], "test": [HOUSE, HOUSE[:1]]}.items():
        Path("data", split).mkdir(parents=True)
        Path("data", split, "house.bin").write_bytes(b"".join(map(binary_record, drawings)))
    (facts,) = cli.json("data", "info", "data", "--out", "out")
    assert list(facts["duplicates_across_splits"].values()) == [1] and facts["splits"]["train"]["strokes"]["max"] == 3
    assert Path("out/contact-sheet.png").exists() and facts["exact_copies_only"] == exact_only
