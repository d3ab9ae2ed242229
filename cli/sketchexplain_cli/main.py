"""The `sketchexplain` command."""

import errno
import io
import sys
from collections import Counter
from importlib import import_module
from typing import Any

import click

import sketchexplain as sx
from sketchexplain_cli import console

COMMANDS = (
    "explain",
    "audit",
    "predict",
    "read",
    "wrap",
    "train",
    "evaluate",
    "score",
    "analyze",
    "figure",
    "study",
    "data",
    "plugins",
    "serve",
)


class Commands(click.Group):
    """Each command is a module of `commands`, imported when it is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"sketchexplain_cli.commands.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with console.telling_remarks():
                return super().invoke(ctx)
        except sx.SketchExplainError as error:
            raise click.ClickException(console.printable(error)) from None
        except MemoryError:
            raise click.ClickException("out of memory; use fewer sketches or smaller settings") from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            message = f"{error.filename}: {error.strerror}" if error.filename else error
            raise click.ClickException(console.printable(message)) from None
        finally:
            for problem in sx.installed().problems:
                console.tell(f"Warning: {problem}")

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            _refuse_repeats(command, ctx, rest)
        return name, command, rest


def _refuse_repeats(command: click.Command, context: click.Context, words: list[str]) -> None:
    """Given a flag twice, click keeps the last value and drops the first without a word."""
    if isinstance(command, click.Group):
        if words and (subcommand := command.get_command(context, words[0])):
            _refuse_repeats(subcommand, context, words[1:])
        return
    lenient = click.Context(command, context, resilient_parsing=True)
    _, _, parameters = command.make_parser(lenient).parse_args(list(words))
    for parameter, count in Counter(parameters).items():
        if count > 1 and isinstance(parameter, click.Option) and not (parameter.multiple or parameter.is_flag):
            raise sx.SketchExplainError(f"{parameter.opts[0]} is given {count} times, and {command.name} takes one")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="sketchexplain")
def main() -> None:
    """See why a classifier reads a human sketch as it does.

    Start with: sketchexplain explain --method sli
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels that the terminal's encoding lacks
