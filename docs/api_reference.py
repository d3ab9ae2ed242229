"""The text of api.md, from the signatures and docstrings of the names that `sketchexplain/__init__.pyi` lists."""

import ast
from itertools import pairwise
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "sketchexplain"

# A name's section follows from the first folder of the module that defines it.
SECTIONS = {
    "methods": "Explaining, and writing a method",
    "explanations": "Explanations and their parts",
    "inference": "Predicting and evaluating",
    "analysis": "Audits and analyses",
    "metrics": "Scores",
    "models": "Models",
    "training": "Training",
    "sketches": "Sketches",
    "readers": "Reading files",
    "data": "Data sets",
    "drawing": "Drawing",
    "common": "Options, errors and devices",
    "hooks": "Plugins",
    "registry": "Plugins",
    "testing": "Checking a plugin: sketchexplain.testing",
}


def public_names():
    """Each public name and its module."""
    names = {
        alias.name: statement.module
        for statement in ast.parse((PACKAGE / "__init__.pyi").read_text("utf-8")).body
        for alias in statement.names
    }
    for statement in ast.parse((PACKAGE / "testing/__init__.py").read_text("utf-8")).body:
        if isinstance(statement, ast.ImportFrom):
            names |= {alias.name: statement.module.partition(".")[2] for alias in statement.names}
    return names


def docstring_of(name, module):
    return _definitions(module)[name][1]


def api_reference():
    sections = {heading: [] for heading in SECTIONS.values()}
    for name, module in sorted(public_names().items(), key=lambda entry: entry[0].lower()):
        sections[SECTIONS[module.partition(".")[0]]].append((name, module))
    lines = [
        "# API reference",
        "Generated from the docstrings by `python docs/generate.py`. [Python](python.md) is the introduction.",
        "Shapes stand in square brackets: [strokes, 2] is an array with a row for each stroke.",
        "\n".join(
            f"- **{heading}:** {', '.join(_link(name) for name, _ in names)}" for heading, names in sections.items()
        ),
    ]
    for heading, names in sections.items():
        lines.append(f"## {heading}")
        for name, module in names:
            lines += _entry(name, *_definitions(module)[name])
    return "\n\n".join(lines) + "\n"


def _link(name):
    return f"[`{name}`](#{name.lower()})"


def _definitions(module):
    """For each name that a module defines, its statement and its docstring."""
    statements = ast.parse(PACKAGE.joinpath(*module.split(".")).with_suffix(".py").read_text("utf-8")).body
    found = {}
    for statement, following in pairwise([*statements, None]):
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            found[statement.name] = statement, ast.get_docstring(statement)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            target = statement.target if isinstance(statement, ast.AnnAssign) else statement.targets[0]
            is_described = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            found[ast.unparse(target)] = statement, following.value.value if is_described else None
    return found


def _entry(name, statement, docstring):
    yield f"### {name}"
    if isinstance(statement, ast.FunctionDef):
        yield f"```text\n{_signature(statement)}\n```"
    yield docstring or ""
    if isinstance(statement, ast.ClassDef) and (members := list(_members(statement))):
        yield "\n".join(members)


def _members(definition):
    """A class's fields, and those of its public methods that have a docstring."""
    fields = [ast.unparse(each.target) for each in definition.body if isinstance(each, ast.AnnAssign)]
    if public_fields := [f"`{name}`" for name in fields if not name.startswith("_")]:
        yield f"- Fields: {', '.join(public_fields)}"
    for method in definition.body:
        if isinstance(method, ast.FunctionDef) and not method.name.startswith("_") and ast.get_docstring(method):
            is_property = any("property" in ast.unparse(decorator) for decorator in method.decorator_list)
            text = " ".join(ast.get_docstring(method).split())
            yield f"- `{method.name if is_property else _signature(method)}`: {text}"


def _signature(function):
    """Without the arguments' types, which the docstring gives in words."""
    arguments = function.args
    for argument in (*arguments.args, *arguments.kwonlyargs, arguments.vararg, arguments.kwarg):
        if argument:
            argument.annotation = None
    arguments.args = [argument for argument in arguments.args if argument.arg not in ("self", "cls")]
    result = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    return f"{function.name}({ast.unparse(arguments)}){result}"
