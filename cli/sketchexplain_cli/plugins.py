"""`sketchexplain plugins`."""

import click

from sketchexplain.registry import KINDS, installed
from sketchexplain_cli import console


@click.command("plugins")
def command() -> None:
    """List the installed methods, architectures, readers and metrics, and the bundled models."""
    from sketchexplain.models.loading import bundled_models

    registry = installed()
    for kind, heading in KINDS.items():
        rows = [(name, entry.plugin, entry.summary) for name, entry in registry.entries(kind).items()]
        console.say_table((heading.upper(), "PLUGIN", "SUMMARY"), rows)
        click.echo()
    console.say(f"Bundled models: {', '.join(bundled_models())}")
    for problem in registry.problems:
        console.tell(f"Warning: {problem}")
