"""No figure rests on a sketch that the model has seen, or on a copy of one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import CLASSES, HOUSE, ROOT, random_sketches, small_model, write_ndjson, write_shapes
from PIL import Image

import sketchexplain as sx
from sketchexplain.common.errors import refuse
from sketchexplain.metrics.judge import judge_for
from sketchexplain.sketches.copies import copies_in, copy_groups
from sketchexplain.training.reading import read_splits
from sketchexplain.training.splits import divided

QUICK = {"width": 8, "depth": 1, "heads": 2, "batch_size": 8, "max_steps": 1, "quiet": True}
OLDER = ROOT / "tests/older-run"


def train(data, out, **options):
    return sx.train(data, "sketchxainet-small", out, **QUICK | options)


def sources(sketches):
    return {sketch.source for sketch in sketches}


@pytest.fixture(scope="module")
def trained(shapes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "m"
    train(shapes, folder)
    return folder


def test_a_drawing_at_another_scale_and_rounded_is_a_copy_and_another_drawing_is_not():
    sketches, others = (sx.SketchSet.of(random_sketches([2, 3, 4, 9] * 50, seed)) for seed in (0, 1))
    rounded = [sx.Sketch.from_strokes([(stroke * 400 + 70).round() for stroke in each.strokes]) for each in sketches]
    assert copies_in(sx.SketchSet.of(rounded), sketches).all()
    assert not copies_in(others, sketches).any()


def test_lines_that_different_people_draw_alike_are_not_copies():
    def lines(scale):
        return [sx.Sketch.from_strokes([scale * np.array([[0, 0], [255, rise]])]) for rise in range(20)]

    groups = copy_groups(sx.SketchSet.of(lines(1) + lines(3.3)))
    assert len(set(groups)) == 20 and (groups[:20] == groups[20:]).all()


def test_a_resized_picture_is_a_copy():
    from PIL import Image

    def pictures(size):
        ink = sx.render([sx.Sketch.from_drawing(HOUSE), *sx.examples()[:2]], 256)[:, 0].numpy()
        images = [Image.fromarray((255 - 255 * each).astype(np.uint8)).resize((size, size)) for each in ink]
        return sx.SketchSet.of(map(sx.sketch_from_image, images))

    assert copies_in(pictures(384), pictures(256)[:2]).tolist() == [True, True, False]


def test_raw_drawings_are_copies_of_their_simplified_twins_and_of_no_others(real_data):
    raw, simplified = (sx.read_set(real_data / f"formats/quickdraw-{kind}") for kind in ("raw", "simplified"))
    groups = copy_groups(sx.SketchSet.joined([raw, simplified])).reshape(2, -1)
    assert (groups[0] == groups[1]).sum() >= 244 and len(set(groups[0])) == 246


def test_the_bundled_models_know_their_data(real_data):
    train, valid, test = (
        sx.read_set(real_data / "quickdraw" / split, ["cat", "circle", "sun"], 40)
        for split in ("train", "valid", "test")
    )
    for name in sx.bundled_models():
        seen = sx.load_model(name).seen
        of_its_classes = train.class_numbers(["sun"]) == 0 if name.endswith(("cnn", "bagnet")) else slice(None)
        assert seen.holds(train, learnt_only=True)[of_its_classes].all() and seen.holds(valid)[of_its_classes].all()
        assert not seen.holds(valid, learnt_only=True).any() and not seen.holds(test).any()


def test_a_record_is_small_and_loses_no_key():
    learnt, validated = np.random.default_rng(0).integers(2**44, size=(2, 50_000), dtype=np.uint64)
    joined = sx.Seen.of_keys(learnt[:30_000], validated) | sx.Seen.of_keys(learnt[20_000:], learnt[:5])
    assert joined == sx.Seen.of_keys(learnt, validated) and len(joined.packed) < 4.2 * joined.count


def test_any_part_of_the_training_folder_is_measured_on_its_test_sketches_only(trained, shapes, cli):
    whole, part = (sx.evaluate(data, trained) for data in (shapes, shapes / "sun.ndjson"))
    assert (part.count, part.left_out) == (4, 37) and sources(part.sketches) < sources(whole.sketches)

    kept = cli.attempt("evaluate", shapes, "--model", trained, "--include-seen", "--json")
    figures = json.loads(kept.stdout)
    assert (figures["count"], figures["left_out"], figures["trained_on"]) == (123, 0, True)
    assert "too good" in kept.stderr

    learnt = [sketch for sketch in sx.read_set(shapes) if sketch.source not in sources(whole.sketches)]
    write_ndjson("other.ndjson", [{"word": each.label, "drawing": each.to_drawing()} for each in learnt])
    assert "--include-seen" in cli.error("evaluate", "other.ndjson", "--model", trained)


def test_a_wrapped_model_can_be_told_what_it_learnt_from(shapes):
    model, sketches = sx.wrap_raster(small_model("wrapped-cnn").network, CLASSES, 32), sx.read_set(shapes)
    model.seen = sx.Seen.of(sketches[::2])
    assert sources(sx.evaluate(sketches, model).sketches) == sources(sketches[1::2])


@pytest.mark.parametrize("start", ["", "model.safetensors"])
def test_a_continued_model_is_tested_on_nothing_that_its_start_saw(start, trained, shapes):
    continued = train(shapes, "m", init=str(trained / start), seed=5)
    figures = continued.info.training
    assert (figures["valid_count"], figures["test_count"]) == (12, 12)
    assert sources(sx.evaluate(shapes, continued).sketches) == sources(sx.evaluate(shapes, trained).sketches)


def test_with_nothing_unseen_a_model_trains_and_claims_no_accuracy(shapes, cli):
    start = sx.build_model("cnn-small", CLASSES, {"width": 4, "image_size": 16})
    start.seen = sx.Seen.of(sx.read_set(shapes))
    sx.save_model(start, "start")
    said = cli("train", shapes, "--arch", "cnn-small", "--init", "start", "--epochs", 2, "--out", "m")
    assert "last epoch 2" in said and "%" not in said


def test_a_teachers_sketches_are_left_out_and_it_never_judges_under_any_name(shapes):
    teacher = sx.train(shapes, "cnn-small", "teach", width=4, image_size=16, max_steps=1, quiet=True)
    Path("more").mkdir()
    for file in write_shapes(Path("more"), 51).iterdir():
        file.write_text("".join(file.read_text().splitlines(keepends=True)[41:]))
    train("more", "pupil", teacher="teach")
    heir = train("more", "heir", init="pupil")
    assert sx.evaluate(shapes, heir).left_out >= 111
    sx.save_model(teacher, "renamed", half=True)
    for name in ("teach/", "renamed"):
        with pytest.raises(sx.SketchExplainError, match="its teacher"):
            judge_for(heir, name)
    assert judge_for(heir, small_model("cnn")) is small_model("cnn")
    with pytest.raises(sx.SketchExplainError, match="its teacher"):
        judge_for(sx.load_model(), "quickdraw30-bagnet")


def test_no_drawing_or_copy_of_it_is_in_two_splits(shapes):
    for file in shapes.iterdir():
        drawings = [json.loads(line)["drawing"] for line in file.read_text().splitlines()]
        larger = [[(np.array(stroke) * 1000).round().tolist() for stroke in drawing] for drawing in drawings]
        write_ndjson(file.name, [{"drawing": drawing} for drawing in drawings + larger])

    def originals(split):
        return {(each.label, (int(each.source.rpartition(":")[2]) - 1) % 41) for each in split.sketches}

    given = read_splits(Path(), None, None, refuse)
    for run in [*divided(given, sx.Seen(), 0, None), *divided(given, sx.Seen(), 0, 3)]:
        parts = [originals(split) for split in (run.train, run.valid, run.test)]
        assert sum(map(len, parts)) == len(set.union(*parts)) == 123 and all(parts)


def test_a_picture_stays_with_the_drawing_of_its_name():
    for number, sketch in enumerate(random_sketches([3] * 16, 0)):
        path = Path("data", CLASSES[number % 2], str(number // 2))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".json").write_text(json.dumps(sketch.to_drawing()))
        Image.fromarray(np.uint8(255 - 255 * sx.render([sketch], 96)[0, 0].numpy())).save(path.with_suffix(".png"))
    model = train("data", "m")
    tested = [Path(source) for source in sources(sx.held_out("data", [model]).sketches)]
    assert len(tested) == 4 and len({path.with_suffix("") for path in tested}) == 2


def test_given_splits_lose_their_overlap_and_their_unknown_classes(shapes, caplog):
    for split, part in {"train": slice(20), "valid": slice(18, 30), "test": slice(27, 41)}.items():
        Path("d", split).mkdir(parents=True)
        for file in shapes.iterdir():
            Path("d", split, file.name).write_text("".join(file.read_text().splitlines(keepends=True)[part]))
    write_ndjson("d/test/house.ndjson", [{"drawing": HOUSE}])
    figures = train("d", "m").info.training
    assert [figures[key] for key in ("train_count", "valid_count", "test_count", "left_out")] == [60, 30, 33, 15]
    assert "training lacks: 'house'" in caplog.text
    assert sx.evaluate("d", "m").left_out == 9


def test_a_folder_of_release_0_3_is_measured_on_the_test_split_that_it_had():
    """That release trained `model` on `data`, and `test.json` lists its test split."""
    data, expected = OLDER / "data", json.loads((OLDER / "test.json").read_text())
    result = sx.evaluate(data, OLDER / "model")
    assert sorted(Path(source).name for source in sources(result.sketches)) == expected
    with pytest.raises(sx.SketchExplainError, match="no sketch is left"):
        sx.evaluate(data / "sun.ndjson", OLDER / "model")
    assert sx.evaluate(sx.examples(), OLDER / "model").left_out == 0

    heir = train(data, "m", init=str(OLDER / "model"), seed=5)
    assert sources(sx.evaluate(data, heir).sketches) <= sources(result.sketches)


def test_an_older_folder_says_that_it_cannot_recognise_all_it_saw():
    model = sx.load_model(OLDER / "model")
    others = [sx.Sketch.from_drawing(HOUSE, model.classes[0])]
    assert "recorded only three" in sx.held_out(others, [model]).notes()[0]


def test_a_lost_record_stops_measurements_only(trained, shapes):
    shutil.copytree(trained, "m")
    Path("m/seen.bin").write_bytes(Path("m/seen.bin").read_bytes()[:100])
    assert sx.predict(model="m") and sx.evaluate(shapes, "m", include_seen=True).count == 123
    with pytest.raises(sx.SketchExplainError, match=r"seen\.bin: the record"):
        sx.evaluate(shapes, "m")


def test_a_record_of_format_3_still_holds_its_sketches():
    folder = ROOT / "tests/saved/version-3"
    learnt, validated, unseen = (sx.read_set(folder / f"{name}.ndjson") for name in ("learnt", "validated", "unseen"))
    seen = sx.load_model(folder / "small").seen
    assert seen.holds(learnt, learnt_only=True).all() and seen.holds(validated).all()
    assert not seen.holds(validated, learnt_only=True).any() and not seen.holds(unseen).any()
