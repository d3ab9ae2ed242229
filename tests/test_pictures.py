import io
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import simulated_photos as simulated
from ink import ink_distance
from PIL import Image, ImageDraw, ImageOps, PngImagePlugin

import sketchexplain as sx
from sketchexplain.readers.pictures.bitmaps import sketches_from_bitmaps

SUN, BICYCLE, FACE, CAR, TABLE, FLOWER = sx.examples()


def picture_of(sketch, side=300, width=4):
    return simulated.clean_picture(sketch, side, width)


def transparent(image, colour):
    layer = Image.new("RGBA", image.size, colour)
    layer.putalpha(ImageOps.invert(image))
    return layer


def pasted(image, size, corner, colour=255):
    page = Image.new("L", size, colour)
    page.paste(image, corner)
    return page


def marked(image, *boxes, colour=30):
    for box in boxes:
        ImageDraw.Draw(image).rectangle(box, colour)
    return image


def multiplied(image, light):
    return Image.fromarray((np.asarray(image) * light).astype(np.uint8))


Y, X = np.indices((300, 300)) / 300
SAVED_AS = {
    "grey.png": lambda image: image,
    "dull.jpg": lambda image: image.point(lambda value: 40 + value * 0.7).convert("RGB"),
    "cmyk.jpg": lambda image: image.convert("CMYK"),
    "dark.png": ImageOps.invert,
    "clear-black.png": lambda image: transparent(image, "black"),
    "clear-white.png": lambda image: transparent(image, "white"),
    "yellow.png": lambda image: ImageOps.colorize(image, "yellow", "white"),
    "wide.png": lambda image: pasted(image, (900, 400), (550, 60)),
    "cropped.png": lambda image: image.crop(ImageOps.invert(image).getbbox()),
    "huge.png": lambda image: image.resize((2400, 2400)),
    "sixteen-bit.png": lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 257),
    "twelve-bit.png": lambda image: Image.fromarray(np.asarray(image).astype(np.uint16) * 16),
    "pale.png": lambda image: image.point(lambda value: 235 + value // 16),
    "pale-on-a-card.png": lambda image: pasted(image.point(lambda value: 190 + value // 8), (600, 600), (150, 150)),
    "small-sheet-on-a-desk.png": lambda image: pasted(image, (800, 700), (250, 200), 60),
    "speck.png": lambda image: marked(pasted(image, (500, 500), (0, 0)), (480, 470, 483, 473)),
    "strip-of-desk.png": lambda image: marked(image, (0, 0, 300, 8)),
    "scanner-frame.png": lambda image: ImageOps.expand(image, 12, 20),
    "corner-of-desk.png": lambda image: multiplied(image, np.where(X + Y < 0.25, 0.2, 1)),
    "falloff.png": lambda image: multiplied(image, 1 - 0.6 * X),
    "shadow.png": lambda image: multiplied(image, np.where(X + Y > 1.1, 0.5, 1)),
    "blackboard.png": lambda image: multiplied(ImageOps.invert(image).point(lambda v: 60 + 0.7 * v), 1 - 0.4 * X),
    "ruled.png": lambda image: multiplied(image, np.where(np.rint(300 * Y) % 21 == 0, 0.6, 1)),
    "black-rules.png": lambda image: multiplied(image, np.rint(300 * Y) % 21 != 7),
    "squared.png": lambda image: multiplied(image, np.where((np.rint(300 * np.array([X, Y])) % 15).all(0), 1, 0.6)),
    "dotted.png": lambda image: multiplied(image, np.where((np.rint(300 * np.array([X, Y])) % 15 < 2).all(0), 0.5, 1)),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_picture_gives_the_drawing_alone_however_it_was_made(name):
    SAVED_AS[name](picture_of(FACE)).save(name)
    (sketch,) = sx.read(name)
    assert sketch.from_image and ink_distance(sketch, FACE) < 0.05


# A speck inside a drawing cannot be told from a dot, so the conditions with specks have no exact answer.
@pytest.mark.parametrize("condition", [name for name in simulated.CONDITIONS if name not in ("specks", "all at once")])
def test_simulated_photos(condition):
    Path("a.jpg").write_bytes(simulated.photo(SUN, simulated.CONDITIONS[condition], np.random.default_rng(1), 560))
    assert ink_distance(next(sx.read("a.jpg")), SUN) < 0.15  # the camera is tilted by up to this


LADDER = sx.Sketch.from_strokes([[(0, 0), (0, 9)], [(9, 0), (9, 9)], *([(0, y), (9, y)] for y in range(1, 9))])
RAIN = sx.Sketch.from_strokes([[(0, 0), (5, -3), (10, 0), (0, 0)], *([(x, y)] for x in (3, 7) for y in (1, 2, 3, 4))])
FLOATING = sx.Sketch.from_strokes([[(0, 9), (4, 5), (8, 9), (0, 9)], [(9, 0), (10, 0), (10, 1), (9, 1), (9, 0)]])


@pytest.mark.parametrize("drawing", [LADDER, RAIN, FLOATING], ids=["straight lines", "dots", "a detached part"])
@pytest.mark.parametrize("light", [1, 1 - 0.5 * X], ids=["clean", "photo"])
def test_what_resembles_rules_or_specks_but_was_drawn_is_kept(drawing, light):
    assert ink_distance(sx.sketch_from_image(multiplied(picture_of(drawing), light)), drawing) < 0.04


@pytest.mark.parametrize("drawing", [LADDER, TABLE], ids=["ladder", "table"])
@pytest.mark.parametrize("noise", [0, 6], ids=["clean", "scan"])
def test_lines_along_the_edge_of_a_tight_crop_are_kept(drawing, noise):
    image = picture_of(drawing)
    left, top, right, bottom = ImageOps.invert(image).getbbox()
    margin = 3 * (noise > 0)
    pixels = 0.8 * np.asarray(image.crop((left - margin, top - margin, right + margin, bottom + margin))) + 20
    pixels += np.random.default_rng(0).uniform(-noise, noise, pixels.shape)
    assert ink_distance(sx.sketch_from_image(Image.fromarray(pixels.astype(np.uint8))), drawing) < 0.04


def test_a_filled_wheel_in_a_photo_is_not_taken_for_a_shadow():
    image = picture_of(TABLE)
    ImageDraw.Draw(image).circle((150, 265), 18, 0)
    assert ink_distance(sx.sketch_from_image(multiplied(image, 1 - 0.5 * X)), sx.sketch_from_image(image)) < 0.05


def not_drawings():
    import skimage.data

    rng = np.random.default_rng(0)
    page = Image.new("L", (400, 300), 255)
    ImageDraw.Draw(page).multiline_text((9, 9), "the quick brown fox jumps over the lazy dog again and again\n" * 18)
    yield from (getattr(skimage.data, name)() for name in ("astronaut", "chelsea", "coffee", "camera", "grass", "page"))
    yield from (rng.integers(0, 256, (200, 200, 3)), X, 200 + rng.normal(0, 4, (300, 300)), np.asarray(page))
    yield np.where(np.rint(300 * Y) % 21 == 0, 0.6, 1)


@pytest.mark.parametrize("pixels", list(not_drawings()))
def test_a_picture_that_is_no_line_drawing_says_so(pixels):
    with pytest.raises(sx.BadSketch, match=r"^holiday: .*(not a line drawing|blank)"):
        sx.sketch_from_image(pixels, source="holiday")


def test_any_small_or_odd_picture_gives_a_sketch_or_a_message():
    rng = np.random.default_rng(0)
    for _ in range(80):
        size = rng.choice([1, 2, 5, 30, 90, 200], 2)
        cells = rng.integers(0, 256, (*rng.choice([1, 2, 6, 40], 2), rng.choice([3, 4])), np.uint8)
        image = Image.fromarray(cells).resize(size.tolist(), rng.choice([0, 2]).item())
        try:
            assert sx.traced(sx.sketch_from_image(image)).stroke_count > 0
        except sx.BadSketch as error:
            assert "blank" in str(error) or "not a line drawing" in str(error)


def exif_block(*tags):
    """Each tag is a number, a type, a count and a value."""
    entries = b"".join(struct.pack("<HHII", *tag) for tag in tags)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright_whatever_its_other_tags(orientation):
    picture_of(BICYCLE).save("plain.jpg", exif=exif_block((0x112, 3, 1, orientation)))
    upright = sx.sketch_from_image(ImageOps.exif_transpose(Image.open("plain.jpg")))
    # A resolution that is text, a width that is a float, and a pointer to nowhere.
    odd = exif_block((0x100, 11, 1, 0x7FC00000), (0x112, 3, 1, orientation), (0x11A, 2, 2, 65), (0x8769, 4, 1, 10**9))
    picture_of(BICYCLE).save("odd.jpg", exif=odd)
    assert ink_distance(next(sx.read("odd.jpg")), upright) == 0


@pytest.mark.parametrize("block", [b"Exif\0\0", b"Exif\0\0nonsense", exif_block((0x112, 2, 3, 0x6261))])
@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_unreadable_exif_is_ignored(name, block):
    picture_of(FACE).save(name, exif=block)
    assert ink_distance(next(sx.read(name)), FACE) < 0.05


def test_large_metadata_is_no_obstacle():
    notes = PngImagePlugin.PngInfo()
    notes.add_text("scene", "x" * 3_000_000, zip=True)
    picture_of(FACE).save("a.png", pnginfo=notes, icc_profile=bytes(3_000_000))
    assert ink_distance(next(sx.read("a.png")), FACE) < 0.05


def png_file(width, height, depth, colour_type, rows=b""):
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def test_twelve_bit_colour():
    values = (np.asarray(picture_of(FACE).convert("RGB")).astype(int) * 16).astype(">u2")
    Path("a.png").write_bytes(png_file(300, 300, 16, 2, b"".join(b"\0" + row.tobytes() for row in values)))
    assert ink_distance(next(sx.read("a.png")), FACE) < 0.05


def test_oversized_and_cut_files_are_refused():
    Path("vast.png").write_bytes(png_file(9000, 9000, 8, 0))
    picture_of(FACE).save(whole := io.BytesIO(), "JPEG")
    Path("cut.jpg").write_bytes(whole.getvalue()[:2000])
    for name, cause in {"vast.png": "64,000,000 pixels", "cut.jpg": "damaged"}.items():
        with pytest.raises(sx.BadSketch, match=f"{name}: .*{cause}"):
            list(sx.read(name))


def test_bitmaps_keep_their_order_and_numbers_and_blank_ones_are_named():
    face, table = simulated.quickdraw_bitmap(FACE), simulated.quickdraw_bitmap(TABLE)
    first, blank, rest = sketches_from_bitmaps(np.stack([face, 0 * face, 255 - table, face]).reshape(4, 784), "a", 11)
    assert str(blank) == "a:12: the bitmap is blank"
    assert [sketch.source for sketch in (*first, *rest)] == ["a:11", "a:13", "a:14"]
    assert ink_distance(first[0], FACE) < 0.1 and ink_distance(rest[0], TABLE) < 0.1


def test_real_photos_give_the_drawing_alone(real_data):
    # Each drawing's width over its height, measured on the photo. Any desk, fold or finger would change it.
    for name, aspect in {"figure-2": 0.92, "garlic": 0.86}.items():
        width, height = np.ptp(next(sx.read(real_data / f"formats/photos/{name}.jpg")).points, axis=0)
        assert width / height == pytest.approx(aspect, abs=0.03)


def test_read_shows_the_original_and_saves_strokes_that_open_again(cli):
    picture_of(FACE).save("face.png")
    Image.new("L", (50, 50), 255).save("blank.png")
    result = cli.attempt("read", "face.png", "blank.png", "--out", "out", "--json")
    record = json.loads(result.stdout)
    assert result.exit_code == 1 and "blank.png: the image is blank" in result.stderr
    assert record["traced"] and record["stroke_count"] == 4
    assert ink_distance(next(sx.read("out/strokes.ndjson")), FACE) < 0.05
    assert Image.open(Path("out", record["picture"])).width > 2.5 * sx.reading_picture(FACE).width
    cli.json("read", "face.png")
    assert sorted(path.name for path in Path().iterdir()) == ["blank.png", "face.png", "out"]
