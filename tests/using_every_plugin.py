"""Uses the plugins of docs/plugins/ as their author would. test_plugins.py runs it where they are installed."""

import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from fastapi.testclient import TestClient
from helpers import HOUSE, write_ndjson, write_shapes

import sketchexplain as sx
from sketchexplain import testing
from sketchexplain_cli.main import main
from sketchexplain_cli.web.app import create_app


def run(line):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == 0 and "Warning: plugin" not in result.stderr, result.output
    return result.stdout


def rows(line):
    return [json.loads(row) for row in run(f"{line} --json").splitlines()]


def listing():
    names = "nudges top-drop by-strokes first-stroke two-layers linear pen lab-shapes"
    offered = {line.split()[0] for line in run("plugins").splitlines() if " stranger:" in line}
    assert offered >= set(names.split())


def reader():
    Path("two.pen").write_text("house: 0,4 0,9 9,9 9,4; 0,4 5,0 9,4\ntable: 0,0 9,0; 1,0 1,5; 8,0 8,5\n")
    testing.check_reader("pen", "two.pen")
    assert [row["label"] for row in rows("predict two.pen:2")] == ["table"]


def data_source():
    Path("mirror").mkdir()
    write_ndjson("mirror/circle.ndjson", [{"drawing": HOUSE[:count]} for count in (1, 2, 3)])
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="mirror"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    testing.check_data_source("lab-shapes", url, classes=["circle"])
    run(f"data download lab-shapes --classes circle --per-class 2 --url {url}")
    assert len(sx.read_set("lab-shapes")) == 2


def part():
    testing.check_explainer("nudges")
    (row,) = rows("explain example:car --method nudges --out nudged")
    result = sx.load_explanation(Path("nudged", row["files"][-1]))
    testing.check_part(result.parts[0], result.sketch)
    np.testing.assert_allclose(sx.stroke_scores_of(result), row["nudges"]["gains"], atol=1e-6)
    run("figure nudged --out nudged.svg")


def metric():
    testing.check_metric("top-drop", "nudges")
    own, *_ = rows("score examples.ndjson --method nudges --metric top-drop --dropped 99")
    model = sx.load_model()
    targets = sx.SketchSet.of(sx.examples()).class_numbers(model.classes)
    blank = sx.all_probabilities(model, [sx.examples()[0].keeping(np.zeros(9))])[0]
    falls = sx.all_probabilities(model, sx.examples())[np.arange(6), targets] - blank[targets]
    assert abs(own["value"] - falls.mean()) < 1e-3


def analysis():
    testing.check_analysis("by-strokes")
    assert [(row["strokes"], row["accuracy"]) for row in rows("analyze by-strokes examples.ndjson --most 1")] == [
        (1, 1)
    ]


def audit_check():
    testing.check_audit_check("first-stroke")
    found = rows("audit shapes --model mine --check first-stroke --enough 0 --include-seen")
    assert {row["check"] for row in found} == {"first-stroke"}


def architectures():
    testing.check_architecture("two-layers", width=2)
    testing.check_architecture("reader", width=4)
    run("train shapes --arch two-layers --width 8 --out mine --epochs 8 --batch-size 16 --learning-rate 0.01")
    assert rows("evaluate shapes --model mine")[0]["accuracy"] > 0.9


def checkpoint_format():
    with Path("mine.linear").open("wb") as file:
        np.savez(file, classes=["no", "yes"], weight=np.zeros((2, 784), "f4"), bias=np.array([0, 3], "f4"))
    testing.check_checkpoint_format("linear", "mine.linear")
    assert rows("predict example:sun --model mine.linear")[0]["prediction"] == "yes"


def page():
    """A stranger's file, method, part, architecture and checkpoint format, all in one request each."""
    client = TestClient(create_app(["mine", "mine.linear"]), base_url="http://localhost")
    opened = client.post("/api/read", params={"name": "two.pen"}, content=Path("two.pen").read_bytes()).json()
    request = {"drawing": opened["drawings"][0], "method": "nudges", "models": ["mine", "mine.linear"]}
    views = client.post("/api/explain", json=request).json()
    assert [view["model"] for view in views] == request["models"], views
    assert all(view["parts"][0]["figures"][0]["image"].startswith("data:image/png") for view in views)


if __name__ == "__main__":
    write_ndjson("examples.ndjson", [{"word": each.label, "drawing": each.to_drawing()} for each in sx.examples()])
    Path("shapes").mkdir()
    write_shapes(Path("shapes"), 41)
    for step in (listing, reader, data_source, part, metric, analysis, architectures, audit_check, checkpoint_format):
        step()
    page()
