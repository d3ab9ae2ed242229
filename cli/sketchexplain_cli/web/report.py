"""A run's `index.html`: the viewer and all of its data in one file that opens offline."""

import json
from pathlib import Path
from typing import Any

STATIC = Path(__file__).parent / "static"


def add_to_report(folder: Path, group: str, entry: Any) -> None:
    """Appends one entry, so that memory stays flat and a run that is stopped leaves a page that works."""
    with (folder / "index.html").open("a", encoding="utf-8") as page:
        if not page.tell():
            head = (STATIC / "report.html").read_text("utf-8")
            for name in ("style.css", "viewer.js", "report.js"):
                head = head.replace(f"/* {name} */", (STATIC / name).read_text("utf-8"))
            page.write(head)
        # With every "<" escaped, no label can end the script element.
        data = json.dumps(entry, separators=(",", ":")).replace("<", "\\u003c")
        page.write(f'<script type="application/json" data-group="{group}">{data}</script>\n')
