"""A run's index.html."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import HOUSE, write_ndjson
from playwright.sync_api import expect

import sketchexplain as sx
from sketchexplain.common.files import BUNDLED
from sketchexplain_cli.web.private_paths import PathHider
from sketchexplain_cli.web.report import RunPage

LABELS = ["sun", "bicycle", "clock", "Car", "unicorn", "sun"]  # of the six examples: two are wrong, one is unknown


def address_of(page_file, view=""):
    return f"{Path(page_file).absolute().as_uri()}#{view}"


@pytest.fixture(scope="module")
def explanations():
    sketches = [replace(sketch, label=label) for sketch, label in zip(sx.examples(), LABELS, strict=True)]
    return sx.explain(sketches, "stroke-gradients")


@pytest.fixture
def large_run(explanations):
    """150 sketches: the six, 25 times over."""
    run = RunPage(Path(), [], [sx.load_model()])
    for number, explanation in enumerate(explanations * 25, 1):
        run.add(number, replace(explanation, notes=(f"Note {number}.",) * (number % 50 == 0)), [])
    return "index.html"


def test_the_overview_counts_and_its_cells_open_their_sketches(page, large_run, explanations):
    page.goto(address_of(large_run))
    assert page.locator(".statistics b").all_inner_texts() == ["150", "150", "3", "60.0%", "75", "50", "25"]
    pairs = Counter((each.source_class, each.prediction) for each in explanations * 25 if each.right is not None)
    titles = page.locator(".confusion td a").evaluate_all("links => links.map(link => link.title)")
    assert sorted(titles) == sorted(f"{count} sketches of {a} read as {b}" for (a, b), count in pairs.items())
    page.get_by_title("25 sketches of sun read as flower").click()
    expect(page.locator(".tile")).to_have_count(25)
    assert {tuple(text.split("\n")[-3:-1]) for text in page.locator(".tile").all_inner_texts()} == {("sun", "✗ flower")}


def test_accuracy_leaves_out_what_the_model_learnt_from(page, explanations):
    model = sx.load_model()
    model.seen = sx.Seen.of([explanations[0].sketch])
    run = RunPage(Path(), [], [model])
    for number, explanation in enumerate(explanations, 1):
        run.add(number, explanation, [])
    run.finish()
    page.goto(address_of("index.html"))
    expect(page.locator(".model .statistics b").first).to_have_text("50.0%")
    expect(page.locator(".model")).to_contain_text("It leaves out 1 sketch that the model learnt from.")


def test_the_grid_filters_and_sorts(page, large_run, explanations):
    unsure = sum(each.prediction_confidence < 0.9 for each in explanations)
    counts = {"outcome=wrong": 50, "label=sun&outcome=right": 25, "prediction=car": 25, "notes=some": 3, "label=cat": 0}
    counts |= {"notes=Note+….": 3, "confidence=90%25+or+more": 150 - 25 * unsure, "model=quickdraw30": 150}
    for filters, count in counts.items():
        page.goto(address_of(large_run, f"view=grid&{filters}"))
        expect(page.locator("#heading")).to_have_text(f"{count} sketches")
    page.locator("#choose-sort").select_option("least confident")
    least = min(explanations, key=lambda each: each.prediction_confidence)
    expect(page.locator(".tile").first).to_contain_text(f"{least.prediction_confidence:.1%}")
    page.locator("#choose-method").select_option("stroke-gradients")
    expect(page.locator(".tile").first.locator("path title")).to_have_count(least.sketch.stroke_count)


def test_every_view_is_reached_by_keyboard_and_survives_back_and_reload(page, large_run):
    page.goto(address_of(large_run))
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#heading")).to_have_text("150 sketches")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#page")).to_have_value("2")
    for _ in range(4):  # past the pager
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".subject nav")).to_contain_text("61 of 150")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#heading")).to_have_text("Labelled bicycle")
    page.reload()
    expect(page.locator(".subject nav")).to_contain_text("62 of 150")
    page.keyboard.press("Escape")
    expect(page.locator("#tile-62")).to_be_focused()
    for _ in range(3):
        page.go_back()
    expect(page.locator("#page")).to_have_value("2")
    page.go_back()
    expect(page.locator(".tile").first).to_have_id("tile-1")


def test_a_run_that_was_stopped_in_mid_line_still_opens(page, large_run):
    Path(large_run).write_bytes(Path(large_run).read_bytes()[:-40])
    page.goto(address_of(large_run, "view=grid"))
    expect(page.locator("#heading")).to_have_text("149 sketches")


def test_a_mailed_page_has_no_paths_no_dead_links_and_keeps_names_as_text(page, cli, tmp_path):
    label = "</script><script>boom()</script>"
    data = write_ndjson(tmp_path / "<img src=x onerror=boom()>.ndjson", [{"word": label, "drawing": HOUSE}])
    models = [shutil.copytree(BUNDLED / name, tmp_path / name / "best") for name in ("quickdraw30", "quickdraw345")]
    flags = ["--method", "stroke-gradients", "--method", "attention", "--model", models[0], "--model", models[1]]
    cli("explain", data, *flags, "--out", "out")
    assert tmp_path.name not in Path("out/index.html").read_text("utf-8")

    page.goto(address_of("out/index.html", "view=sketch&sketch=1"))
    saved = [name for line in Path("out/results.ndjson").read_text().splitlines() for name in json.loads(line)["files"]]
    expect(page.locator(".files a")).to_have_count(len(saved))

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address_of(Path("out/index.html").rename("mailed.html"), "view=sketch&sketch=1"))
    expect(page.locator(".result")).to_have_count(4)
    expect(page.locator(".files a")).to_have_count(0)
    for text in (label, f"{data.name}:1", "quickdraw30/best", "quickdraw345/best"):
        expect(page.locator(".subject")).to_contain_text(text)
    expect(page.locator("#view > .note")).to_contain_text("explain different classes")
    assert all(url.startswith(("data:", "file:")) for url in requests)


def test_scores_show_with_their_options_and_verdict(page, explanations):
    run = RunPage(Path(), [], [sx.load_model()])
    run.add(1, explanations[0], [])
    scores = sx.score(sx.examples(), ["quickdraw30"], ["stroke-gradients"], ["deletion"]).scores
    run.add_scores(scores)
    run.add_warning("Mind this.")
    page.goto(address_of("index.html"))
    for text in (f"{scores[0].value:.3f}", scores[0].verdict, *(name.replace("_", " ") for name in scores[0].options)):
        expect(page.locator(".scores")).to_contain_text(text)
    expect(page.locator(".note")).to_have_text("Mind this.")


@pytest.mark.parametrize(
    ("typed", "text", "shown"),
    [
        (["/home/ann/cats/"], "/home/ann/cats/1.png", "cats/1.png"),
        (["/home/ann/./a.bin:3"], "Skipped /home/ann/a.bin:3: empty", "Skipped a.bin:3: empty"),
        (["../../ann/cats"], "../../ann/cats/1.png", "cats/1.png"),
        (["data/cats"], "data/cats/1.png", "data/cats/1.png"),
        (["/ann/cat/1.png", "/ann/dog/1.png"], "/ann/dog/1.png", "dog/1.png"),
    ],
)
def test_paths_are_shortened(typed, text, shown):
    assert PathHider(typed).hidden({"notes": [text]}) == {"notes": [shown]}
