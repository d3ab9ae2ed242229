"""`sketchexplain predict`."""

from collections.abc import Sequence

import click

import sketchexplain as sx
from sketchexplain_cli import console, flags
from sketchexplain_cli.inputs import sketches_in


@click.command("predict")
@flags.inputs
@flags.model
@flags.limit
@flags.device
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per sketch.")
def command(inputs: Sequence[str], model: str | None, limit: int | None, as_json: bool) -> None:
    """Classify the sketches in files or folders, or the bundled examples."""
    images = sx.holds_pictures(inputs)
    classifier = sx.load_model(model) if model else sx.default_model(images)
    bad = console.BadRecords("Error")
    with console.progress("predicting", limit) as bar:
        for result in sx.predict_each(sketches_in(inputs, limit, classifier.classes, bad), classifier, on_bad=bad):
            bar.update()
            if as_json:
                console.say_json(result.summary())
            else:
                label = f"  (labelled {result.sketch.label})" if result.sketch.label else ""
                console.say(f"{result.sketch.source}  {result.prediction}  {result.confidence:.1%}{label}")
    bad.fail_if_any()
