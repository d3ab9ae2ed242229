"""One bad record costs only itself, and any good one can be asked for by name."""

import gzip
import json
import struct
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import HOUSE, binary_record, same_drawing

import sketchexplain as sx

LINE = json.dumps({"word": "house", "drawing": HOUSE})
ROW = f'US,"{json.dumps(HOUSE)}",house\n'
HEADER = "country,drawing,word\n"


def read(name, content):
    """The numbers of the records that are read, and the errors."""
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    errors = []
    sketches = list(sx.read(name, on_bad=errors.append))
    assert all(same_drawing(sketch, sx.Sketch.from_drawing(HOUSE)) for sketch in sketches)
    return [int(sketch.source.rpartition(":")[2]) for sketch in sketches], list(map(str, errors))


def dots(count):
    return struct.pack("<Q2sbIH", 0, b"US", 1, 0, count) + b"\x01\x00\x05\x07" * count


TINY = '{"drawing": [[[0, 1e-320, 2e-320], [0, 2e-320, 0]]]}'
DAMAGED = {
    "cut.bin": (binary_record(HOUSE) * 2 + binary_record(HOUSE)[:-3], [1, 2], {3: "cut short"}),
    "many.bin": (dots(5001) + binary_record(HOUSE) + dots(0), [2], {1: "5,000 strokes", 3: "no strokes"}),
    "latin.ndjson": (f"{LINE}\n{LINE.replace('house', 'é')}\n{LINE}".encode("latin-1"), [1, 3], {2: "UTF-8"}),
    "tiny.ndjson": (f"{TINY}\n{LINE}", [2], {1: "too small"}),
    "first-cut.json": (f"{LINE[:30]}\n{LINE}\n", [2], {1: "cut short"}),
    "listed.ndjson": (f"[\n{LINE},\n{LINE}\n]", [1, 2], {}),
    "cut-list.json": (f"[{LINE},\n{LINE},\n{LINE[:40]}", [1, 2], {3: "cut short"}),
    "bad-entry.json": (f'[{LINE}, {{"word": "]", "drawing": [1 2]}}, null, {LINE}]', [1, 4], {2: "JSON", 3: "drawing"}),
    "cut.csv": (HEADER + ROW + ROW[:20] + "\n" + ROW + ROW[:20], [2, 4], {3: "cut short", 5: "cut short"}),
    "two-cuts.csv": (HEADER + (ROW[:20] + "\n") * 2 + ROW, [4], {2: "cut short", 3: "cut short"}),
    "line-breaks.csv": (HEADER + ROW.replace("US", '"a\nb"').replace("], ", "],\n", 2) + ROW, [2, 6], {}),
    "latin.csv": ((HEADER + ROW.replace("US", "é") + ROW).encode("latin-1"), [3], {2: "UTF-8"}),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_bad_record_is_named_and_the_others_are_read(name):
    content, good, causes = DAMAGED[name]
    numbers, errors = read(name, content)
    assert numbers == good and len(errors) == len(causes)
    for error, (number, cause) in zip(errors, causes.items(), strict=True):
        assert error.startswith(f"{name}:{number}: ") and cause in error


@pytest.mark.parametrize(
    ("name", "record"), [("a.ndjson.gz", f"{LINE}\n".encode()), ("a.bin.gz", binary_record(HOUSE))]
)
def test_a_cut_gzip_file_keeps_the_records_before_the_cut(name, record):
    stored = gzip.compress(record * 10, compresslevel=0)
    numbers, (error,) = read(name, stored[: -len(record)])
    assert numbers == list(range(1, 10)) and "truncated" in error


@pytest.mark.parametrize(
    ("name", "form"),
    [("a.ndjson", f'{{"drawing": %s}}\n{LINE}'), ("a.csv", f'drawing\n"%s"\n"{HOUSE}"'), ("a.json", "%s")],
    ids=["ndjson", "csv", "json"],
)
def test_an_oversized_drawing_is_refused_before_it_is_built(name, form):
    content = form % f"[{'[[0],[0]],' * 300_000}[[0],[0]]]"
    tracemalloc.start()
    numbers, (error,) = read(name, content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(numbers) == (name != "a.json") and "limit" in error and peak < 6 * len(content)


def test_pickled_arrays_are_read_as_numpy_reads_them_and_damage_is_an_error():
    rows = np.array([[0, 0, 0], [300, 0, 0], [0, 200, 1]])
    kinds = [rows.astype(">i2"), np.asfortranarray(rows, np.float32), rows.tolist(), rows[:2]]
    np.savez("a.npz", ragged=np.array(kinds, object), even=np.array([rows], object))
    expected = [
        sx.Sketch.from_offsets(each) for member in np.load("a.npz", allow_pickle=True).values() for each in member
    ]
    assert all(same_drawing(*pair) for pair in zip(sx.read("a.npz"), expected, strict=True))
    with zipfile.ZipFile("a.npz") as sound, zipfile.ZipFile("b.npz", "w") as damaged:
        damaged.writestr("ragged.npy", sound.read("ragged.npy").replace(b"K\x04\x85", b"K\xff\x85"))  # its length
    with pytest.raises(sx.BadSketch, match="damaged"):
        sx.read_set("b.npz")


def test_a_long_entry_of_a_json_list_is_read():
    padded = json.dumps({"note": "]" * 20_000, "drawing": HOUSE}, indent=1)
    assert read("a.json", f" [{padded} , {padded}]\n") == ([1, 2], [])


def test_a_null_or_blank_word_does_not_hide_the_label():
    records = [{"word": None, "label": "sun"}, {"word": " ", "label": 0}, {"word": float("nan")}, {"word": "\ud800"}]
    Path("car.json").write_text(json.dumps([record | {"drawing": HOUSE} for record in records]))
    assert [sketch.label for sketch in sx.read("car.json")] == ["sun", "0", None, "\\ud800"]


POINTS = [[{"x": x, "y": y, "time": 5} for x, y in zip(*stroke, strict=True)] for stroke in HOUSE]
PEN_APPS = [
    POINTS,
    [{"penColor": "black", "points": stroke} for stroke in POINTS],
    {"strokes": POINTS},
    {"lines": [{"points": [[point["x"], point["y"], 0.5] for point in stroke]} for stroke in POINTS]},
    [{"drawing": POINTS}],
    [POINTS],
    [{"X": xs, "Y": ys} for xs, ys in HOUSE],
]


@pytest.mark.parametrize("document", PEN_APPS)
def test_strokes_of_x_and_y_points(document):
    Path("a.json").write_text(json.dumps(document, indent=1))
    (sketch,) = sx.read("a.json")
    assert same_drawing(sketch, sx.Sketch.from_drawing(HOUSE))


def test_short_rows_that_could_be_points_or_xs_and_ys_are_not_guessed(caplog):
    with pytest.raises(sx.BadSketch, match="ambiguous"):
        sx.Sketch.from_drawing([[[0, 0], [100, 0], [50, 80]]])
    assert len(sx.Sketch.from_drawing([[[0, 0], [50, 80], [100, 0]]]).points) == 3  # times cannot run backwards
    Path("a.json").write_text("[[[0, 0], [0, 100]]]")
    (line,) = sx.read("a.json")
    assert line.points[:, 0].tolist() == [0, 0] and "read as [xs, ys]" in caplog.text


def test_parts_stay_with_their_strokes():
    record = {"drawing": [HOUSE[0], [[], []], *HOUSE[1:]], "parts": ["wall", "nothing", "roof", "door"]}
    Path("a.ndjson").write_text(f"{LINE}\n{json.dumps(record)}")
    Path("a.csv").write_text(f"drawing;parts\n{json.dumps(record['drawing'])};{json.dumps(record['parts'])}\n")
    plain, named, from_table = sx.SketchSet.joined([sx.read_set("a.ndjson"), sx.read_set("a.csv")])
    assert plain.parts is None and named.parts == from_table.parts == ("wall", "roof", "door")
    assert named.keeping(np.array([True, False, True])).parts == ("wall", "door")


def bitmaps(count):
    """Squares, of which each is lower than the last."""
    pictures = np.zeros((count, 28, 28), np.uint8)
    for number, picture in enumerate(pictures):
        picture[2 : 26 - number % 12, 2:26] = 255
        picture[4 : 24 - number % 12, 4:24] = 0
    return pictures


def test_every_source_that_we_print_is_an_input(cli):
    rng = np.random.default_rng(0)
    drawings = [[rng.integers(0, 255, (2, 5)).tolist()] for _ in range(3)]
    rows = np.dstack([rng.integers(-9, 9, (3, 5, 2)), np.zeros((3, 5))])
    Path("d").mkdir()
    Path("d/a.bin").write_bytes(b"".join(map(binary_record, drawings)))
    Path("d/b.ndjson").write_text("\n\n".join(json.dumps({"drawing": each}) for each in drawings))
    Path("d/c.csv").write_text("drawing\n" + "".join(f'"{each}"\n' for each in drawings))
    Path("d/d.json").write_text(json.dumps(drawings))
    Path("d/e.json").write_text(json.dumps(drawings[0]))
    np.savez("d/f.npz", train=rows[:2], test=rows[2:])
    np.save("d/g.npy", bitmaps(3))
    sketches = [*sx.read("d"), sx.examples()[1]]
    assert len(sketches) == 20
    for sketch, again in zip(sketches, sx.read([sketch.source for sketch in sketches]), strict=True):
        assert (again.source, again.label) == (sketch.source, sketch.label) and same_drawing(again, sketch)
    assert [row["source"] for row in cli.json("predict", "d/f.npz:test:1", "d/a.bin:2")] == [
        sketches[15].source,
        sketches[1].source,
    ]
    assert "no such record; the last is" in cli.error("predict", "d/a.bin:4")


def test_a_record_is_found_past_a_bad_one_and_a_bad_one_gives_its_cause():
    Path("a.ndjson").write_text(f"nonsense\n{LINE}\n")
    assert sx.predict("a.ndjson:2")[0].sketch.source == "a.ndjson:2"
    with pytest.raises(sx.BadSketch, match=r"a\.ndjson:1: not valid JSON"):
        sx.read_set("a.ndjson:1")


def test_bitmaps_of_any_shape_type_and_packing_are_read_alike():
    pictures = bitmaps(130)
    np.save("full_numpy_bitmap_square.npy", pictures.reshape(-1, 784))
    np.save("floats.npy", np.asfortranarray(pictures[..., None] / 255))
    Path("packed.npy.gz").write_bytes(gzip.compress(Path("full_numpy_bitmap_square.npy").read_bytes()))
    plain, *others = map(sx.read_set, ["full_numpy_bitmap_square.npy", "floats.npy", "packed.npy.gz"])
    assert plain.label_counts() == {"square": 130} and plain.records["from_image"].all()
    assert all(np.array_equal(other.points, plain.points) for other in others)
    assert np.ptp(plain[129].points[:, 1]) / 1.48 == pytest.approx((22 - 129 % 12) / 22, abs=0.05)


def test_bitmaps_can_be_trained_on_and_evaluated(cli):
    Path("d").mkdir()
    np.save("d/wide.npy", bitmaps(12))
    np.save("d/tall.npy", bitmaps(12)[1:].transpose(0, 2, 1))
    assert sx.data_layout("d").is_bitmaps
    cli("train", "d", "--arch", "cnn-small", "--image-size", 32, "--max-steps", 1, "--per-class", 8, "--out", "m")
    (result,) = cli.json("evaluate", "d", "--model", "m")
    assert sx.load_model("m").classes == ("tall", "wide") and result["count"] + result["left_out"] == 23


def test_blank_and_cut_bitmaps_and_other_arrays_are_named():
    pictures = bitmaps(4)
    pictures[1] = 0
    np.save("a.npy", pictures)
    Path("a.npy").write_bytes(Path("a.npy").read_bytes()[:-5])
    np.save("labels.npy", np.arange(10))
    errors = []
    assert [sketch.source for sketch in sx.read(".", on_bad=errors.append)] == ["a.npy:1", "a.npy:3"]
    blank, cut, other = map(str, errors)
    assert "a.npy:2" in blank and "a.npy:4: cut short" in cut and "not square bitmaps" in other


def test_real_bitmaps_and_parts(real_data, cli):
    results = cli.json("predict", real_data / "formats/numpy-bitmap/full_numpy_bitmap_apple.npy", "--limit", 40)
    assert len(results) == 40 and sum(row["prediction"] == row["label"] == "apple" for row in results) >= 34
    assert all(len(sketch.parts) == sketch.stroke_count for sketch in sx.read(real_data / "parts/pig.ndjson.gz", 200))
