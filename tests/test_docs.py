import csv
import json
import re
import shlex
from pathlib import Path

import pytest
from api_reference import api_reference, docstring_of, public_names
from generate import command_reference
from helpers import ROOT, python_blocks, write_ndjson

from sketchexplain.registry import installed
from sketchexplain.testing.rules import practice_sketches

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


@pytest.mark.parametrize("page", ["python.md", "evaluation.md", "audit.md", "analyses.md"])
def test_the_python_examples_run(page):
    blocks = python_blocks(ROOT / "docs" / page)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_tutorial_builds_the_example_plugin():
    blocks = python_blocks(ROOT / "docs/plugins.md")
    source = (ROOT / "plugins/example/sketchexplain_leave_one_out.py").read_text()
    assert {line for line in source.splitlines() if line} <= set("".join(blocks).splitlines())


def test_the_api_reference_is_current_and_describes_every_name():
    assert [name for name, module in public_names().items() if not docstring_of(name, module)] == []
    assert (ROOT / "docs/api.md").read_text("utf-8") == api_reference(), "run python docs/generate.py"


def test_every_link_to_a_heading_finds_it():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = [
        (page.parent / file if file else page, anchor)
        for page in PAGES
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)\)", page.read_text("utf-8"))
    ]
    known = {target: anchors(target) for target in {target for target, _ in links}}
    assert [(target.name, anchor) for target, anchor in links if anchor not in known[target]] == []


def run_commands(page, cli):
    for block in re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL):
        for line in block.replace("\\\n", "").splitlines():
            program, *words = shlex.split(line.replace(" sketchexplain/", f" {ROOT}/sketchexplain/"), comments=True)
            assert program == "sketchexplain"
            if words != ["serve"]:
                cli(*words)


def test_the_first_tour_runs(cli):
    run_commands("tutorial.md", cli)
    assert all(Path(name).exists() for name in ("lines/index.html", "layout/index.html", "trust/scores.csv"))


def test_the_way_from_mistakes_to_a_figure_and_a_table(cli):
    sketches = practice_sketches(2)
    labels = ["clock", "clock", "cloud", *(sketch.label for sketch in sketches[3:])]  # three that it must get wrong
    Path("quickdraw").mkdir()
    records = [{"word": label, "drawing": sketch.to_drawing()} for label, sketch in zip(labels, sketches, strict=True)]
    write_ndjson("quickdraw/drawings.ndjson", records)
    run_commands("mistakes.md", cli)
    exec("\n".join(python_blocks(ROOT / "docs/mistakes.md")), {})

    with Path("evaluation/mistakes.csv").open() as mistakes, Path("scores/scores.csv").open() as scores:
        wrong = {row["source"] for row in csv.DictReader(mistakes)}
        paired = {row["method"] for row in csv.DictReader(scores) if row["difference_low"]}
    explained = {json.loads(line)["source"] for line in Path("why/results.ndjson").read_text().splitlines()}
    assert len(explained) >= 3 and explained <= wrong and paired == {"segment-shapley", "grad-cam"}
    assert all(Path(name).read_bytes().startswith(b"%PDF") for name in ("mistakes.pdf", "moves.pdf", "from-python.pdf"))
