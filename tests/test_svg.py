import io
import shutil
import tracemalloc
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from helpers import same_drawing
from ink import ink_distance
from pictures import one_line_per_step
from PIL import Image
from playwright.sync_api import sync_playwright

import sketchexplain as sx

PAGE = 'viewBox="0 0 100 100"'
TRIANGLE = '<path d="M10 90L50 10L90 90Z"/>'
MARK = 'd="M2 2L25 5L5 25"'


def document(body, root=PAGE):
    spaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f'<svg {spaces} {root} fill="none" stroke="black">{body}</svg>'


def read(body, root=PAGE):
    Path("a.svg").write_text(document(body, root))
    return next(sx.read("a.svg"))


# The strokes that each holds beside the triangle, and its content. TRIANGLE marks the triangle's place, if not first.
SCENES = {
    "eraser": (0, f'<path {MARK} stroke="white" stroke-width="8"/>'),
    "erased line": (0, f'<path {MARK}/><path {MARK} stroke="#fff" stroke-width="6" stroke-linecap="round"/>'),
    "half-erased line": (2, '<path d="M30 70H70"/><path d="M50 60V80" stroke="white" stroke-width="12"/>'),
    "painted over": (0, f'<path {MARK}/><rect width="100" height="100" fill="#eee" stroke="none"/>TRIANGLE'),
    "behind a white shape": (3, '<path d="M30 70H70"/><circle cx="50" cy="70" r="9" fill="white"/>'),
    "coloured page": (0, f'<path d="M0 0h100v100H0z" fill="#fe9" stroke="#fe9"/>TRIANGLE<path {MARK} stroke="#fe9"/>'),
    "dark page": (0, f'<rect width="100%" height="100%" fill="#111"/><g stroke="#eee">TRIANGLE</g><path {MARK}/>'),
    "transparent": (0, f'<g style="opacity:0"><path {MARK}/></g><path {MARK} stroke="rgb(0 0 0 / 0)"/>'),
    "hidden": (0, f'<g display="none"><path {MARK}/></g><path {MARK} visibility="hidden"/>'),
    "inherit": (0, f'<g stroke="none"><path {MARK} stroke="inherit"/></g>'),
    "off the page": (0, '<path d="M400 400L420 420"/>'),
    "running off the page": (1, '<path d="M20 5H1e6"/>'),
    "clipped": (
        1,
        '<clipPath id="c"><circle cx="50" cy="70" r="15"/></clipPath><path d="M0 70H99" clip-path="url(#c)"/>',
    ),
    "masked": (
        2,
        '<mask id="m"><rect width="100" height="100" fill="white"/><circle cx="50" cy="70" r="8" fill="black"/></mask>'
        '<path d="M30 60L70 80" style="mask:url(#m)"/>',
    ),
    "selectors": (
        1,
        "<style>.a > path:first-child, #b {stroke: none} .a path {stroke: blue} [data-x] {display: none !important}"
        f'</style><g class="a"><path {MARK}/><path d="M40 70H60"/><path {MARK} id="b"/></g>'
        f'<path {MARK} data-x="1" style="display:inline"/>',
    ),
    "variables": (
        1,
        '<style>:root{--pen:navy}</style><path d="M40 70H60" style="stroke:var(--pen)"/>'
        f'<path {MARK} style="stroke:var(--other, none)"/><path {MARK} color="white" stroke="currentColor"/>',
    ),
    "units": (
        2,
        '<circle cx="3em" cy="0.75in" r="10%"/><g font-size="5"><line x1="8em" x2="45pt" y1="14mm" y2="53"/></g>',
    ),
    "symbol": (
        1,
        '<symbol id="s" viewBox="0 0 1000 1000"><circle cx="500" cy="500" r="450" stroke-width="40"/></symbol>'
        '<use xlink:href="#s" x="38" y="50" width="24" height="34"/>',
    ),
    "inner svg": (1, '<svg x="40" y="60" width="20" height="20" viewBox="0 0 20 20"><path d="M-50 -50L70 70"/></svg>'),
    "transforms": (
        2,
        '<defs><path id="p" d="M0 0A8 5 0 0 0 16 0"/></defs>'
        '<use href="#p" x="4" transform="translate(20 60) skewX(9)"/>'
        '<path d="M50 70H70" style="transform:rotate(20deg);transform-origin:center"/>',
    ),
    "rounded rectangle": (1, '<rect x="35" y="55" width="30" height="25" rx="8"/>'),
    "mistakes": (1, '<path/><circle/><rect width="-5" height="9"/><path d="M40 70H60L oops 5"/><use href="#no"/>'),
    "gradient": (
        1,
        '<linearGradient id="g"><stop stop-color="red"/><stop offset="1" stop-color="blue"/></linearGradient>'
        '<path d="M40 60L60 80" stroke="url(#g)"/>',
    ),
}


