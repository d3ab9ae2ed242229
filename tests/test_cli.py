import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import HOUSE, write_ndjson
from PIL import Image

import sketchexplain as sx
from sketchexplain.common.files import BUNDLED
from sketchexplain.registry import installed

KEYS = {
    "confidence start final": "sli counterfactual shape-inversion",
    "stroke_scores": "stroke-shapley stroke-gradients",
    "attention stroke_scores": "attention",
    "heatmap": "grad-cam grad-cam++ xgrad-cam ablation-cam eigengrad-cam layer-cam fullgrad patch-heatmap hi",
}


@pytest.mark.parametrize(("keys", "method"), [(keys, name) for keys, names in KEYS.items() for name in names.split()])
def test_each_method_runs_on_the_examples_with_a_bundled_model(keys, method, cli):
    row = cli.json("explain", "--method", method, "--limit", 1)[0]
    assert (row["method"], row["label"]) == (method, "sun") and (row["target"] == "sun") != (method == "counterfactual")
    assert all(row[key] for key in keys.split()) and not list(Path().iterdir())


def test_results_are_whole_and_never_overwritten(cli):
    arguments = ("explain", "--method", "sli", "--method", "grad-cam", "--limit", 1, "--steps", 9, "--out", "out")
    row, _ = cli.json(*arguments)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    cli(*arguments, "--seed", 1)
    assert all(path.read_bytes() == data for path, data in before.items()) and Path("out/run-001/index.html").exists()
    assert Image.open("out/0001-sun-sli-animation.gif").n_frames == 10
    loaded = json.loads(json.dumps(sx.load_explanation("out/0001-sun-sli.npz").summary()))
    assert loaded | {"files": row["files"]} == row and len(row["confidence"]) == 10 and row["loss"] == "layout"


def test_results_come_in_input_order_and_labels_stay_text(cli):
    labels = ["../../up", "\x1b[2J", "$x^$", "</script>"]
    write_ndjson("in.ndjson", [{"word": label, "drawing": HOUSE[: 3 - i % 3]} for i, label in enumerate(labels)])
    assert [row["label"] for row in cli.json("explain", "in.ndjson", "--method", "attention", "--out", "a/b")] == labels
    assert {path.parent for path in Path().rglob("*.png")} == {Path("a/b")}
    assert "\x1b" not in cli("predict", "in.ndjson")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("explain --method sly", "nearest names are: sli"),
        ("explain --method sli --target aple", "nearest names are: apple"),
        ("explain missing.bin --method sli", "missing.bin: no such file"),
        ("explain --method sli --steps 0", "--steps must be at least 1"),
        ("explain --method sli --stride 2", "--stride is not an option of sli"),
        ("explain --method grad-cam --layer nope", "unknown layer"),
        ("explain --method grad-cam --model quickdraw30", "Methods that suit this model"),
        ("predict --model quickdraw3", "nearest names are: quickdraw30"),
        ("predict --model .", "not a model folder"),
    ],
)
def test_a_mistake_gets_one_message(arguments, message, cli):
    (line,) = cli.error(*arguments.split()).splitlines()
    assert message in line and not list(Path().iterdir())


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("model.safetensors", lambda data: data[:9999], "damaged weights"),
        ("config.json", lambda data: data[:50], "not valid JSON"),
        ("config.json", lambda data: data.replace(b'"width": 128', b'"width": 64'), "do not fit"),
        ("config.json", lambda data: data.replace(b'"format_version": ', b'"format_version": 9'), "newer"),
    ],
)
def test_a_damaged_model_gets_one_message(name, damage, message, cli):
    path = shutil.copytree(BUNDLED / "quickdraw30", Path("m")) / name
    path.write_bytes(damage(path.read_bytes()))
    (line,) = cli.error("predict", "--model", "m").splitlines()
    assert message in line and "m/" in line


def test_a_hub_id_is_fetched_without_code(monkeypatch):
    def download(repository, allow_patterns):
        assert repository == "someone/model" and not any("*" in name or ".py" in name for name in allow_patterns)
        return BUNDLED / "quickdraw30"

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert sx.predict(None, "someone/model")[0].prediction == "sun"


def test_help_imports_no_heavy_library():
    script = "import sys; from sketchexplain_cli.main import main, COMMANDS\n"
    script += "for name in [[], *([c] for c in COMMANDS)]: main([*name, '--help'], standalone_mode=False)\n"
    script += "assert not {'torch', 'matplotlib', 'scipy', 'fastapi'} & set(sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "--restarts" in output


def test_plugins_lists_every_kind(cli):
    listing = cli("plugins")
    assert all(name in listing for name in ("grad-cam++", "bagnet33", "svg", "readability", "quickdraw30-plain"))
    assert not installed().problems


def test_evaluate_draws_the_gallery_of_mistakes(cli):
    sun, bicycle = (sketch.to_drawing() for sketch in sx.examples()[:2])
    pairs = [("sun", sun), ("bicycle", bicycle), ("sun", bicycle), ("unicorn", sun)]
    write_ndjson("in.ndjson", [{"word": word, "drawing": drawing} for word, drawing in pairs])
    (figures,) = cli.json("evaluate", "in.ndjson", "--model", "quickdraw30-cnn", "--out", "out")
    assert (figures["count"], figures["unknown_label_count"]) == (3, 1) and figures["per_class"]["sun"][
        "accuracy"
    ] == 0.5
    assert np.ptp(Image.open("out/mistakes.png")) > 0


def test_a_notebook_shows_the_pictures():
    page = sx.explain(None, limit=1, steps=2)[0]._repr_html_()
    assert "data:image/gif;base64" in page and "data:image/png;base64" in page
