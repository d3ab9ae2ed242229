"""`sketchexplain data`."""

from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain_cli import console, flags


@click.group("data")
def command() -> None:
    """Download data sets, and look into them."""


@command.command("download")
@click.argument("dataset")
@flags.classes
@click.option("--per-class", type=flags.Count(), metavar="N", help="Default: 1000 of QuickDraw, all of TU-Berlin.")
@click.option("--format", "kind", metavar="NAME", help="For TU-Berlin, svg (the default) or png.")
@click.option("--url", metavar="URL", help="A mirror's folder, in place of the data set's own.")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Default: the data set's name.")
def download(
    dataset: str, classes: list[str] | None, per_class: int | None, kind: str | None, url: str | None, out: Path | None
) -> None:
    """Fetch part or all of a public data set. Run it again to finish or extend a download.

    DATASET is quickdraw, tu-berlin, or one that a plugin adds.
    """
    source = sx.installed().get("data_sources", dataset)
    folder = out or Path(dataset)
    with console.progress("downloading", unit="B") as bar:
        bar.unit_scale = True
        counts = sx.download_data(
            dataset, folder, classes=classes, per_class=per_class, format=kind, url=url, on_bytes=bar.update
        )
    console.say(f"{sum(counts.values()):,} sketches of {len(counts)} classes are in {folder} ({source.credit})")


@command.command("info")
@flags.data
@flags.classes
@flags.out
@flags.as_json
def info(data: Path, classes: list[str] | None, out: Path | None, as_json: bool) -> None:
    """Show a data set's layout, count its sketches and copies, and draw a contact sheet."""
    bad = console.BadRecords("Skipped")
    found = sx.data_info(data, classes, on_bad=bad)
    bad.tell_count()
    facts = found.summary()
    if as_json:
        console.say_json(facts | {"bad_record_count": bad.count})
    else:
        _say_facts(facts)
    if out or not as_json:
        folder = sx.results_folder(out)
        found.contact_sheet().save(folder / "contact-sheet.png")
        console.tell(f"The contact sheet is in {folder}")


def _say_facts(facts: dict[str, Any]) -> None:
    header = ("split", "sketches", "classes", "per class", "strokes mean/median/max", "points", "repeats")
    console.say_table(header, [_row(split, figures) for split, figures in facts["splits"].items()])
    for pair, count in facts["duplicates_across_splits"].items():
        console.say(f"duplicates in both {pair}: {count:,}")
    if facts["exact_copies_only"]:
        console.say("Among this many .bin records, only exact copies are counted.")


def _row(split: str, figures: dict[str, Any]) -> list[str]:
    sizes = figures["classes"].values()
    return [
        split,
        f"{figures['count']:,}",
        f"{len(sizes):,}",
        f"{min(sizes):,} to {max(sizes):,}" if sizes else "-",
        _spread(figures["strokes"]),
        _spread(figures["points"]),
        f"{figures['repeats']:,}",
    ]


def _spread(spread: dict[str, float] | None) -> str:
    return "{mean:g} / {median:g} / {max}".format(**spread) if spread else "-"
