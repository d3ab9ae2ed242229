import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from helpers import HOUSE, write_ndjson
from playwright.sync_api import expect, sync_playwright

import sketchexplain as sx
from sketchexplain.common.files import BUNDLED
from sketchexplain_cli.web import studio
from sketchexplain_cli.web.app import create_app

LINE = {"strokes": [[0, 0, 500, 500], [0, 500, 500, 0]]}
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def client():
    return TestClient(create_app(), base_url="http://localhost")


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 200), ({"Origin": "http://localhost"}, 200), ({"Origin": "null"}, 403), ({"Host": "other.invalid"}, 403)],
)
def test_other_origins_and_hosts_are_refused(client, headers, status):
    assert client.post("/api/predict", json=LINE, headers=headers).status_code == status


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"model": str(BUNDLED / "quickdraw30")}, "unknown model"),
        ({"method": "shape-inversion", "options": {"primitives": "a.json"}}, "not an option"),
        ({"options": {"steps": 10**9}}, "at most"),
        ({"strokes": [[0, 0]] * 401}, "at most 400"),
        ({"strokes": [[0, 0, 1]]}, "equal length"),
    ],
)
def test_a_request_names_no_path_and_stays_within_limits(client, request_, message):
    response = client.post("/api/explain", json=LINE | {"method": "sli"} | request_)
    assert response.status_code == 400 and message in response.json()["error"]


def test_size_and_work_are_capped(client, monkeypatch):
    assert client.post("/api/read?name=a.json", content=b" " * (17 << 20)).status_code == 413
    monkeypatch.setattr(studio, "MAX_SECONDS", 0.2)
    long = LINE | {"method": "sli", "options": {"steps": 10_000}}
    assert "page's limit" in client.post("/api/explain", json=long).json()["error"]


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=OFFLINE).new_page()
        expect.set_options(timeout=30_000)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert not errors


@pytest.fixture
def address():
    command = [sys.executable, "-m", "sketchexplain_cli", "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[1]
        server.terminate()


def drag(page, points):
    box = page.locator("#pad").bounding_box()
    first, *rest = ((np.array(points) + 1) / 2 * [box["width"], box["height"]] + [box["x"], box["y"]]).tolist()
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up()


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_text(name).click()
    download.value.save_as(download.value.suggested_filename)
    return download.value.suggested_filename


def test_draw_a_sun_drag_a_ray_run_sli_and_scrub(page, address):
    page.goto(address)
    expect(page.locator("#examples button")).to_have_count(6)
    ring = np.column_stack([np.cos(turn := np.linspace(0, 2 * np.pi, 17)), np.sin(turn)])
    for stroke in [0.3 * ring, *(np.outer([0.4, 0.7], ray) for ray in ring[:-1:2])]:
        drag(page, stroke)
    top = page.locator("#predictions li").first
    expect(top).to_contain_text("sun")
    assert next(sx.read(downloaded(page, "Save as SVG"))).stroke_count == 9

    before = page.locator("#predictions").inner_text()
    page.get_by_role("button", name="Move").click()
    drag(page, [[0.55, 0], [0.3, 0.2], [0, 0]])
    expect(page.locator("#predictions")).not_to_have_text(before, use_inner_text=True)
    page.get_by_text("Undo").click()
    expect(page.locator("#predictions")).to_have_text(before, use_inner_text=True)

    page.locator("#explain").click()
    scrubber, stroke = page.get_by_role("slider"), page.locator(".trajectory figure").nth(1).locator("path").first
    scrubber.fill("0")
    expect(page.locator(".step")).to_have_text("step 0")
    scattered = stroke.get_attribute("d")
    scrubber.fill(scrubber.get_attribute("max"))
    expect(page.locator(".step")).to_have_text("step 100")
    assert stroke.get_attribute("d") != scattered and page.locator(".restarts figure").count() == 3
    assert sx.load_explanation(downloaded(page, "Download result")).part(sx.Trajectory).confidence[0, -1] > 0.5

    Path("house.json").write_text(json.dumps(HOUSE))
    page.locator("#file").set_input_files("house.json")
    page.locator("#method").select_option("grad-cam")
    expect(page.locator("#model")).not_to_have_value("quickdraw30")
    page.locator("#explain").click()
    expect(page.locator(".result image")).to_have_count(1)


def test_a_runs_page_opens_alone_and_keeps_names_as_text(page, cli):
    name = "<img src=x onerror=boom()>.ndjson"
    write_ndjson(name, [{"word": "</script><script>boom()</script>", "drawing": HOUSE}] * 13)
    cli("explain", name, "--method", "attention", "--method", "grad-cam", "--out", "out")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(alone := Path("out/index.html").rename("mailed.html").absolute().as_uri())
    expect(page.locator("h2").first).to_have_text(f"{name}:1")
    expect(page.locator(".result")).to_have_count(24)
    page.locator("#next").click()
    expect(page.locator(".result")).to_have_count(2)
    assert {url for url in requests if not url.startswith("data:")} == {alone}
