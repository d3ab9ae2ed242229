"""`sketchexplain figure`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain_cli import console, flags


@click.command("figure")
@click.argument("results", nargs=-1, required=True, metavar="RUN_OR_RESULT...", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="FILE", help="A .pdf, .svg or .png.")
def command(results: Sequence[Path], out: Path, **options: Any) -> None:
    """Lay out the folders or .npz files of `explain` as a figure for a paper."""
    shown, total = sx.figure(results, out, **flags.given(options))
    rest = "; --limit N shows more" if shown < total else ""
    console.tell(f"{out} shows {shown:,} of {total:,} sketches{rest}")


command.params += flags.derived_flags({"": sx.FigureOptions})
