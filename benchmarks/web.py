"""Times the page's server and the run explorer: `python benchmarks/web.py DATA`, on QuickDraw's split folder."""

import shutil
import statistics
import sys
import tempfile
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient
from measuring import duration, print_table, seconds
from playwright.sync_api import sync_playwright

import sketchexplain as sx
from sketchexplain_cli.web.app import create_app
from sketchexplain_cli.web.drawings import offered
from sketchexplain_cli.web.report import RunPage

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
RUNS = [(["sli"], 2000), (["sli", "grad-cam", "stroke-shapley"], 2000), (["stroke-shapley"], 20_000)]
# Opening a view ends when the browser has painted it, which is before the second frame from now.
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def scribble(strokes):
    rng = np.random.default_rng(0)
    return sx.Sketch.from_strokes([rng.random(2) + 0.05 * rng.normal(size=(8, 2)).cumsum(0) for _ in range(strokes)])


def server(sketches, large_file):
    client = TestClient(create_app(), base_url="http://localhost")

    def post(path, **request):
        client.post(f"/api/{path}", **request).raise_for_status()

    def median_time(path, some, **more):
        requests = [{"drawing": offered(sketch)} | more for sketch in some]
        return duration(statistics.median(seconds(partial(post, path, json=request)) for request in requests))

    inputs = {"median of 20 real sketches": sketches[:20], "150 strokes": [scribble(150)]}
    rows = ((name, median_time("predict", s), median_time("explain", s, method="sli")) for name, s in inputs.items())
    print_table(("Request to the server", "prediction", "SLI"), rows)

    data, count = large_file.read_bytes(), len(sx.read_set(large_file))
    times = [seconds(partial(post, f"read?name={large_file.name}&first={first}", content=data)) for first in (1, 13)]
    print_table(("File", "opening", "its next drawings"), [(f"{count:,} drawings, .bin", *map(duration, times))])


def write_run(folder, explanations, count):
    """A page of `count` sketches. To save time, it repeats the same few explanations of each method."""
    page = RunPage(folder, [], [sx.load_model(each[0].model) for each in explanations])
    for number, group in enumerate(islice(cycle(zip(*explanations, strict=True)), count), 1):
        for explanation in group:
            page.add(number, explanation, [])
    page.finish()
    return folder / "index.html"


def explorer(sketches):
    methods = dict.fromkeys(method for its_methods, _ in RUNS for method in its_methods)
    explained = {method: sx.explain(sketches, method) for method in methods}

    def rows(browser, folder):
        for its_methods, count in RUNS:
            path = write_run(folder, [explained[method] for method in its_methods], count)
            page = browser.new_page()
            views = {"": ".confusion", "view=grid": ".tile", "view=sketch&sketch=1": ".result"}
            times = [seconds(partial(show, page, f"{path.as_uri()}#{view}", sign)) for view, sign in views.items()]
            page.close()
            yield (
                f"{count:,} sketches, {', '.join(its_methods)}",
                f"{path.stat().st_size / 1e6:.0f} MB",
                *map(duration, times),
            )

    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        print_table(("Run explorer", "size", "opening", "then the grid", "then a sketch"), rows(browser, Path(folder)))


def show(page, address, sign):
    page.goto(address)
    page.wait_for_selector(sign)
    page.evaluate(PAINTED)


def main(data):
    classes = sx.load_model().classes
    sketches = list(sx.read_set(data / "test", classes, per_class=1))
    server(sketches, data / "train" / "sun.bin")
    explorer(sketches)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
