"""`sketchexplain evaluate`."""

import json
from pathlib import Path

import click

import sketchexplain as sx
from sketchexplain.common.files import results_folder
from sketchexplain_cli import console, flags
from sketchexplain_cli.inputs import hold_images


@click.command("evaluate")
@flags.data
@flags.model
@click.option("--method", metavar="NAME", help="The method for the gallery of mistakes. Default: one that suits.")
@flags.out
@flags.as_json
def command(data: Path, model: str | None, method: str | None, out: Path | None, as_json: bool) -> None:
    """Measure accuracy on DATA, or on its test split if it has one."""
    images = hold_images([str(data)])

    from sketchexplain.analysis.gallery import gallery_explainer, mistake_gallery
    from sketchexplain.common import distributed
    from sketchexplain.drawing.plots import plot_confusion
    from sketchexplain.models.loading import default_model

    classifier = sx.load_model(model) if model else default_model(images)
    explainer = gallery_explainer(classifier, method)
    bad = console.BadRecords("Skipped")
    with console.progress("evaluating") as bar:
        result = sx.evaluate(data, classifier, on_bad=bad, on_progress=bar.update)
    if not distributed.is_main():
        return
    bad.tell_count()
    console.tell_data_caveats(result.unknown_label_count, [result.model] * result.trained_on)
    summary = result.summary()
    summary["bad_record_count"] = bad.count
    if as_json:
        console.say_json(summary)
    else:
        rows = [(name, f"{row['accuracy']:.1%}", row["count"]) for name, row in summary["per_class"].items()]
        console.say_table(("class", "accuracy", "sketches"), rows)
        console.say(f"top-1 {result.accuracy:.2%}, top-5 {result.top5_accuracy:.2%}, on {result.count:,} sketches")
    if out or not as_json:
        folder = results_folder(out)
        (folder / "evaluation.json").write_text(json.dumps(summary, indent=1), encoding="utf-8")
        plot_confusion(result.confusion, result.classes, folder / "confusion.png")
        if gallery := mistake_gallery(result, classifier, explainer):
            gallery.save(folder / "mistakes.png")
        console.tell(f"Pictures and results are in {folder}")
