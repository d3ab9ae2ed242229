"""Finding a font for users' text, which may be in any script."""

from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sketchexplain.common.safe_text import encodable

# Our usual font has Latin, Greek and Cyrillic, which end here, and the signs that our own captions use.
_END_OF_CYRILLIC, _OUR_SIGNS = "\u0500", "→…"


@cache
def usual_font() -> Path:
    """matplotlib's DejaVu Sans. Finding the file is much quicker than importing matplotlib."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"


@lru_cache(maxsize=4096)
def legible(text: str) -> tuple[str, Path]:
    """The text to draw, and the font file to draw it with.

    A letter that no font on this machine has is written as its code, which unlike an empty box tells two names apart.
    """
    text = encodable(text)
    if all(letter < _END_OF_CYRILLIC or letter in _OUR_SIGNS for letter in text):
        return text, usual_font()
    best, fewest_missing = usual_font(), set(text)
    for path in _fonts():
        missing = {letter for letter in text if letter != "\n" and not _opened(path).get_char_index(ord(letter))}
        if len(missing) < len(fewest_missing):
            best, fewest_missing = path, missing
        if not missing:
            break
    return "".join(ascii(letter)[1:-1] if letter in fewest_missing else letter for letter in text), best


def _fonts() -> Iterator[Path]:
    yield usual_font()
    yield from _system_fonts()


@cache
def _system_fonts() -> list[Path]:
    """The fonts that can be drawn at any size, the plain styles first."""
    from matplotlib.font_manager import findSystemFonts

    ranked = []
    for path in map(Path, findSystemFonts()):
        try:
            font = _opened(path)
        except (OSError, RuntimeError):  # FreeType cannot read it
            continue
        # macOS's Last Resort font claims every letter, and draws each as a box.
        if font.scalable and "LastResort" not in font.postscript_name:
            ranked.append((font.style_name not in ("Regular", "Book"), path))
    return [path for _, path in sorted(ranked)]


@lru_cache(maxsize=16)
def _opened(path: Path) -> Any:
    from matplotlib.ft2font import FT2Font

    return FT2Font(str(path))
