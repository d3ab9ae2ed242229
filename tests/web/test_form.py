"""Choosing, explaining and downloading."""

import threading
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from playwright.sync_api import expect
from visiting import Visitor, as_shown

import sketchexplain as sx
from sketchexplain_cli.web import patience

BLACK_BOX = """
import sketchexplain as sx

def scores(sketches):
    return [[len(sketch.points) / 40, float(abs(sketch.points).sum()) / 30] for sketch in sketches]

model = sx.wrap_function(scores, ["many", "few"])
"""


@dataclass(frozen=True, eq=False)
class Spot(sx.Part):
    """A stranger's kind of part, which only knows how to draw a panel."""

    kind = "spot"
    place: np.ndarray

    def fits(self, sketch):
        return True

    def summary(self, sketch):
        return {"spot": self.place.tolist()}

    def panel(self, sketch, size):
        return sx.Panel(size).line(self.place[None], (255, 0, 0))


@dataclass(frozen=True)
class SpotFinder(sx.Explainer):
    name = "spot-finder"
    summary = "Points at a place."
    place: tuple[float, ...] = sx.option((0.0, 0.0), "Where.")
    loud: bool = sx.option(False, "Whether to say so.")

    def explain(self, batch):
        return [[Spot(self.place), *["Here!"] * self.loud] for _ in batch.sketches]


@dataclass(frozen=True)
class Endless(sx.Explainer):
    name = "endless"
    summary = "Asks the model for ever."
    started = threading.Event()

    def explain(self, batch):
        while True:
            self.started.set()
            sx.all_logits(batch.model, batch.sketches)


def test_a_choice_that_cannot_run_is_explained_and_never_changed(visitor, page):
    visitor.press("sun")
    visitor.choose(method="grad-cam", target="spider")
    expect(page.locator("#plan")).to_have_text("Runs on quickdraw30-cnn.")
    visitor.choose(model="quickdraw345")
    reason = sx.find_explainer("grad-cam").objection(sx.load_model("quickdraw345"))
    expect(page.locator("#method [value=grad-cam]")).to_have_js_property("disabled", True)
    expect(page.locator("#method [value=grad-cam]")).to_contain_text(reason)
    expect(page.locator("#plan")).to_contain_text(reason)
    expect(page.locator("#explain")).to_be_disabled()
    assert [page.input_value(f"#{id}") for id in ("model", "method", "target")] == [
        "quickdraw345",
        "grad-cam",
        "spider",
    ]

    visitor.choose(method="sli", target="zebra", model="quickdraw30")
    expect(page.locator("#target")).to_have_value("zebra")
    expect(page.locator("#plan")).to_contain_text("zebra")
    expect(page.locator("#explain")).to_be_disabled()

    visitor.choose(method="attention", target="spider")
    expect(page.locator("#plan")).to_contain_text("attention has no target")
    card = visitor.explain()
    expect(card.locator("h3")).to_have_text("attention")
    expect(card.locator(".note")).to_contain_text("target")


def test_options_are_kept_shown_and_refused_in_the_forms_words(visitor, page):
    visitor.press("sun")
    visitor.set_options(steps="many", seed=3)
    page.locator("#folded summary").click()
    visitor.press("Explain")
    expect(visitor.error).to_have_text("“steps” must be a whole number, not 'many'")
    expect(page.locator("[name=steps]")).to_be_focused()

    visitor.set_options(steps=2)
    visitor.choose(method="attention")
    expect(page.locator("[name=seed]")).to_have_value("3")
    visitor.choose(method="sli")
    settings = visitor.explain().locator(".settings")
    expect(settings).to_contain_text("steps 2")
    expect(settings).to_contain_text("seed 3")
    expect(visitor.error).to_be_hidden()


