"""The pages' static files."""

import base64
import json
import posixpath
import re
from pathlib import Path
from string import Template
from typing import Any

import sketchexplain as sx

STATIC = Path(__file__).parent / "static"
# Not from `mimetypes`, which asks the Windows registry. That may call a script plain text, and browsers then refuse it.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_EXPLORER_STYLES = ("shared/base.css", "shared/cards.css", "explorer/explorer.css")


def static_files() -> dict[str, Path]:
    """Every file that a page may ask for, by its address."""
    return {
        path.relative_to(STATIC).as_posix(): path for path in sorted(STATIC.rglob("*")) if path.suffix in MEDIA_TYPES
    }


def stroke_colours() -> list[str]:
    """The colours of saved pictures, as CSS writes them."""
    return [f"#{red:02x}{green:02x}{blue:02x}" for red, green, blue in sx.STROKE_COLOURS]


def script_json(value: Any) -> str:
    """JSON for a script element. With every "<" escaped, no label can end the element."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def explorer_head() -> str:
    """The run explorer without its data: one text that holds all of its styles and scripts."""
    files = static_files()
    scripts = [name for name in files if name.endswith(".js") and name.startswith(("shared/", "explorer/"))]
    modules = {name: _embedded_module(name, files[name].read_text("utf-8")) for name in scripts}
    return Template(files["explorer/page.html"].read_text("utf-8")).substitute(
        styles="".join(files[name].read_text("utf-8") for name in _EXPLORER_STYLES),
        modules=script_json({"imports": modules}),
        stroke_colours=script_json(stroke_colours()),
    )


def _embedded_module(name: str, source: str) -> str:
    """A data address. Such a module has no folder, so its imports are rewritten to the names in the import map."""

    def by_name(relative: re.Match[str]) -> str:
        return f'from "{posixpath.normpath(posixpath.join(posixpath.dirname(name), relative[1]))}"'

    rewritten = re.sub(r'from "(\.[^"]+)"', by_name, source)
    return f"data:text/javascript;base64,{base64.b64encode(rewritten.encode()).decode()}"
