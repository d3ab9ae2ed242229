"""`sketchexplain data`."""

from pathlib import Path

import click

from sketchexplain.common.files import results_folder
from sketchexplain_cli import console, flags


@click.group("data")
def command() -> None:
    """Download data sets, and look into them."""


@command.command("download")
@click.argument("dataset", type=click.Choice(["quickdraw", "tu-berlin"]))
@click.option("--classes", metavar="FILE|a,b,c", help="Default: all of them.")
@click.option("--per-class", type=click.IntRange(1), metavar="N", help="Default: 1000 of QuickDraw, all of TU-Berlin.")
@click.option("--format", "kind", type=click.Choice(["svg", "png"]), default="svg", help="For TU-Berlin. Default: svg.")
@click.option("--url", metavar="URL", help="A mirror's folder, in place of the data set's own.")
@click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Default: the data set's name.")
def download(
    dataset: str, classes: str | None, per_class: int | None, kind: str, url: str | None, out: Path | None
) -> None:
    """Fetch part or all of a public data set. Run it again to finish or extend a download."""
    from sketchexplain.data import download as source

    folder, names = out or Path(dataset), None if classes is None else flags.class_list(classes)
    with console.progress("downloading", unit="B") as bar:
        bar.unit_scale = True
        if dataset == "quickdraw":
            wanted = names or source.quickdraw_classes()
            counts = source.download_quickdraw(
                folder, wanted, per_class or 1000, url or source.QUICKDRAW_URL, bar.update
            )
        else:
            counts = source.download_tu_berlin(folder, names, per_class, kind, url or source.TU_BERLIN_URL, bar.update)
    credit = "The Quick, Draw! Dataset, Google" if dataset == "quickdraw" else "Eitz, Hays and Alexa, 2012"
    console.say(f"{sum(counts.values()):,} sketches of {len(counts)} classes are in {folder} ({credit}, CC BY 4.0)")


@command.command("info")
@flags.data
@flags.out
@flags.as_json
def info(data: Path, out: Path | None, as_json: bool) -> None:
    """Count sketches, strokes and duplicates, and draw a contact sheet."""
    from sketchexplain.data.info import contact_sheet, describe, read_by_split

    bad = console.BadRecords("Skipped")
    sets = read_by_split(data, bad)
    facts = describe(sets)
    bad.tell_count()
    if as_json:
        console.say_json(facts | {"bad_record_count": bad.count})
    else:
        rows = []
        for split, figures in facts["splits"].items():
            sizes = figures["classes"].values()
            spreads = [
                "{mean:g} / {median:g} / {max}".format(**figures[key]) if figures[key] else "-"
                for key in ("strokes", "points")
            ]
            rows.append(
                (
                    split,
                    f"{figures['count']:,}",
                    len(sizes),
                    f"{min(sizes):,} to {max(sizes):,}",
                    *spreads,
                    figures["repeats"],
                )
            )
        console.say_table(
            ("split", "sketches", "classes", "per class", "strokes mean/median/max", "points", "repeats"), rows
        )
        for pair, count in facts["duplicates_across_splits"].items():
            console.say(f"duplicates in both {pair}: {count:,}")
    if out or not as_json:
        folder = results_folder(out)
        contact_sheet(next(iter(sets.values())), data.name).save(folder / "contact-sheet.png")
        console.tell(f"The contact sheet is in {folder}")
