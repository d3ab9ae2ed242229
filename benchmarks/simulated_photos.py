"""Simulated photos and bitmaps of sketches, for measuring how well pictures are read."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from skimage.transform import estimate_transform

# Each condition adds its own trouble to a phone photo with a little blur, noise and JPEG loss.
CONDITIONS = {
    "uneven light": {"light"},
    "shadow": {"light", "shadow"},
    "desk": {"desk"},
    "ruled paper": {"ruled"},
    "squared paper": {"squared"},
    "specks": {"specks"},
    "pale pen": {"pale"},
    "blur": {"blur"},
    "noise and JPEG": {"noise"},
    "all at once": {"light", "shadow", "desk", "ruled", "specks", "blur", "noise"},
}
PAPERS = [(250, 250, 248), (240, 236, 220), (250, 240, 170), (215, 228, 242), (246, 215, 220), (205, 180, 140)]
PENS = [(20, 20, 25), (25, 45, 150), (190, 30, 35), (20, 110, 60), (85, 85, 90)]
DESKS = [(45, 42, 40), (125, 85, 50), (190, 150, 100), (140, 140, 145), (40, 70, 110), (235, 235, 235)]


def drawn(sketch, size, centre, side, width):
    """The sketch as a mask, 0 to 1, [rows, columns]: `side` pixels across, with a round pen."""
    image = Image.new("L", (2 * size[0], 2 * size[1]))
    pen = ImageDraw.Draw(image)
    for stroke in sketch.strokes:
        points = 2 * (stroke * side / 1.48 + centre)
        pen.line(points.ravel().tolist(), 255, round(2 * width))
        for point in points.tolist():
            pen.circle(point, max(0.5, width - 0.5), 255)
    return np.asarray(image.reduce(2), np.float32) / 255


def clean_picture(sketch, side=400, width=3):
    ink = drawn(sketch, (side, side), np.array([side, side]) / 2, 0.75 * side, width)
    return Image.fromarray((255 * (1 - ink)).astype(np.uint8))


def quickdraw_bitmap(sketch):
    """[28, 28], as Google drew its bitmaps: a pen of 16 on a drawing of 256, in a square of 304."""
    ink = drawn(sketch, (140, 140), np.array([70, 70]), 140 * 255 / 304, 140 * 16 / 304)
    return (255 * ink.reshape(28, 5, 28, 5).mean(axis=(1, 3))).astype(np.uint8)


def photo(sketch, troubles, rng, side=None):
    """A JPEG file's bytes. Paper, pen, framing and the strength of each trouble are drawn from `rng`."""
    side = side or int(rng.integers(560, 900))
    size = (side, 3 * side // 4)[:: rng.choice([1, -1])]
    scene = _page(sketch, troubles, size, rng)
    scene = _on_desk(scene, rng) if "desk" in troubles else _tilted(scene, rng.uniform(1.13, 1.2), rng)[0]
    pixels = np.asarray(scene, np.float32) * _light(size, troubles, rng)[..., None] * rng.uniform(0.9, 1, 3).astype("f")
    blur = side * (rng.uniform(0.0015, 0.003) if "blur" in troubles else 0.0006)
    image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).filter(ImageFilter.GaussianBlur(blur))
    noise = rng.standard_normal((*size[::-1], 1), np.float32) * (rng.uniform(4, 9) if "noise" in troubles else 2)
    file = io.BytesIO()
    quality = int(rng.integers(25, 60)) if "noise" in troubles else 85
    Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=quality)
    return file.getvalue()


