"""Flags that several commands share, and flags derived from declared options."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

import sketchexplain as sx
from sketchexplain.common.errors import unknown_name
from sketchexplain.common.options import Option, options_of
from sketchexplain.registry import installed

inputs = click.argument("inputs", nargs=-1, metavar="[INPUT]...", type=click.Path(allow_dash=True))
data = click.argument("data", type=click.Path(path_type=Path))
model = click.option("--model", metavar="M", help="A bundled model's name, a folder, a Hugging Face id, or FILE.py.")
limit = click.option("--limit", type=click.IntRange(1), metavar="N", help="Use at most N sketches.")
seed = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="Random seed.")
out = click.option("--out", type=click.Path(path_type=Path), metavar="DIR", help="Folder for pictures and results.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and write files only with --out.")


def class_list(text: str) -> list[str]:
    """The names in a file, one per line, or in `a,b,c`."""
    path = Path(text)
    try:
        names = path.read_text("utf-8-sig").splitlines() if len(text) < 255 and path.is_file() else text.split(",")
    except UnicodeDecodeError:
        raise sx.SketchExplainError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if len(names) == 1 and path.suffix == ".txt" and not path.exists():
        raise sx.SketchExplainError(f"{path}: no such file")
    return [name.strip() for name in names if name.strip()]


def derived_flags(declarations: Mapping[str, Any]) -> list[click.Parameter]:
    """One flag per option name. Values stay text until the owner that was chosen checks them."""
    owners: dict[str, dict[str, Option]] = defaultdict(dict)
    for owner, declaration in declarations.items():
        for option in options_of(declaration):
            owners[option.name][owner] = option
    flags: list[click.Parameter] = []
    for name, options in owners.items():
        first = next(iter(options.values()))
        texts: dict[str, list[str]] = defaultdict(list)
        for owner, option in options.items():
            default = "" if option.default is None else f" Default: {option.default}."
            texts[option.help + default].append(owner)
        text = " ".join(f"[{', '.join(names)}] {text}" if names[0] else text for text, names in texts.items())
        if all(option.type is bool for option in options.values()):
            flags.append(click.Option([f"{first.flag}/--no-{first.flag[2:]}", name], default=None, help=text))
        else:
            choices = dict.fromkeys(str(choice) for option in options.values() for choice in option.choices)
            metavar = "|".join(choices) or {int: "N", float: "X"}.get(first.type, "TEXT")
            flags.append(click.Option([first.flag, name], metavar=metavar, help=text))
    return flags


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


class WithMethodFlags(click.Command):
    """A command that also takes the options of every installed method."""

    _derived = False

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        if not self._derived:
            self._derived = True
            methods = {method.name: method for method in installed().all("explainers")}
            taken = {flag for parameter in self.params for flag in parameter.opts} | {"--help"}
            self.params += [flag for flag in derived_flags(methods) if flag.opts[0] not in taken]
            self.epilog = f"Methods: {', '.join(methods)}."
        return super().get_params(ctx)

    def invoke(self, ctx: click.Context) -> Any:
        for problem in installed().problems:
            click.echo(f"Warning: {problem}", err=True)
        return super().invoke(ctx)


def chosen_explainers(names: Iterable[str], values: Mapping[str, Any]) -> "Sequence[sx.Explainer]":
    """Each named method, with those of the given options that it has."""
    methods = installed().entries("explainers")
    for name in names:
        if name not in methods:
            raise unknown_name("method", name, methods)
    declared = {name: {option.name for option in options_of(methods[name].item)} for name in names}
    values = given(values)
    for option in values.keys() - set().union(*declared.values()):
        raise sx.SketchExplainError(f"--{option.replace('_', '-')} is not an option of {' or '.join(declared)}")

    from sketchexplain.methods.explaining import find_explainer

    return [find_explainer(name, {k: v for k, v in values.items() if k in own}) for name, own in declared.items()]
