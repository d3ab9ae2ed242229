"""A browser, and servers for it to visit. SKETCHEXPLAIN_TEST_BROWSER=firefox takes Firefox in place of Chromium."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright
from visiting import Visitor, serving

import sketchexplain as sx
from sketchexplain.registry import Entry
from sketchexplain_cli.web.app import create_app

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        if os.environ.get("SKETCHEXPLAIN_TEST_BROWSER") == "firefox":
            program = shutil.which("firefox-esr") or shutil.which("firefox")
            Visitor.firefox_downloads = tmp_path_factory.mktemp("downloads")
            yield playwright.firefox.launch(
                executable_path=program,
                channel="moz-firefox",
                firefox_user_prefs={"browser.download.alwaysOpenPanel": False},  # it would take the keyboard
                downloads_path=Visitor.firefox_downloads,
            )
        else:
            program = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
            yield playwright.chromium.launch(executable_path=program, args=[*OFFLINE, "--disable-gpu"])


@pytest.fixture(scope="session")
def context(browser):
    return browser.new_context(viewport={"width": 1100, "height": 800})


@pytest.fixture
def page(context):
    """A new tab, which remembers nothing. A script's error fails the test."""
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture(scope="session")
def app():
    return create_app()


@pytest.fixture(scope="session")
def address(app):
    with serving(app) as address:
        yield address


@pytest.fixture
def visitor(page, address):
    return Visitor(page, address)


@pytest.fixture
def own_server(monkeypatch):
    """Starts another server, with more models and methods, and gives its address."""

    def start(models=(), methods=()):
        for method in methods:
            monkeypatch.setitem(
                sx.installed().entries("explainers"), method.name, Entry("test", method, method.summary)
            )
        return stack.enter_context(serving(create_app(models)))

    with ExitStack() as stack:
        yield start