def body_of(name):
    content = SCENES[name][1]
    return content.replace("TRIANGLE", TRIANGLE) if "TRIANGLE" in content else TRIANGLE + content


@pytest.mark.parametrize("name", SCENES)
def test_only_what_shows_is_a_stroke(name):
    assert read(body_of(name)).stroke_count == 1 + SCENES[name][0]


def test_the_strokes_are_the_ink_that_chromium_shows():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    for number, name in enumerate(SCENES):
        Path(f"{number}.svg").write_text(document(body_of(name)))
    images = "".join(
        f'<img src="{number}.svg" width=300 height=300 style="display:block">' for number in range(len(SCENES))
    )
    Path("all.html").write_text(f'<body style="margin:0">{images}')
    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        page = browser.new_page(viewport={"width": 300, "height": 300 * len(SCENES)})
        page.goto(Path("all.html").absolute().as_uri())
        screen = Image.open(io.BytesIO(page.screenshot()))
    distances = {}
    for number, name in enumerate(SCENES):
        shown = sx.sketch_from_image(screen.crop((0, 300 * number, 300, 300 * (number + 1))))
        distances[name] = ink_distance(next(sx.read(f"{number}.svg")), shown)
    assert {name: distance for name, distance in distances.items() if distance > 0.05} == {}


@pytest.mark.parametrize("root", ["", 'width="100%" height="auto" ' + PAGE, 'width="5cm" height="2in" ' + PAGE])
def test_the_page_size_changes_nothing(root):
    assert same_drawing(read(TRIANGLE, root), read(TRIANGLE))


def test_white_lines_on_nothing_and_dashed_lines_are_whole_strokes():
    assert same_drawing(read(f'<g stroke="white">{TRIANGLE}</g>'), read(TRIANGLE))
    dashed = f'<g stroke-dasharray="3 6" stroke-width="0.05">{TRIANGLE}</g><path {MARK} stroke="white"/>'
    assert same_drawing(read(dashed), read(TRIANGLE))


def test_a_dark_fill_is_its_outline_and_colouring_is_nothing():
    wheels = '<g stroke="none" fill="black"><circle cx="30" cy="85" r="9"/><circle cx="70" cy="85" r="9"/></g>'
    assert read(TRIANGLE + wheels).stroke_count == 3
    assert same_drawing(read(f'<g stroke="none" fill="red">{TRIANGLE}</g>{TRIANGLE}'), read(TRIANGLE))


def test_lines_exported_as_the_shapes_that_they_fill_are_traced():
    sketch = read('<g stroke="none" fill="black"><path d="M10 49L90 48V52L10 51Z"/><path d="M49 10h2V90h-2Z"/></g>')
    assert sketch.traced and sketch.stroke_count == 2
    assert ink_distance(sketch, read('<path d="M10 50H90M50 10V90"/>')) < 0.04


def test_pieces_are_joined_into_the_strokes_that_were_drawn():
    for sketch in sx.examples():
        Path("a.svg").write_text(one_line_per_step(sketch))
        (joined,) = sx.read("a.svg")
        touching = sum(np.array_equal(one[-1], other[0]) for one, other in pairwise(sketch.strokes))
        assert joined.stroke_count == sketch.stroke_count - touching and ink_distance(joined, sketch) < 0.002