def _page(sketch, troubles, size, rng):
    paper = np.array(PAPERS[rng.integers(len(PAPERS))])
    page = Image.new("RGB", size, tuple(paper))
    if troubles & {"ruled", "squared"}:
        _rule(page, paper, "squared" in troubles, rng)
    for _ in range(rng.integers(3, 12) if "specks" in troubles else 0):
        ImageDraw.Draw(page).circle(rng.uniform(0, size).tolist(), rng.uniform(0.5, 2), (int(rng.integers(120)),) * 3)
    side = min(size) * rng.uniform(0.4, 0.68)
    centre = np.array(size) / 2 + rng.uniform(-1, 1, 2) * (0.75 * np.array(size) - side) / 2 * 0.8
    ink = drawn(sketch, size, centre, side, max(1.5, side * rng.uniform(0.005, 0.02)))
    pressure = rng.uniform(0.15, 0.3) if "pale" in troubles else rng.uniform(0.8, 1)
    ink *= pressure * (1 - 0.25 * _smooth_noise(size, (12, 12), rng))
    colour = tuple((np.array(PENS[rng.integers(len(PENS))]) * paper // 255).tolist())
    page.paste(colour, mask=Image.fromarray((255 * ink).astype(np.uint8)))
    return page


def _rule(page, paper, squared, rng):
    """Lines that bow with the page, and perhaps a red margin and punched holes."""
    width, height = page.size
    gap, bow = min(page.size) / rng.uniform(14, 36), rng.uniform(-3, 3)
    mask = Image.new("L", (2 * width, 2 * height))
    pen, strength, thickness = ImageDraw.Draw(mask), int(rng.uniform(70, 200)), int(rng.integers(2, 4))
    across = np.linspace(0, width, 20)
    for y in np.arange(rng.uniform(0, gap), height, gap):
        points = np.column_stack([across, y + bow * np.sin(np.pi * across / width)])
        pen.line((2 * points).ravel().tolist(), strength, thickness)
    for x in np.arange(rng.uniform(0, gap), width, gap) if squared else ():
        pen.line([2 * x, 0, 2 * x, 2 * height], strength, thickness)
    colour = np.array([(90, 130, 200), (110, 110, 110)][rng.integers(2)])
    page.paste(tuple((colour * paper // 255).tolist()), mask=mask.reduce(2))
    if rng.random() < 0.5:
        ImageDraw.Draw(page).line([0.13 * width, 0, 0.13 * width, height], (220, 100, 110), int(rng.integers(1, 3)))
        for y in (0.3, 0.7) if rng.random() < 0.5 else ():
            ImageDraw.Draw(page).circle((0.05 * width, y * height), min(page.size) / 70, (60, 50, 45))


def _tilted(page, zoom, rng):
    """The page as a camera that is not quite square to it sees it, and a mask of where it lies."""
    size = np.array(page.size)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    turn = zoom * np.exp(1j * rng.uniform(-0.06, 0.06))
    seen = ((corners - size / 2) @ [1, 1j] * turn).view(float).reshape(4, 2) + size / 2
    seen += (rng.uniform(-0.03, 0.03, (4, 2)) + (zoom < 1) * rng.uniform(-0.08, 0.08, 2)) * size
    matrix = estimate_transform("projective", seen, corners).params
    view = (page.size, Image.Transform.PERSPECTIVE, (matrix / matrix[2, 2]).ravel()[:8].tolist())
    tilted = page.transform(*view, Image.Resampling.BILINEAR, fillcolor=page.resize((1, 1)).getpixel((0, 0)))
    return tilted, Image.new("L", page.size, 255).transform(*view)


def _on_desk(page, rng):
    """On wood, cloth or a plain surface, with the sheet's own shadow and a pencil beside it."""
    page, outline = _tilted(page, rng.uniform(0.6, 0.95), rng)
    cells = [(4, 150), (60, 60), (3, 3)][rng.integers(3)]
    texture = 1 - rng.uniform(0.05, 0.45) * _smooth_noise(page.size, cells, rng)
    texture *= 1 - rng.uniform(0, 0.4) * np.roll(np.asarray(outline.filter(ImageFilter.BoxBlur(2))), 3, (0, 1)) / 255
    desk = Image.fromarray((texture[..., None] * np.float32(DESKS[rng.integers(len(DESKS))])).astype(np.uint8))
    x = rng.uniform(0, 0.08) * page.width
    ImageDraw.Draw(desk).line([x, 0.2 * page.height, x + 15, 0.7 * page.height], (30, 30, 60), page.width // 90)
    return Image.composite(page, desk, outline)


def _light(size, troubles, rng):
    places = np.add.outer(1j * np.linspace(-1, 1, size[1]), np.linspace(-1, 1, size[0])).astype(np.complex64)
    light = np.full(places.shape, rng.uniform(0.75, 1), np.float32)
    if "light" in troubles:
        from_lamp = np.abs(places - complex(*rng.uniform(-1, 1, 2)))
        light *= 1 - rng.uniform(0.25, 0.6) * (from_lamp / from_lamp.max()) ** 1.5
    if "shadow" in troubles:
        turned = places * complex(np.exp(2j * np.pi * rng.random())) - rng.uniform(-0.2, 0.6)
        # The straight edge of a phone, or an arm or a finger.
        depth = (
            turned.real if rng.random() < 0.5 else np.minimum(turned.real, rng.uniform(0.05, 0.4) - abs(turned.imag))
        )
        light *= 1 - rng.uniform(0.25, 0.55) * (0.5 + 0.5 * np.tanh(depth / 10 ** rng.uniform(-2.3, -0.9)))
    return light


def _smooth_noise(size, cells, rng):
    return np.asarray(Image.fromarray(rng.random(cells[::-1], np.float32)).resize(size, Image.Resampling.BILINEAR))
