import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import ROOT, python_blocks

import sketchexplain as sx
from sketchexplain.common.files import BUNDLED
from sketchexplain.registry import COMMON_FLAGS, Registry

SCRIPT = """
import sys
import sketchexplain
from sketchexplain.testing import check_explainer
from sketchexplain_cli.main import main
assert sketchexplain.__file__.startswith(sys.prefix)
check_explainer("leave-one-out")
main("explain --method leave-one-out --relative --limit 1 --json --out out".split(), standalone_mode=False)
main(["score", sys.argv[1], *"--method leave-one-out --metric stroke-deletion --json".split()], standalone_mode=False)
"""


def test_the_wheel_and_the_example_plugin_work_in_a_new_environment():
    """The environment holds only the two wheels, and borrows the libraries rather than fetch them again."""
    venv.create("env")
    python, packages = Path("env/bin/python").absolute(), next(Path("env").glob("lib/*/site-packages"))
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
    plugin = shutil.copytree(ROOT / "plugins/example", Path("example").absolute())
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "--no-index", ROOT, plugin], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", packages, *Path().glob("*.whl")], check=True)
    assert {path.name.removesuffix(".py") for path in packages.iterdir() if "-" not in path.name} - {
        "bin",
        "__pycache__",
    } == {f"sketchexplain{part}" for part in ("", "_cli", "_plugins", "_leave_one_out")}
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    done = subprocess.run([python, "-c", SCRIPT, BUNDLED / "examples.ndjson"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    explained, own, random, _ = map(json.loads, done.stdout.splitlines())
    assert explained["options"] == {"relative": True} and Path("out/0001-sun-leave-one-out-strokes.png").exists()
    assert own["value"] < random["value"]


def test_a_strangers_plugin_of_every_kind_works_on_the_command_line_in_python_and_in_the_page():
    """The plugins are the python blocks of the how-to pages, installed as one package."""
    site, points = Path("site").absolute(), ["[sketchexplain]"]
    (info := site / "stranger-1.dist-info").mkdir(parents=True)
    pages = sorted((ROOT / "docs/plugins").glob("*.md"))
    assert len(pages) == len(Registry.kinds) - 1  # the explainer's how-to is plugins.md itself
    for page in pages:
        module = f"stranger_{page.stem.replace('-', '_')}"
        (site / f"{module}.py").write_text("\n".join(python_blocks(page)), encoding="utf-8")
        points.append(f"{page.stem} = {module}")
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stranger\nVersion: 1\n")
    (info / "entry_points.txt").write_text("\n".join(points))
    script, environment = ROOT / "tests/using_every_plugin.py", os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def plugin(package, **functions):
    holder = type("Plugin", (), {name: staticmethod(function) for name, function in functions.items()})
    return SimpleNamespace(name="entry", dist=SimpleNamespace(name=package), load=lambda: holder)


def offering(package, *methods):
    return plugin(package, sketchexplain_explainers=sx.hookimpl(lambda: list(methods)))


@dataclass(frozen=True)
class Mine(sx.Explainer):
    name = summary = "mine"
    result: str = sx.option("nan", "What to get wrong.")

    def explain(self, batch):
        return {"nan": [sx.Heatmap([[float("nan")]])], "short": [sx.StrokeScores([1])], "none": [], "raw": [3]}[
            self.result
        ]


def test_a_broken_plugin_or_a_clash_is_named_and_the_rest_works():
    broken = SimpleNamespace(name="entry", dist=SimpleNamespace(name="broken"), load=lambda: 1 / 0)
    registry = Registry([offering("another", type("Rival", (Mine,), {})), broken, offering("sketchexplain", Mine)])
    assert registry.get("explainers", "mine") is Mine
    failure, clash = registry.problems
    assert "broken:entry failed to load" in failure and "sketchexplain:entry and another:entry both offer" in clash


@pytest.mark.parametrize(
    ("result", "message"), [("nan", "NaN"), ("short", "sketch of 9 strokes"), ("none", "0 results"), ("raw", "parts")]
)
def test_a_wrong_result_is_blamed_on_its_method(result, message):
    with pytest.raises(sx.SketchExplainError, match=f"mine gave .*{message}"):
        sx.explain(None, Mine, limit=1, result=result)


@dataclass(frozen=True)
class Clashing(sx.Explainer):
    name = summary = "clashing"
    seed: int = sx.option(0, "A seed of its own.")

    def explain(self, batch):
        return [[sx.StrokeScores(sketch.ink_lengths), {"target": "mine"}] for sketch in batch.sketches]


def readers(*names):
    return sx.hookimpl(lambda: [sx.Reader(name, "", (".pen",), lambda stream, name: []) for name in names])


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({"sketchexplain_explainer": sx.hookimpl(lambda: [Mine])}, "the nearest is sketchexplain_explainers"),
        ({"sketch_explain_metrics": sx.hookimpl(lambda: [Mine])}, "the nearest is sketchexplain_metrics"),
        ({"sketchexplain_metrics": list}, "needs the decorator"),
        ({}, "offers nothing"),
        ({"sketchexplain_readers": readers("one", "other")}, "both read .pen files, as one and other"),
        ({"sketchexplain_explainers": sx.hookimpl(lambda: [Clashing])}, "clashes with the common flag --seed"),
    ],
)
def test_a_plugin_authors_mistake_is_reported(functions, message):
    registry = Registry([plugin("theirs", **functions)])
    for kind in registry.kinds:
        registry.entries(kind)
    (problem,) = registry.problems
    assert message in problem and "theirs" in problem


@pytest.mark.parametrize(
    ("kind", "command"), [("explainers", "explain"), ("metrics", "score"), ("audit_checks", "audit")]
)
def test_every_flag_of_a_command_is_either_reserved_or_derived(kind, command, cli):
    declared = [*sx.installed().all(kind), *sx.installed().all("explainers")]
    derived = {option.flag for each in declared for option in sx.options_of(each)}
    flags = set(re.findall(r"^  (--[\w-]+)", cli(command, "--help"), re.MULTILINE)) - derived
    assert flags and {flag[2:].replace("-", "_") for flag in flags} <= COMMON_FLAGS[kind]


def test_an_extra_key_cannot_overwrite_a_common_one():
    with pytest.raises(sx.SketchExplainError, match="clashing gave the JSON key 'target'"):
        sx.explain(None, Clashing)


def test_a_result_whose_plugin_is_missing_names_the_plugin():
    @dataclass(frozen=True, eq=False)
    class Mood(sx.Part):
        kind = "mood"

    (result,) = sx.explain(None, "ink", limit=1)
    (path,) = replace(result, parts=(Mood(),)).save("moody", pictures=False)
    with pytest.raises(sx.SketchExplainError, match=rf"moody\.npz: .*'mood'.*Install the plugin {__name__}"):
        sx.load_explanation(path)