def test_more_pieces_than_the_limit_on_strokes_are_one_stroke():
    points = 50 + 40 * np.column_stack([np.cos(turn := np.linspace(0, 6, 5201)), np.sin(turn)])
    assert read("".join('<path d="M{} {}L{} {}"/>'.format(*a, *b) for a, b in pairwise(points))).stroke_count == 1


@pytest.mark.parametrize(
    "paths",
    [
        ["M10 10V90", "M10 90H90"],
        ["M10 10H90", "M50 10V90"],
        ["M10 10H90", "M90 10V90", "M90 90H10", "M10 90V10"],
        ["M10 48H90M10 51H90"],
        ["M10 90Q20 10 50 10", "M50 10Q80 10 90 90"],
    ],
)
def test_lines_that_merely_meet_or_lie_side_by_side_stay_apart(paths):
    assert read("".join(f'<path d="{path}"/>' for path in paths)).stroke_count == "".join(paths).count("M")


@pytest.mark.parametrize("between_copies", [" ", '"/><path d="'])
def test_lines_that_a_sketchy_style_draws_twice_are_one_stroke(between_copies):
    rng = np.random.default_rng(0)

    def rough(start, end):
        return "M{} {}C{} {} {} {} {} {}".format(*(np.linspace(start, end, 4) + rng.uniform(-0.7, 0.7, (4, 2))).ravel())

    lines = [((10, 10), (90, 20)), ((20, 40), (20, 90)), ((40, 90), (90, 40))]
    assert (
        read("".join(f'<path d="{rough(*line)}{between_copies}{rough(*line)}"/>' for line in lines)).stroke_count == 3
    )
    sides = pairwise([(10, 10), (90, 10), (90, 60), (10, 60), (10, 10)])
    assert read(f'<path d="{"".join(rough(*side) + rough(*side) for side in sides)}"/>').stroke_count == 1


def test_our_own_files_keep_one_stroke_for_each_path():
    paths = "".join(f'<path d="M{x} 5L{x + 10} 5"/>' for x in range(0, 80, 10)) + '<path d="M9 9L9 9M7 7L7 7L7 7"/>'
    assert read(paths, f'{PAGE} data-sketchexplain="drawing"').stroke_lengths.tolist() == [2] * 8 + [1, 2]


USES = "".join(f'<g id="{n}">' + f'<use href="#{n + 1}"/>' * 9 + "</g>" for n in range(9))
REFUSED = {
    "holds text": "<text>hi</text>",
    "embedded image": '<image href="a.png" width="9" height="9"/>',
    "no lines": "<g/>",
    "mostly filled": '<circle cx="50" cy="50" r="40" fill="black" stroke="none"/>',
    "off the page": '<path d="M400 400L420 420"/>',
    "hidden": f'{TRIANGLE}<circle cx="50" cy="50" r="90" fill="white" stroke="none"/>',
    "damaged": "<g>",
    "NaN, infinite": '<path d="M0 0L1e999 5"/>',
    "100 levels": "<g>" * 200 + "</g>" * 200,
    "refer to each other": '<g id="a"><use href="#a"/></g>',
    "50,000 elements": f"<defs>{USES}</defs>",
    "400,000 numbers": f'<path d="M0 0{"l1 1" * 150_000}"/>',
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(cause):
    with pytest.raises(sx.BadSketch, match=f"^a.svg: .*{cause}"):
        read(REFUSED[cause])


def test_an_oversized_file_is_refused_before_it_is_built():
    Path("a.svg").write_text(document("<g/>" * 3_000_000))
    tracemalloc.start()
    with pytest.raises(sx.BadSketch, match="50,000 elements"):
        list(sx.read("a.svg"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6  # its elements would take about 250 MB


def test_every_real_svg_is_read_or_refused_with_its_cause(real_data):
    for path in (real_data / "tuberlin/svg").rglob("*.svg"):
        assert next(sx.read(path)).stroke_count == path.read_text().count("<path")
    refusals, paths = [], list((real_data / "formats/svg").rglob("*.svg"))
    read = list(sx.read(paths, on_bad=lambda error: refusals.append(str(error))))
    assert len(read) == len(paths) - 4 and all("as PNG" in message for message in refusals)
