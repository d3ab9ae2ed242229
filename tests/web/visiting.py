"""Serving the live page, and using it as a visitor would."""

import shutil
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import uvicorn
from playwright.sync_api import expect

import sketchexplain as sx


@contextmanager
def serving(app):
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
    server.should_exit = True
    thread.join()


class Visitor:
    firefox_downloads = None

    def __init__(self, page, address):
        self.page = page
        self.strokes, self.cards = page.locator("#pad path"), page.locator(".result")
        self.error = page.locator("#error")
        page.goto(address)
        self.settle()

    def settle(self):
        expect(self.page.locator("#form")).to_have_attribute("aria-busy", "false")
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def choose(self, **values):
        for name, value in values.items():
            self.page.locator(f"#{name.replace('_', '-')}").select_option(value)
            self.settle()

    def set_options(self, **values):
        self.page.locator("#folded").evaluate("details => details.open = true")
        for name, value in values.items():
            self.page.locator(f"#options [name={name}]").fill(str(value))

    def open(self, path):
        with self.page.expect_response("**/api/read?*"):
            self.page.locator("#file").set_input_files(path)
        self.settle()

    def guesses(self, list_id="predictions"):
        self.settle()
        return [tuple(text.split("\n")) for text in self.page.locator(f"#{list_id} .guess").all_inner_texts()]

    def explain(self, new_cards=1):
        count = self.cards.count()
        self.press("Explain")
        expect(self.cards).to_have_count(count + new_cards)
        return self.cards.first

    def download(self, button):
        if self.firefox_downloads:
            return self._download_in_firefox(button)
        with self.page.expect_download() as download:
            self.press(button)
        download.value.save_as(download.value.suggested_filename)
        return Path(download.value.suggested_filename)

    def _download_in_firefox(self, button):
        """Playwright hears nothing of this download, so we watch the folder."""
        self.press(button)
        for _ in range(300):
            self.page.wait_for_timeout(100)
            files = list(self.firefox_downloads.iterdir())
            if len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size:
                return Path(shutil.move(files[0], files[0].name))
        pytest.fail(f"{button} saved nothing")

    def result(self):
        return sx.load_explanation(self.download("Download result"))

    def outlines(self):
        return self.strokes.evaluate_all("paths => paths.map(path => path.getAttribute('d'))")

    def trace(self, *lines, pointer="mouse"):
        """Presses, moves and lifts a pointer along each line of points on the canvas, [-1, 1]."""
        box = self.page.locator("#pad").bounding_box()
        send = self._mouse if pointer == "mouse" else self._device(pointer)
        for line in lines:
            places = ((np.array(line) + 1) / 2 * [box["width"], box["height"]] + [box["x"], box["y"]]).tolist()
            send("down", *places[0])
            for place in places[1:]:
                send("move", *place)
            send("up", *places[-1])

    def _mouse(self, action, x, y):
        if action != "up":
            self.page.mouse.move(x, y)
        if action != "move":
            getattr(self.page.mouse, action)()

    def _device(self, pointer):
        if self.page.context.browser.browser_type.name != "chromium":
            pytest.skip("only Chromium can be sent pen and touch input")
        session = self.page.context.new_cdp_session(self.page)

        def pen(action, x, y):
            kind = {"down": "mousePressed", "move": "mouseMoved", "up": "mouseReleased"}[action]
            event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1, "pointerType": "pen"}
            session.send("Input.dispatchMouseEvent", event)

        def touch(action, x, y):
            kind = {"down": "touchStart", "move": "touchMove", "up": "touchEnd"}[action]
            fingers = [] if action == "up" else [{"x": x, "y": y}]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

        return pen if pointer == "pen" else touch


def as_shown(prediction):
    """The rows that the page should show for an object of `predict --json`."""
    return [(name, f"{value:.1%}") for name, value in prediction["top"].items()]
