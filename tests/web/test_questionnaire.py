"""The study's questionnaire, opened as a file. Every answer here is model-written: no person took part."""

import json
from copy import copy
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

import sketchexplain as sx
from sketchexplain.drawing.encoding import data_address

MARKUP = "</script><b>sun</b>"


@pytest.fixture(scope="module")
def study():
    renamed = copy(sx.load_model("quickdraw30-cnn"))
    renamed.classes = [MARKUP if name == "sun" else name for name in renamed.classes]
    sketches = [replace(sketch, label=MARKUP) if sketch.label == "sun" else sketch for sketch in sx.examples()]
    return sx.make_study(sketches, ["grad-cam"], renamed, classes=[MARKUP, "bicycle"])


def saved(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save my answers").click()
    download.value.save_as(Path("answers", name))
    return json.loads(Path("answers", name).read_text("utf-8"))


def test_a_reader_answers_offline_and_the_saved_file_is_scored(page, study):
    requests, folder = [], study.save("study").absolute()
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto((folder / "questionnaire.html").as_uri())
    page.get_by_role("button", name="Start", exact=True).click()
    shown = dict(zip(map(data_address, study.pictures), study.key.questions, strict=True))
    for place in range(6):
        expect(page.locator("#place")).to_have_text(f"Picture {place + 1} of 6")
        question = shown[page.locator("img").get_attribute("src")]
        expect(page.locator("#class-name")).to_have_text(question.class_name)
        page.keyboard.insert_text("wheels\n<i>räder</i>" if question.method == "grad-cam" else "line")
        if place == 2:
            page.reload()
            page.get_by_role("button", name="Back").click()
            page.get_by_role("button", name="Next").click()
        page.get_by_role("button", name="Next").click()
    saved(page, "first.json")
    saved(page, "second.json")

    (folder / "parts.csv").write_text("class,part\nbicycle,wheel\nbicycle,saddle\n")
    scores = sx.score_study(folder, "answers")
    assert [each.identified.value for each in scores.figures[:3]] == [0.5, 0, 0] and len(scores.labels) == 8
    assert {"class": MARKUP, "label": "<i>räder</i>", "count": 1} in scores.unmatched()
    assert scores.readers == 1 and "first.json: repeated" in scores.refused[0]
    assert not [address for address in requests if not address.startswith(("file:", "data:", "blob:"))]


def test_each_reader_gets_an_order_and_a_number_of_their_own(page, study):
    page.goto((study.save("study").absolute() / "questionnaire.html").as_uri())
    sheets = []
    for reader in range(4):
        page.get_by_role("button", name="Start", exact=True).click()
        page.evaluate("for (let place = 0; place < 6; place++) document.querySelector('#next').click()")
        sheets.append(saved(page, f"{reader}.json"))
        page.get_by_role("button", name="another person").click()
    assert len({tuple(answer["question"] for answer in sheet["answers"]) for sheet in sheets}) > 1
    assert sx.score_study("study", "answers").readers == 4
