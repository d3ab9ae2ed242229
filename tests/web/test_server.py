"""The server's limits and duties, without a browser."""

import mimetypes
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient

import sketchexplain as sx
from sketchexplain.common.files import BUNDLED
from sketchexplain_cli.web import patience
from sketchexplain_cli.web.app import create_app
from sketchexplain_cli.web.drawings import Drawing, offered

CROSS = {"drawing": {"strokes": [{"points": [0, 0, 500, 500]}, {"points": [0, 500, 500, 0]}]}}


@pytest.fixture
def client(app):
    return TestClient(app, base_url="http://localhost")


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 200), ({"Origin": "http://localhost"}, 200), ({"Origin": "null"}, 403), ({"Host": "other.invalid"}, 403)],
)
def test_other_origins_and_hosts_are_refused(client, headers, status):
    response = client.post("/api/predict", json=CROSS, headers=headers)
    assert response.status_code == status and "default-src 'self'" in response.headers["content-security-policy"]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"models": [str(BUNDLED / "quickdraw30")]}, "unknown model"),
        ({"method": "shape-inversion", "options": {"primitives": "a.json"}}, "not an option"),
        ({"options": {"steps": 10**9}}, "“steps” must be at most"),
        ({"seed": -1}, "“seed” must be at least 0"),
        ({"against": "sun"}, "“against”"),
        ({"drawing": {"strokes": [{"points": [0, 0]}] * 5001}}, "limit of 5,000 strokes"),
        ({"drawing": {"strokes": [{"points": [0, 0, 1]}]}}, "pairs of numbers"),
        ({"drawing": {"dots": [0, 1e9]}}, "lie on the canvas"),
        ({"drawing": {}}, "no strokes"),
        ({"drawing": 3}, "cannot use this request"),
    ],
)
def test_a_request_names_no_path_and_stays_within_limits(client, request_, message):
    response = client.post("/api/explain", json=CROSS | {"method": "sli"} | request_)
    assert response.status_code == 400
    assert message in response.json()["error"] and "--" not in response.json()["error"]


def test_size_and_work_are_capped(client, monkeypatch):
    assert client.post("/api/read?name=a.json", content=b" " * (17 << 20)).status_code == 413
    monkeypatch.setattr(patience, "MAX_SECONDS", 0.1)
    long = CROSS | {"method": "sli", "options": {"steps": 10_000}}
    assert "page's limit" in client.post("/api/explain", json=long).json()["error"]
    monkeypatch.setattr(patience, "MAX_SECONDS", 30)
    assert client.post("/api/predict", json=CROSS).json()[0]["top"]


@pytest.mark.parametrize("name", ["../up.json", "a:3", "..", "x" * 300 + ".json", "猫 <b>.json", "-"])
def test_an_uploads_name_is_only_text(client, name):
    answer = client.post("/api/read", params={"name": name}, content=b"[[[0, 9], [0, 9]]]").json()
    named = answer["drawings"][0]["source"] if name.endswith(".json") else answer["error"]
    assert named.startswith(name) and not list(Path().iterdir())


def test_scripts_have_their_type_whatever_the_system_says(client, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("a.js")[0] == "text/plain"
    assert client.get("/live/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/nothing.js").status_code == 404


def test_the_page_offers_what_the_core_does(client):
    setup = client.get("/api/setup").json()
    assert [tuple(bytes.fromhex(colour[1:])) for colour in setup["stroke_colours"]] == list(sx.STROKE_COLOURS)
    for name in setup["models"]:
        objections = client.post("/api/plan", json={"models": [name], "method": "sli"}).json()["objections"]
        assert {method for method, why in objections.items() if not why} == set(sx.methods_for(sx.load_model(name)))


def test_a_drawing_comes_back_from_the_page_bit_for_bit():
    for sketch in sx.examples():
        back = Drawing(**offered(sketch)).sketch()
        assert back.points.tobytes() == sketch.points.tobytes() and back.label == sketch.label


def test_a_restarted_server_makes_a_result_again_or_says_why_not(client):
    request = CROSS | {"method": "sli", "options": {"steps": 3}, "seed": 4}
    (entry,) = client.post("/api/explain", json=request).json()
    request |= {"id": entry["id"], "what": "pictures"}
    restarted = TestClient(create_app(), base_url="http://localhost")
    assert "press Explain again" in restarted.post("/api/download", json=request | {"seed": 5}).json()["error"]
    for number, server in enumerate((client, restarted)):
        Path(f"{number}.npz").write_bytes(server.post("/api/download", json=request | {"what": "result"}).content)
    assert sx.load_explanation("0.npz").summary() == sx.load_explanation("1.npz").summary()


def test_the_command_serves_on_the_chosen_device(cli):
    assert "device" in cli.error("serve", "--device", "abacus")
    command = [sys.executable, "-m", "sketchexplain_cli", "serve", "--port", "0", "--no-browser", "--device", "cpu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[1]
            assert httpx.post(f"{address}api/predict", json=CROSS, timeout=60, trust_env=False).json()[0]["top"]
        finally:
            server.terminate()
