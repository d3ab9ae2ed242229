"""`sketchexplain plugins`."""

import click

import sketchexplain as sx
from sketchexplain_cli import console


@click.command("plugins")
def command() -> None:
    """List what the installed plugins offer, and the bundled models."""
    for kind, heading in sx.installed().kinds.items():
        rows = [(name, entry.plugin, entry.summary) for name, entry in sx.installed().entries(kind).items()]
        console.say_table((heading.upper(), "PLUGIN", "SUMMARY"), rows)
        click.echo()
    console.say(f"Bundled models: {', '.join(sx.bundled_models())}")
