"""`sketchexplain read`."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain_cli import console, flags
from sketchexplain_cli.inputs import sketches_in

_MOST_PICTURES = 200


@click.command("read")
@flags.inputs
@flags.limit
@flags.out
@flags.as_json
def command(inputs: Sequence[str], limit: int | None, out: Path | None, as_json: bool) -> None:
    """Show what is read from photos, SVGs or any other input, and save the strokes as ndjson.

    Each of the first 200 sketches gets a picture of the original, the lines found in it, and the strokes.
    """
    bad, folder = console.BadRecords("Error"), None
    with ExitStack() as stack:
        bar = stack.enter_context(console.progress("reading", limit))
        for number, sketch in enumerate(sketches_in(inputs, limit, (), bad), 1):
            bar.update()
            if number == 1 and (out or not as_json):
                folder = sx.results_folder(out)
                saved = stack.enter_context((folder / "strokes.ndjson").open("w", encoding="utf-8"))
            record = _record(sx.traced(sketch))
            if folder:
                if number <= _MOST_PICTURES:
                    record["picture"] = f"{number:04}-{sx.safe_name(Path(sketch.source).stem)}-read.png"
                    sx.reading_picture(sketch).save(folder / record["picture"])
                saved.write(json.dumps(record) + "\n")
            if as_json:
                console.say_json(record)
            else:
                console.say(_line(record, folder))
    if folder:
        console.tell(f"The strokes are in {folder / 'strokes.ndjson'}")
    bad.fail_if_any()


def _record(sketch: "sx.Sketch") -> dict[str, Any]:
    return {
        "source": sketch.source,
        "label": sketch.label,
        "stroke_count": sketch.stroke_count,
        "traced": sketch.traced,
        "drawing": sketch.to_drawing(),
    }


def _line(record: dict[str, Any], folder: Path | None) -> str:
    count = f"{record['stroke_count']} stroke{'' if record['stroke_count'] == 1 else 's'}"
    how = ", traced" if record["traced"] else ""
    picture = f"  {folder / record['picture']}" if folder and "picture" in record else ""
    return f"{record['source']}  {count}{how}{picture}"
