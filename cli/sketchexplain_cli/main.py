"""The `sketchexplain` command."""

import errno
import io
import sys
from importlib import import_module
from typing import Any

import click

from sketchexplain.common.errors import SketchExplainError

COMMANDS = ("explain", "predict", "train", "evaluate", "score", "analyze", "data", "plugins", "serve")


class Commands(click.Group):
    """Each command is a module of this package, imported when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"sketchexplain_cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SketchExplainError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            raise click.ClickException(
                f"{error.filename}: {error.strerror}" if error.filename else str(error)
            ) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="sketchexplain")
def main() -> None:
    """See why a classifier reads a human sketch as it does.

    Start with: sketchexplain explain --method sli
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels that the terminal's encoding lacks
