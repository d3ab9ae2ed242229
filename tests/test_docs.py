import re

import pytest
from generate import command_reference
from helpers import ROOT

from sketchexplain.registry import installed

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == command_reference(), "run python docs/generate.py"


def test_every_link_leads_somewhere():
    links = [page.parent / link for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert links and [link for link in links if not link.exists()] == []


def test_every_method_has_a_page_with_a_picture():
    pages = [text for page in (ROOT / "docs/methods").glob("*.md") if "![" in (text := page.read_text())]
    for name in installed().entries("explainers").keys() - {"random", "ink"}:
        assert any(f"`{name}`" in page or f"--method {name}" in page for page in pages), name


@pytest.mark.parametrize("page", ["python.md", "own-models.md"])
def test_the_python_examples_run(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_tutorial_builds_the_example_plugin():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)
    source = (ROOT / "plugins/example/sketchexplain_leave_one_out.py").read_text()
    assert {line for line in source.splitlines() if line} <= set("".join(blocks).splitlines())