def test_a_chosen_restart_is_played_and_downloaded(visitor, page):
    visitor.press("sun")
    visitor.set_options(steps=4)
    card = visitor.explain()
    runs = visitor.result().part(sx.Trajectory).locations
    first_stroke = card.locator("figure").nth(1).locator("path").first

    def start_shown():
        return [float(number) / 1000 for number in first_stroke.get_attribute("d")[1:].split("L")[0].split()]

    expect(card.locator(".step")).to_contain_text("step 4")  # it has played to its end
    card.locator(".restarts button").nth(1).click()
    assert np.allclose(start_shown(), runs[1, -1, 0], atol=1e-3)
    page.keyboard.press("Tab")
    expect(card.locator(".restarts button").nth(2)).to_be_focused()
    page.keyboard.press("Enter")
    card.get_by_role("slider").fill("0")
    assert np.allclose(start_shown(), runs[2, 0, 0], atol=1e-3)

    result = visitor.result()
    assert np.array_equal(result.part(sx.Trajectory).locations[0], runs[2])
    assert card.locator(".note").all_inner_texts() == list(result.notes)
    names = zipfile.ZipFile(visitor.download("Download pictures")).namelist()
    assert [Path(name).stem.rpartition("-")[2] for name in names] == list(result.pictures()) and len(names) > 2


def test_two_models_side_by_side(visitor, page, cli):
    visitor.press("flower")
    visitor.choose(model="quickdraw30", other_model="quickdraw30-cnn", method="stroke-gradients")
    for list_id, model in [("predictions", "quickdraw30"), ("other-predictions", "quickdraw30-cnn")]:
        assert visitor.guesses(list_id) == as_shown(*cli.json("predict", "example:flower", "--model", model))
    visitor.explain(new_cards=2)
    left, right = (card.bounding_box() for card in visitor.cards.all())
    assert left["y"] == right["y"]
    expect(visitor.cards.last).to_contain_text("quickdraw30-cnn predicts")
    visitor.press("Remove")
    expect(visitor.cards).to_have_count(1)
    expect(visitor.cards).to_contain_text("quickdraw30-cnn predicts")
    visitor.choose(method="grad-cam")
    expect(page.locator("#plan")).to_contain_text("Runs on quickdraw30-cnn. Not on quickdraw30: it needs")


def test_a_black_box_and_a_strangers_method_and_part(page, own_server, cli, monkeypatch):
    Path("box.py").write_text(BLACK_BOX)
    visitor = Visitor(page, own_server(["box.py"], [SpotFinder, Endless]))
    visitor.press("sun")
    assert visitor.guesses() == as_shown(*cli.json("predict", "example:sun", "--model", "box.py"))
    expect(page.locator("#method [value=grad-cam]")).to_have_js_property("disabled", True)
    visitor.choose(method="segment-shapley")
    assert visitor.explain().locator("path title").count() > 9

    visitor.choose(method="spot-finder")
    visitor.set_options(place="0.5, -0.5")
    page.locator("[name=loud]").check()
    card = visitor.explain()
    for text in ("Here!", "place 0.5,-0.5"):
        expect(card).to_contain_text(text)
    expect(card.locator("image")).to_have_count(1)

    # Only the visitor's leaving can end this method, and until then the model is nobody else's.
    monkeypatch.setattr(patience, "MAX_SECONDS", 120)
    visitor.choose(method="endless")
    visitor.press("Explain")
    assert Endless.started.wait(30)
    visitor.press("car")
    visitor.press("Stop")
    assert visitor.guesses() == as_shown(*cli.json("predict", "example:car", "--model", "box.py"))
    expect(visitor.error).to_be_hidden()

    cli("explain", "example:sun", "--method", "spot-finder", "--out", "run")
    page.goto(f"{Path('run/index.html').absolute().as_uri()}#view=sketch&sketch=1")
    expect(page.locator(".result image")).to_have_count(1)


def test_a_server_that_has_gone_is_named(visitor, page):
    visitor.press("sun")
    visitor.choose(method="attention")
    visitor.explain()
    page.route("**/api/**", lambda route: route.abort())
    visitor.press("Download result")
    expect(visitor.error).to_contain_text("The server does not answer")
    assert next(sx.read(visitor.download("Save as SVG"))).stroke_count == 9
