"""Flags that several commands share, and flags derived from declared options."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import sketchexplain as sx

_LONGEST_FILE_NAME = 255


class Count(click.IntRange):
    """A whole number from 1 up to a size that no library overflows on."""

    def __init__(self, least: int = 1) -> None:
        super().__init__(least, 2**32 - 1)


def class_list(text: str) -> list[str]:
    """The names in a file, one per line, or in `a,b,c`."""
    path = Path(text)
    is_file = len(text.encode(errors="replace")) < _LONGEST_FILE_NAME and path.is_file()
    try:
        names = path.read_text("utf-8-sig").splitlines() if is_file else text.split(",")
    except UnicodeDecodeError:
        raise sx.SketchExplainError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if not is_file and len(names) == 1 and path.suffix == ".txt":
        raise sx.SketchExplainError(f"{path}: no such file")
    return [name.strip() for name in names if name.strip()]


def _all_classes(context: click.Context, parameter: click.Parameter, texts: Sequence[str]) -> list[str] | None:
    names = [name for text in texts for name in class_list(text)]
    if texts and not names:
        raise click.BadParameter("it names no class")
    return list(dict.fromkeys(names)) or None


def _use_device(context: click.Context, parameter: click.Parameter, name: str | None) -> None:
    if name:
        context.with_resource(sx.using_device(name))


inputs = click.argument("inputs", nargs=-1, metavar="[INPUT]...", type=click.Path(allow_dash=True))
data = click.argument("data", type=click.Path(path_type=Path))
MODEL_HELP = "A bundled model's name, a folder, a Hugging Face id, or FILE.py."
model = click.option("--model", metavar="M", help=MODEL_HELP)
models = click.option("--model", "models", multiple=True, metavar="M", help=f"{MODEL_HELP} Repeat it to compare.")
device = click.option(
    "--device",
    metavar="NAME",
    expose_value=False,
    callback=_use_device,
    help="cpu, cuda, cuda:N or mps. Default: the fastest.",
)
classes = click.option(
    "--classes",
    multiple=True,
    metavar="FILE|a,b,c",
    callback=_all_classes,
    help="Use only these classes; may be repeated.",
)
include_seen = click.option("--include-seen", is_flag=True, help="Keep the sketches that the model learnt from.")
limit = click.option("--limit", type=Count(), metavar="N", help="Use at most N sketches.")
seed = click.option("--seed", type=Count(0), default=0, metavar="N", help="Random seed.")
out = click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Folder for pictures and results.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and write files only with --out.")


def derived_flags(declarations: Mapping[str, Any]) -> list[click.Parameter]:
    """One flag per option name, from dataclasses by their owners' names; the name "" is not shown in the help.

    Values stay text until the owner that was chosen checks them.
    """
    owners: dict[str, dict[str, sx.Option]] = defaultdict(dict)
    for owner, declaration in declarations.items():
        for option in sx.options_of(declaration):
            owners[option.name][owner] = option
    return [_flag(name, options) for name, options in owners.items()]


def _flag(name: str, options: Mapping[str, sx.Option]) -> click.Option:
    first, text = next(iter(options.values())), _help(options)
    if all(option.type is bool for option in options.values()):
        return click.Option([f"{first.flag}/--no-{first.flag[2:]}", name], default=None, help=text)
    choices = dict.fromkeys(str(choice) for option in options.values() for choice in option.choices)
    metavar = "|".join(choices) or {int: "N", float: "X"}.get(first.type, "TEXT")
    repeated = all(option.repeated for option in options.values())
    return click.Option([first.flag, name], metavar=metavar, multiple=repeated, help=text)


def _help(options: Mapping[str, sx.Option]) -> str:
    """Each meaning of a flag once, after the owners that share it."""
    sharing: dict[str, list[str]] = defaultdict(list)
    for owner, option in options.items():
        default = ", ".join(map(str, option.default or ())) or None if option.repeated else option.default
        sharing[option.help if default is None else f"{option.help} Default: {default}."].append(owner)
    return " ".join(f"[{', '.join(names)}] {text}" if names[0] else text for text, names in sharing.items())


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values of those derived flags that the user gave."""
    return {name: value for name, value in values.items() if value not in (None, ())}


class WithMethodFlags(click.Command):
    """A command that also takes the options of every installed method."""

    list_flags: tuple[str, ...] = ()  # after DATA, `--model a b` means `--model a --model b` for each of these
    _derived = False

    def epilog_text(self) -> str:
        """The line that ends the help."""
        return f"Methods: {', '.join(sx.installed().entries('explainers'))}."

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or args[0].startswith("-"):
            return super().parse_args(ctx, args)  # DATA is still to come, and must not be taken for one of a list
        spelled: list[str] = []
        for word in args:
            if len(spelled) > 2 and spelled[-2] in self.list_flags and not word.startswith("-"):
                spelled.append(spelled[-2])
            spelled.append(word)
        return super().parse_args(ctx, spelled)

    def declarations(self) -> dict[str, Any]:
        """The dataclasses whose options become flags, by name."""
        return {method.name: method for method in sx.installed().all("explainers")}

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if not self._derived:
            self._derived = True
            # The registry reports an option that takes one of these names.
            taken = {flag for parameter in self.params for flag in parameter.opts} | {"--help"}
            taken_names = {parameter.name for parameter in self.params}
            for flag in derived_flags(self.declarations()):
                if flag.opts[0] not in taken and flag.name not in taken_names:
                    self.params.append(flag)
            self.epilog = self.epilog_text()
        return super().get_params(ctx)


def chosen_explainers(names: Iterable[str], values: Mapping[str, Any]) -> list[sx.Explainer]:
    """Each named method, with those of the given options that it has."""
    methods = sx.installed().entries("explainers")
    declared: dict[str, set[str]] = {}
    for name in names:
        if name not in methods:
            raise sx.unknown_name("method", name, methods)
        declared[name] = {option.name for option in sx.options_of(methods[name].item)}
    values = given(values)
    for option in values.keys() - set().union(*declared.values()):
        raise sx.BadOption(option, f"is not an option of {' or '.join(declared)}")
    return [
        sx.find_explainer(name, {option: value for option, value in values.items() if option in own})
        for name, own in declared.items()
    ]
